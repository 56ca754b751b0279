// Reading maildirs, which needs no writer.

import fs from "node:fs";
import path from "node:path";
import { errorCode, listIfExists } from "../base/files";
import { type Entry, entryOf, FOLDERS, type Message, messagePath, STATES, type State } from "../message/entry";
import { parseMessage } from "../message/format";
import { MAX_HEADER } from "../message/limits";
import { latestDelivered } from "../team/order";
import type { TeamPaths } from "../team/paths";

/** A message as a folder listing shows it, before its file is read. */
export interface Listed {
  id: string;
  member: string;
  state: State;
  file: string;
}

const FILE = /^[0-9a-z]{20}--.+\.md$/;
const isMessage = (name: string): boolean => FILE.test(name);

/** The `limit` (0 for all) that were delivered last, oldest first, and how many there are in each state. */
export function newestMail(
  paths: TeamPaths,
  member: string,
  states: State[],
  limit: number,
): { listed: Listed[]; counts: number[] } {
  // Folders are read in the order that mail moves, so a message on the move is not missed.
  const folders = states.map((state) => ({
    state,
    files: listIfExists(path.join(paths.mail, member, FOLDERS[state]))
      .filter(isMessage)
      .sort(),
  }));
  const counts = folders.map(({ files }) => files.length);
  const total = counts.reduce((sum, n) => sum + n, 0);
  const wanted = Math.min(limit || total, total);
  const found = new Map<string, Listed>();
  for (const id of total > 1 ? latestDelivered(paths, member) : []) {
    for (const { state, files } of folders) {
      const file = fileOf(files, id);
      if (file) found.set(file, { id, member, state, file });
    }
    if (found.size >= wanted) break;
  }
  // What the order doesn't hold counts as older, and goes by its name.
  const others = (found.size < wanted ? folders : []).flatMap(({ state, files }) =>
    files.filter((file) => !found.has(file)).map((file) => ({ id: file.slice(0, 20), member, state, file })),
  );
  others.sort((a, b) => (a.file < b.file ? -1 : a.file > b.file ? 1 : 0));
  const listed = [...others.filter(({ file }, i) => file !== others[i + 1]?.file), ...[...found.values()].reverse()];
  return { listed: listed.slice(-limit), counts };
}

/** `files` is sorted. Searching it costs less than indexing ten thousand names to list twenty. */
function fileOf(files: string[], id: string): string | undefined {
  let low = 0;
  for (let high = files.length; low < high; ) {
    const middle = (low + high) >> 1;
    if ((files[middle] as string) < id) low = middle + 1;
    else high = middle;
  }
  return files[low]?.startsWith(id) ? files[low] : undefined;
}

/** Oldest first. */
export function listMail(paths: TeamPaths, member: string, states: State[] = STATES): Listed[] {
  return newestMail(paths, member, states, 0).listed;
}

function readStart(file: string, max: number): string | undefined {
  let fd: number;
  try {
    fd = fs.openSync(file, fs.constants.O_RDONLY | (fs.constants.O_NONBLOCK ?? 0));
  } catch (error) {
    if (errorCode(error) === "ENOENT") return undefined;
    throw error;
  }
  try {
    const stats = fs.fstatSync(fd);
    const bytes = Buffer.allocUnsafe(stats.isFile() ? Math.min(stats.size, max) : 0);
    return bytes.length ? bytes.toString("utf8", 0, fs.readSync(fd, bytes, 0, bytes.length, 0)) : "";
  } finally {
    fs.closeSync(fd);
  }
}

function read(paths: TeamPaths, { id, member, state, file }: Listed, max: number): Message | undefined {
  for (const now of STATES.slice(STATES.indexOf(state))) {
    const text = readStart(messagePath(paths, member, now, file), max);
    if (text === undefined) continue;
    const parsed = parseMessage(text);
    if (parsed?.header.id !== id) return undefined;
    return { ...entryOf(paths, member, now, file, parsed.header), body: parsed.body, verified: false };
  }
  return undefined;
}

export function readMessage(paths: TeamPaths, listed: Listed): Message | undefined {
  return read(paths, listed, Number.POSITIVE_INFINITY);
}

/** With only the start of a long body. */
export function readPreview(paths: TeamPaths, listed: Listed): Message | undefined {
  return read(paths, listed, MAX_HEADER + 4096);
}

/** Reads only the header. */
export function readEntry(paths: TeamPaths, listed: Listed): Entry | undefined {
  const message = readPreview(paths, listed);
  if (!message) return undefined;
  const { body: _, verified: __, ...entry } = message;
  return entry;
}

export function listedAs({ id, state, path: file }: Entry): Listed {
  return { id, state, member: path.basename(path.dirname(path.dirname(file))), file: path.basename(file) };
}
