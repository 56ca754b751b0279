// Finding and opening logs. An agent can put anything there, and must not get the writer to read what it couldn't:
// no link is followed, no second name of a file is read, and nothing in a .aipass folder is a log.

import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { quietly } from "../../base/errors";
import { readAt } from "../../base/files";
import { isGlob, matches, stepsOf } from "../../base/globs";
import { pastTime } from "../../base/time";
import { pinDir } from "../../base/untrusted";

const MAX_FILES = 200;
const MAX_FOLDERS = 2000;
const MARK_BYTES = 512;
const NEVER = [".aipass", ".git", "node_modules"];

export function entriesOf(dir: string): fs.Dirent[] {
  return quietly(() => fs.readdirSync(dir, { withFileTypes: true })) ?? [];
}

/** The plain files that match globs from `base`; of too many, those last written. */
export function findLogs(base: string, globs: string[]): string[] {
  const found = new Set<string>();
  let folders = 0;
  const walk = (dir: string, [step, ...rest]: string[]): void => {
    if (step === undefined || ++folders > MAX_FOLDERS) return;
    if (!isGlob(step) && rest.length) {
      if (!NEVER.includes(step)) walk(path.join(dir, step), rest);
      return;
    }
    if (step === "**") walk(dir, rest.length ? rest : ["*"]);
    for (const entry of entriesOf(dir)) {
      const child = path.join(dir, entry.name);
      if (NEVER.includes(entry.name) || (step !== "**" && !matches(step, entry.name))) continue;
      if (entry.isDirectory()) walk(child, step === "**" ? [step, ...rest] : rest);
      else if (entry.isFile() && step !== "**" && !rest.length) found.add(child);
    }
  };
  for (const glob of globs) {
    const start = path.isAbsolute(glob) ? path.parse(glob).root : base;
    for (const steps of stepsOf(glob)) walk(start, steps);
  }
  if (found.size <= MAX_FILES) return [...found];
  const written = [...found].map((file) => ({
    file,
    at: pastTime(fs.lstatSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0),
  }));
  return written
    .sort((a, b) => b.at - a.at)
    .slice(0, MAX_FILES)
    .map(({ file }) => file);
}

export interface OpenLog {
  fd: number;
  path: string;
  inode: string;
}

export function openLog(file: string): OpenLog | undefined {
  const { O_RDONLY, O_NOFOLLOW = 0, O_NONBLOCK = 0 } = fs.constants;
  let dir: ReturnType<typeof pinDir>;
  try {
    dir = pinDir(path.dirname(file));
    if (!dir) return undefined;
    const fd = fs.openSync(path.join(dir.path, path.basename(file)), O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
    const stats = fs.fstatSync(fd);
    if (stats.isFile() && stats.nlink === 1) return { fd, path: file, inode: String(stats.ino) };
    fs.closeSync(fd);
    return undefined;
  } catch {
    return undefined;
  } finally {
    dir?.close();
  }
}

/** Stands for the bytes just before an offset. */
export function markAt(fd: number, offset: number): string {
  const length = Math.min(offset, MARK_BYTES);
  return createHash("sha256")
    .update(readAt(fd, offset - length, length))
    .digest("hex")
    .slice(0, 12);
}
