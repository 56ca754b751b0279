// Walks a folder as `find` or `grep -r` would, within a bound.

import path from "node:path";
import { within } from "../../base/files";
import { foldersAroundKeys, keyFolders } from "../../team/team";
import type { Call } from "../shell/call";
import type { Entry } from "../shell/disk";
import { isPastSoftLimit, spend } from "../shell/state";
import { UNKNOWN } from "../touch";

export interface Found {
  /** As the command would print it. */
  file: string;
  real: string;
  kind: Entry["kind"];
  depth: number;
}

export interface Walk {
  followLinks?: boolean;
  /** Whether to go into the keys from above .aipass. A search of the whole project passes, so most walks don't. */
  keys?: boolean;
  /** Says whether to go into it, if it is a folder. */
  visit(found: Found): boolean;
}

const MAX_ENTRIES = 2000;

/** Nearest first, since owners change near the top. Gives a stand-in for each folder that it had no time for. */
export function walk(call: Call, start: string, { followLinks, keys, visit }: Walk): string[] {
  const { disk, setting } = call.scene;
  const at = (file: string, real: string, depth: number): Found => ({ file, real, depth, kind: disk.entry(real).kind });
  const top = at(start, call.locate(start, followLinks ?? false), 0);
  const skipsKeys = !keys && !foldersAroundKeys(setting.team).some((dir) => within(dir, top.real));
  const queue = top.kind === "none" ? [] : [top];
  const unseen: string[] = [];
  for (const found of queue) {
    spend(call.scene, 0.2);
    if (!visit(found) || found.kind !== "dir" || (skipsKeys && keyFolders(setting.team).includes(found.real))) continue;
    const dir = found.file.replace(/\/?$/, "/");
    // These are large, and all of one owner.
    if (found.depth && /^(node_modules|\.git)$/.test(path.basename(dir))) continue;
    const names = queue.length > MAX_ENTRIES || isPastSoftLimit(call.scene) ? undefined : disk.list(found.real);
    if (!names || names.length > MAX_ENTRIES) unseen.push(dir + UNKNOWN);
    for (const name of names?.slice(0, MAX_ENTRIES) ?? []) {
      const real = path.join(found.real, name);
      queue.push(at(dir + name, followLinks ? disk.resolve(real) : real, found.depth + 1));
    }
  }
  return unseen.slice(0, 200);
}

/** What a search that finds nothing now could find later: it still says where the command is aimed. */
export function standIn(start: string, pattern = "*"): string {
  return `${start.replace(/\/$/, "")}/${pattern.replace(/\*+|\?|\[.*?\]/g, UNKNOWN)}`;
}
