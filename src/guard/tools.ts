import path from "node:path";
import { refuse } from "../team/errors";
import { realPath } from "../team/files";
import type { ToolCall, Touch } from "./touch";

const FILE_TOOLS: Record<string, { field: string; access: Touch["access"] }> = {
  Write: { field: "file_path", access: "write" },
  Edit: { field: "file_path", access: "write" },
  MultiEdit: { field: "file_path", access: "write" },
  NotebookEdit: { field: "notebook_path", access: "write" },
  Read: { field: "file_path", access: "read" },
};

export function touchesOf({ tool, input, cwd }: ToolCall, home: string): Touch[] {
  const known = Object.hasOwn(FILE_TOOLS, tool) ? FILE_TOOLS[tool] : undefined;
  if (!known) return [];
  const given = input[known.field];
  if (typeof given !== "string" || !given || given.includes("\0")) refuse(`${tool} has no usable ${known.field}`);
  const typed = given.replace(/^~(?=\/|$)/, () => home);
  // A tool may collapse `..` before the kernel follows a link, or leave it to the kernel.
  const paths = new Set([realPath(path.resolve(cwd, typed)), realPath(typed, cwd)]);
  return [...paths].map((target) => ({ access: known.access, path: target }));
}
