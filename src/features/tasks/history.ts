// A task's steps, each as a line of JSON in a file that only grows, so that no receipt need carry them all.
import path from "node:path";
import { fail } from "../../base/errors";
import { readIfExists } from "../../base/files";
import type { TeamPaths } from "../../team/paths";
import type { TaskStep } from "./task";

/** A history of more steps than this is left out of a step's receipt, and added to the task's file in place. */
export const LONG_HISTORY = 20;

export function stepsFile(paths: TeamPaths, id: string): string {
  return path.join(paths.run, "steps", id);
}

/** The history as it was when the file had this size. */
export function readHistory(paths: TeamPaths, id: string, size: number): TaskStep[] {
  const steps = readIfExists(stepsFile(paths, id))?.subarray(0, size);
  if (steps?.length !== size || steps.includes(0))
    fail(`The step was taken, but the file of ${id}'s history is damaged. \`aipass repair\` restores it.`);
  const [_added, ...lines] = steps.toString().trimEnd().split("\n");
  return lines.map((line) => JSON.parse(line) as TaskStep);
}
