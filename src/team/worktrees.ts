// Where worktrees go: beside the project, so that no tool that walks it finds them.

import fs from "node:fs";
import path from "node:path";
import { topOf } from "./checkout";

/** In an agent's `dir`, it stands for the name of the project's folder, so that each clone has its own. */
const PROJECT = "{project}";

/** Among the worktrees, the checkout in which checks run. No agent can have this name. */
export const CHECKS_FOLDER = "_aipass-checks";

/** Of a `dir` as team.json has it. */
export function resolveDir(root: string, dir: string): string {
  return path.resolve(root, dir.includes(PROJECT) ? dir.replace(PROJECT, () => path.basename(topOf(root))) : dir);
}

function isWritable(dir: string): boolean {
  try {
    fs.accessSync(dir, fs.constants.W_OK);
    return true;
  } catch {
    return false;
  }
}

/** `setting` is for team.json. Where nothing can be made beside the project, it is inside. */
export function worktreePlace(root: string, name: string): { dir: string; setting: string } {
  const above = path.dirname(topOf(root));
  const beside = `${path.relative(root, above).replaceAll(path.sep, "/")}/${PROJECT}.worktrees`;
  const setting = `${[above, resolveDir(root, beside)].some(isWritable) ? beside : "agents"}/${name}`;
  return { dir: resolveDir(root, setting), setting };
}
