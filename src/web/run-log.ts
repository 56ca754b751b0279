import fs from "node:fs";
import { stripVTControlCharacters } from "node:util";
import { ID } from "../message/id";
import { misuse } from "../team/errors";
import { lstatIfExists } from "../team/files";
import type { TeamPaths } from "../team/paths";
import { runLog } from "../wake/run-files";

const PART = 128 * 1024;

/** A part of a run's log, counted from its end. */
export function readLog(paths: TeamPaths, id: string, page: number): { text: string; more: boolean } {
  const file = ID.test(id) ? runLog(paths, id) : misuse("Give a run's whole id.");
  const stats = lstatIfExists(file);
  const end = (stats?.isFile() ? stats.size : 0) - page * PART;
  if (end <= 0) return { text: "", more: false };
  const start = Math.max(0, end - PART);
  const bytes = Buffer.alloc(end - start);
  const fd = fs.openSync(file, "r");
  try {
    fs.readSync(fd, bytes, 0, bytes.length, start);
  } finally {
    fs.closeSync(fd);
  }
  return { text: stripVTControlCharacters(bytes.toString()), more: start > 0 };
}
