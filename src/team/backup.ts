// A second name, in the project's `.git`, for each file of the team's that can't be made again. `git clean` removes
// one name and `rm -r .git` the other. Most are hard links, so they take no room.
import fs from "node:fs";
import path from "node:path";
import { errorCode, listIfExists, lstatIfExists, removeFile, unlessMissing } from "../base/files";
import { backupRootOf } from "./checkout";
import { pathsOf, type TeamPaths } from "./paths";

/** Locks, and files that are still being written. */
const PASSING = /\.(lock|keep|tmp|aipass-tmp|claim|pid)$|^\.?tmp[_-]/;

/** None where the team is in no git repository, so that nothing cleans it. */
export function backupOf(root: string): TeamPaths | undefined {
  const backup = backupRootOf(root);
  return backup === undefined ? undefined : pathsOf(backup);
}

export function lastingNames(dir: string): string[] {
  return listIfExists(dir).filter((name) => !PASSING.test(name));
}

/** Hooks read no file that has a second name, as it could be a key's. So a role's files are copied. */
export const isRoleFile = (file: string): boolean => /[\\/]\.aipass[\\/]roles[\\/]/.test(file);

/** Gives a file a further name, in place of whatever had that name. Does nothing if the file has gone. */
export function link(file: string, name: string): void {
  const temp = `${name}.${process.pid}.tmp`;
  // Its time tells later whether the copy is current.
  const copy = (): void => fs.cpSync(file, temp, { preserveTimestamps: true });
  unlessMissing(() => {
    try {
      if (isRoleFile(file)) copy();
      else fs.linkSync(file, temp);
    } catch (error) {
      if (errorCode(error) === "ENOENT") throw error;
      // The two lie on different disks.
      copy();
    }
    fs.renameSync(temp, name);
    // Renaming does nothing where both names are already the same file's.
    removeFile(temp);
  });
}

/** Gives each file below `from` a name below `to`, unless something has that name. */
export function linkMissing(from: string, to: string): void {
  const stats = lstatIfExists(from);
  if (stats?.isFile() && !lstatIfExists(to)) link(from, to);
  if (!stats?.isDirectory()) return;
  fs.mkdirSync(to, { recursive: true, mode: stats.mode });
  // Last, so that a repository that has a HEAD is whole.
  const names = lastingNames(from).sort((a, b) => Number(a === "HEAD") - Number(b === "HEAD"));
  for (const name of names) linkMissing(path.join(from, name), path.join(to, name));
}

const hasAudit = ({ git }: TeamPaths): boolean => fs.existsSync(path.join(git, "HEAD"));

export function hasBackup(root: string): boolean {
  const backup = backupOf(root);
  return backup !== undefined && hasAudit(backup);
}

/** A writer makes it as soon as it starts. */
export const lacksBackup = (root: string): boolean => backupOf(root) !== undefined && !hasBackup(root);

/** Puts back a folder of `.aipass` that is missing or empty. */
export function bringBack(root: string, folder: string): void {
  const [backup, target] = [backupOf(root), path.join(pathsOf(root).home, folder)];
  if (backup && !listIfExists(target).length) linkMissing(path.join(backup.home, folder), target);
}

/** Puts back the audit and the keys, if the audit is gone. True if it did. */
export function bringBackAudit(root: string): boolean {
  const [paths, backup] = [pathsOf(root), backupOf(root)];
  if (!backup || hasAudit(paths) || !hasAudit(backup)) return false;
  linkMissing(backup.keys, paths.keys);
  linkMissing(path.dirname(backup.git), path.dirname(paths.git));
  return true;
}
