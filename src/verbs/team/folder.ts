// A role or a pack, held in memory. It may come from a stranger: no link is followed, only plain files are read, and
// all of it is read and checked before anything is written.
import fs from "node:fs";
import path from "node:path";
import { messageOf, refuse } from "../../base/errors";
import { listIfExists, lstatIfExists, writeMakingDirs } from "../../base/files";
import { decodeText, oneLine } from "../../base/text";

/** By path from the top, with forward slashes. */
export type Files = Map<string, { bytes: Buffer; runs?: boolean }>;

export interface Folder {
  dir: string;
  files: Files;
}

const MAX_FILES = 2000;
const MAX_BYTES = 20 * 2 ** 20;
const MAX_DEPTH = 12;

/** Reads the named entries, and what lies below them but for dot-files. */
export function readFolder(dir: string, entries: string[]): Folder {
  const files: Files = new Map();
  let size = 0;
  const read = (steps: string[]): void => {
    const file = path.join(dir, ...steps);
    const stats = lstatIfExists(file);
    if (!stats) return;
    if (!stats.isDirectory() && !stats.isFile()) {
      const kind = stats.isSymbolicLink() ? "a link, which could lead out of its folder" : "not a plain file";
      refuse(`${oneLine(file, 300)} is ${kind}. Put a plain file or folder in its place.`);
    }
    size += stats.isFile() ? stats.size : 0;
    if (files.size >= MAX_FILES || size > MAX_BYTES || steps.length > MAX_DEPTH)
      refuse(`${dir} is too big: at most ${MAX_FILES} files, ${MAX_BYTES / 2 ** 20} MB and ${MAX_DEPTH} levels.`);
    if (stats.isFile()) files.set(steps.join("/"), { bytes: fs.readFileSync(file), runs: (stats.mode & 0o100) > 0 });
    else for (const name of listIfExists(file).sort()) if (!name.startsWith(".")) read([...steps, name]);
  };
  for (const entry of entries) read([entry]);
  return { dir, files };
}

export function subfolder({ dir, files }: Folder, name: string): Folder {
  const inside = [...files].filter(([file]) => file.startsWith(`${name}/`));
  return { dir: path.join(dir, name), files: new Map(inside.map(([file, it]) => [file.slice(name.length + 1), it])) };
}

/** The names of the files and folders at its top. */
export function namesIn({ files }: Folder): string[] {
  return [...new Set([...files.keys()].map((file) => file.split("/")[0] ?? ""))];
}

/** A refusal names the file. */
export function parsed<T>({ dir, files }: Folder, file: string, parse: (bytes: Buffer) => T): T {
  try {
    return parse(files.get(file)?.bytes ?? refuse("it is missing."));
  } catch (error) {
    return refuse(`Can't use ${oneLine(path.join(dir, file), 300)}: ${messageOf(error)}`);
  }
}

export function textOf(bytes: Buffer): string {
  return (decodeText(bytes) ?? refuse("it is not UTF-8 text. Save it as UTF-8.")).replace(/\r\n?/g, "\n").trim();
}

/** The folder, which must be missing or empty, appears whole or not at all. */
export function writeFolder(dir: string, files: Files): void {
  const staging = path.join(path.dirname(dir), `.${Math.random().toString(36).slice(2)}.tmp`);
  try {
    for (const [file, { bytes, runs }] of files)
      writeMakingDirs(path.join(staging, file), bytes, { mode: runs ? 0o777 : 0o666 });
    if (fs.existsSync(dir)) fs.rmdirSync(dir);
    fs.renameSync(staging, dir);
  } finally {
    fs.rmSync(staging, { recursive: true, force: true });
  }
}
