// Where a team lives. It may move; but while the folder that it came from still holds it, this one is a copy.

import fs from "node:fs";
import path from "node:path";
import { refuse } from "../base/errors";
import { readIfExists, readJson, within, writeIfChanged } from "../base/files";
import { oneLine } from "../base/text";
import { readUntrusted } from "../base/untrusted";
import { backupRootOf, backupsOf } from "./checkout";
import { agentFile, pathsOf } from "./paths";

export interface TeamPlace {
  /** The same in each copy, until `init` makes that a team of its own. */
  id: string;
  root: string;
  /** A writer found this to be a copy. It stays one, since the original may only have moved. */
  copy?: true;
}

const placeFile = (root: string): string => path.join(pathsOf(root).local, "place.json");

/** What the files under `root` say of where they belong. */
export function recordedPlace(root: string): TeamPlace | undefined {
  const place = readJson<TeamPlace>(placeFile(root));
  if (place) return place;
  // Format 1 has its root only in a setting for git.
  const settings = readIfExists(path.join(pathsOf(root).local, "config"))?.toString() ?? "";
  const quoted = /allowedSignersFile = "(.*)"/.exec(settings)?.[1];
  const signers = quoted?.replace(/\\(.)/g, (_, char: string) => (char === "n" ? "\n" : char));
  const was = signers && path.resolve(signers, "../../../../..");
  return was ? { id: was, root: was } : undefined;
}

export function recordPlace(root: string, place: TeamPlace): void {
  writeIfChanged(placeFile(root), JSON.stringify(place));
}

function isSameFolder(a: string, b: string): boolean {
  const [first, second] = [a, b].map((it) => fs.statSync(it, { bigint: true }));
  return first?.dev === second?.dev && first?.ino === second?.ino;
}

/** The root of the team that this one is a copy of, if it is one. */
export function originalOf(root: string): string | undefined {
  const place = recordedPlace(root);
  if (!place || place.root === root) return undefined;
  if (place.copy) return place.root;
  if (!fs.existsSync(place.root)) return undefined;
  // It may just have been cleaned. But a team that moves within its repository leaves its own backup behind.
  const backup = backupsOf(place.root) !== backupsOf(root) && backupRootOf(place.root);
  const there = recordedPlace(place.root) ?? (backup && recordedPlace(backup));
  // A mount can show one folder under two paths.
  return there && there.id === place.id && !isSameFolder(place.root, root) ? place.root : undefined;
}

export function copyText(root: string, original: string): string {
  return `This is a copy of the team in ${oneLine(original, 300)}, so its mail can only be read. To make it a team of its own, run \`aipass init\` in ${oneLine(root, 300)}.`;
}

export function checkNotCopy(root: string): void {
  const original = originalOf(root);
  if (original) refuse(copyText(root, original));
}

/** Copies and clones of a team all name a directory that lies outside them. It is the team's that it points to. */
export function otherTeamOf(root: string, dir: string): string | undefined {
  if (within(root, dir)) return undefined;
  const pointer = agentFile(dir, "team-root");
  const other = readUntrusted(path.dirname(pointer), path.basename(pointer), 4096)?.toString().trim();
  return other && other !== root && !other.includes("\0") && fs.existsSync(pathsOf(other).local) ? other : undefined;
}
