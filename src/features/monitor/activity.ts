// Tool activity: a line for each call, which the guard appends from outside any sandbox. It is never committed.

import fs from "node:fs";
import path from "node:path";
import { quietly } from "../../base/errors";
import { lstatIfExists } from "../../base/files";
import { oneLine } from "../../base/text";
import type { TeamPaths } from "../../team/paths";
import type { FeedEntry } from "./entry";

export interface ToolUse {
  /** In milliseconds. */
  at: number;
  agent: string;
  tool: string;
  /** A file, or the programs of a command line. */
  what: string;
  run?: string;
}

/** Past this the file becomes the old one, and the one before that is gone. */
const FULL = 256 * 1024;

function activityFile(paths: TeamPaths): string {
  return path.join(paths.run, "activity.jsonl");
}

export function noteToolUse(paths: TeamPaths, use: ToolUse): void {
  const file = activityFile(paths);
  if ((lstatIfExists(file)?.size ?? 0) > FULL) fs.renameSync(file, `${file}.old`);
  fs.appendFileSync(file, `${JSON.stringify(use)}\n`);
}

function entryIn(line: string): FeedEntry[] {
  try {
    const { at, agent, tool, what, run } = JSON.parse(line) as ToolUse;
    const summary = oneLine(`${agent}: ${tool} ${what}`, 200);
    const date = new Date(at).toISOString();
    return [{ date, event: "tool", kind: "tool", agents: [oneLine(agent)], summary, commit: null, run }];
  } catch {
    return [];
  }
}

function bytesFrom(file: string, offset: number): Buffer {
  return quietly(() => fs.readFileSync(file).subarray(offset)) ?? Buffer.alloc(0);
}

/** Returns a function that gives the tool uses since it was last called. With none, a call costs one `lstat`. */
export function activityReader(paths: TeamPaths): () => FeedEntry[] {
  const file = activityFile(paths);
  let [inode, offset] = [0, 0];
  return () => {
    const { ino = 0, size = 0 } = lstatIfExists(file) ?? {};
    if (ino === inode && size === offset) return [];
    const old = `${file}.old`;
    const rest = ino !== inode && lstatIfExists(old)?.ino === inode ? bytesFrom(old, offset).toString() : "";
    if (ino !== inode || size < offset) [inode, offset] = [ino, 0];
    const bytes = bytesFrom(file, offset);
    const whole = bytes.lastIndexOf("\n") + 1;
    offset += whole;
    return `${rest}\n${bytes.toString("utf8", 0, whole)}`.split("\n").filter(Boolean).flatMap(entryIn);
  };
}
