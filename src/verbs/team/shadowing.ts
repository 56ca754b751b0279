// AIPass installs commands called `aipass` and `drone` too, and the first on the PATH is the one that runs.

import fs from "node:fs";
import path from "node:path";
import { readJson, realPath } from "../../base/files";
import { oneLine } from "../../base/text";
import type { Env } from "../../team/find";
import { findProgram } from "../../team/install";

const LARGEST_SHIM = 64 * 1024;

/** A link into any install of this package, or a script that runs one, as the shims of npm, pnpm and a team do. */
function isOurs(file: string, name: string): boolean {
  const real = realPath(file);
  if (readJson<{ name?: string }>(path.join(real, "..", "..", "package.json"))?.name === "aipass-mail") return true;
  // Volta and mise link every command to themselves, and what they would run can't be seen from here.
  if (/^(volta-shim|mise)(\.exe)?$/.test(path.basename(real))) return true;
  const script = fs.statSync(real).size <= LARGEST_SHIM ? fs.readFileSync(real, "utf8") : "";
  return new RegExp(`bin[\\\\/]${name}\\.js|asdf-plugin: nodejs|nodenv.? exec`).test(script);
}

/** As a shell, this passes over what it can't run. */
function canRun(file: string): boolean {
  try {
    fs.accessSync(file, fs.constants.R_OK | fs.constants.X_OK);
    return fs.statSync(file).isFile();
  } catch {
    return false;
  }
}

/** One note for each of our commands whose name runs another program. */
export function shadowNotes(env: Env): string[] {
  const dirs = (env.PATH ?? env.Path ?? "").split(path.delimiter).filter(Boolean);
  return ["aipass", "drone"].flatMap((name) => {
    const found = dirs.flatMap((PATH) => findProgram(name, { PATH, PATHEXT: env.PATHEXT }) ?? []).filter(canRun);
    const [first] = found;
    const ours = found.find((file) => isOurs(file, name));
    if (!first || first === ours) return [];
    const wayOut = ours
      ? `Put ${oneLine(path.dirname(ours), 300)} before it on your PATH, or remove the other.`
      : "Install aipass-mail with `npm install --global`, and put npm's folder before it on your PATH.";
    return `\`${name}\` runs ${oneLine(first, 300)}, which is not aipass-mail's; AIPass has a command of that name. ${wayOut}`;
  });
}
