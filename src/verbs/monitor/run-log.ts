import fs from "node:fs";
import { stripVTControlCharacters } from "node:util";
import { misuse, refuse } from "../../base/errors";
import { lstatIfExists, readIfExists } from "../../base/files";
import { runLog } from "../../features/wake/run-files";
import { ID } from "../../message/id";
import type { TeamPaths } from "../../team/paths";
import { checkLog } from "../../team/paths";
import { readable } from "./log-text";

const PART = 128 * 1024;

/** A part of a run's log, counted from its end. It is cut last, since one line of JSON can be longer than a part. */
export function readLog(
  paths: TeamPaths,
  { id, page, raw }: { id: string; page: number; raw: boolean },
): { text: string; more: boolean } {
  const file = ID.test(id) ? runLog(paths, id) : misuse("Give a run's whole id.");
  const log = lstatIfExists(file)?.isFile() ? fs.readFileSync(file, "utf8") : "";
  const text = raw ? log : readable(log);
  const end = Math.max(0, text.length - page * PART);
  return { text: stripVTControlCharacters(text.slice(Math.max(0, end - PART), end)), more: end > PART };
}

export function readCheckLog(paths: TeamPaths, digest: string): string {
  const log = /^[0-9a-f]{64}$/.test(digest) ? readIfExists(checkLog(paths, digest)) : misuse("Give a log's digest.");
  return stripVTControlCharacters(log?.toString() ?? refuse("That log is not on this machine."));
}
