import path from "node:path";

/** Stands for text that can't be known, such as an unset variable. No real path or argument holds a NUL. */
export const UNKNOWN = "\0";

export function isKnown(text: string): boolean {
  return !text.includes(UNKNOWN);
}

export function parentOf(file: string): string {
  // The unknown part may hold slashes, so its folder is not `.`.
  return file.startsWith(UNKNOWN) ? UNKNOWN : path.dirname(file);
}

export type PathAction = "read" | "write" | "remove" | "stage";
/** `run` is code that the guard can't see into. `branch` makes, moves or deletes one. The others are always refused. */
export type OtherAction = "run" | "impersonate" | "operate" | "message" | "leave" | "branch" | "rewrite";

/** Something that a tool call does. */
export interface Touch {
  action: PathAction | OtherAction;
  /** For a `PathAction`, absolute, with links resolved as the call would resolve them. May hold `UNKNOWN`. */
  target: string;
  /** The program or tool that does it. */
  command: string;
  /** Also what lies below it, as when a folder is copied or formatted. A removal always is. */
  deep?: boolean;
  /** Another way to do it, should this one be refused. */
  advice?: string;
}

export interface ToolCall {
  tool: string;
  input: Record<string, unknown>;
  cwd: string;
}
