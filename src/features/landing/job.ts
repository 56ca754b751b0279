// How the queue and its worker find each other. Either may die and the other carries on.

import path from "node:path";
import type { Config } from "../../team/config";
import type { TeamPaths } from "../../team/paths";
import type { Review } from "../tasks/task";
import type { CheckData, Reviewed } from "./store";

interface Common {
  id: string;
  settings: Config["landing"] & { check: string };
  /** The base's commit. */
  base: string;
  /** The checks that need not be run again. */
  known: CheckData[];
}

export interface BaseJob extends Common {
  kind: "base";
  /** The team's branch, and the base's newest commit that it has. */
  last?: { tip: string; base: string };
  landed: { commit: string; review: Review }[];
  /** The approved commits that have not landed. */
  waiting: string[];
}

export interface TaskJob extends Common {
  kind: "review" | "land";
  tip: string;
  task: { id: string; title: string; review: Review };
  others: Reviewed[];
  /** Where the base was before each time that it was rewritten. */
  dropped: string[];
}

export type Job = BaseJob | TaskJob;

export type Outcome =
  /** With no commit, the branch starts anew at the base. `merged` are the approved commits whose work it has. */
  | { kind: "base"; commit?: string; check?: CheckData; merged: string[]; dropped?: string }
  | { kind: "passed" | "red"; check: CheckData }
  | { kind: "landed"; commit: string; check: CheckData }
  /** It is red without the change too. */
  | { kind: "branch-red"; check: CheckData }
  /** For the author to mend. */
  | { kind: "conflict" | "built-on"; text: string }
  /** For the operator to decide. An error may pass. */
  | { kind: "refused" | "error"; text: string }
  /** It is built on a task that is still in review. */
  | { kind: "waits" }
  | { kind: "merged" };

export interface Result {
  outcome: Outcome;
  /** Those that were run. */
  checks: CheckData[];
}

export function jobFiles(paths: TeamPaths): Record<"dir" | "job" | "worker" | "result", string> {
  const dir = path.join(paths.local, "landing", "job");
  const file = (name: string): string => path.join(dir, `${name}.json`);
  return { dir, job: file("job"), worker: file("claim"), result: file("result") };
}
