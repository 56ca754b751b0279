import fs from "node:fs";
import path from "node:path";
import type { TeamPaths } from "./paths";

/** Beside the audit's repository, where `git clean` spares them. */
export function straysDir(paths: TeamPaths): string {
  return path.join(path.dirname(paths.git), "strays");
}

/** Moves something out of the maildirs, whatever it is, without opening it. Returns where it is now. */
export function setAside(paths: TeamPaths, file: string, name: string): string {
  fs.mkdirSync(straysDir(paths), { recursive: true });
  const dir = fs.mkdtempSync(path.join(straysDir(paths), `${new Date().toISOString().slice(0, 10)}-`));
  const kept = path.join(dir, name);
  fs.renameSync(file, kept);
  return kept;
}
