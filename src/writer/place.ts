// What a writer settles before it reads anything: where the team lives, and whether its backup knows more than it does.
import { randomUUID } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { readWitnesses, writeWitnesses } from "../audit/history-witness";
import { ObjectReader } from "../audit/object-reader";
import { bringBack, linkMissing } from "../team/backup";
import { boardFile } from "../team/bell";
import { backupRootOf } from "../team/checkout";
import { pathsOf } from "../team/paths";
import { originalOf, recordedPlace, recordPlace } from "../team/place";

const remove = (target: string): void => fs.rmSync(target, { recursive: true, force: true });

function holds(gitDir: string, commit: string): boolean {
  const reader = new ObjectReader(gitDir);
  try {
    return Boolean(reader.read(commit));
  } catch {
    return false;
  } finally {
    reader.close();
  }
}

/** The backup must never follow an audit that knows less than it does. */
function reconcile(root: string, backupRoot: string): void {
  const [paths, backup] = [pathsOf(root), pathsOf(backupRoot)];
  const kept = recordedPlace(backupRoot);
  if (!kept) return;
  if (kept.id !== recordedPlace(root)?.id)
    return void fs.renameSync(backup.home, `${backup.home}.before-${Date.now()}`);
  bringBack(root, "keys");
  const [witness] = readWitnesses(backup);
  if (!witness || holds(paths.git, witness.head) || !holds(backup.git, witness.head)) return;
  // The check of history then puts the branch right, and tells the operator.
  linkMissing(path.join(backup.git, "objects"), path.join(paths.git, "objects"));
  writeWitnesses(paths, witness);
}

/** True if this is a copy. */
export function settlePlace(root: string): boolean {
  const [paths, place, backupRoot] = [pathsOf(root), recordedPlace(root), backupRootOf(root)];
  if (place && originalOf(root)) {
    recordPlace(root, { ...place, copy: true });
    // These speak of the original's sessions and runs.
    for (const file of [boardFile(paths), path.join(paths.run, "presence")]) remove(file);
    return true;
  }
  // A team that has moved within its repository, or out of it, would otherwise come back at its old place too.
  const left = place && backupRootOf(place.root);
  if (left && left !== backupRoot && recordedPlace(left)?.id === place.id) remove(pathsOf(left).home);
  recordPlace(root, { id: place?.id ?? randomUUID(), root });
  if (backupRoot) reconcile(root, backupRoot);
  return false;
}
