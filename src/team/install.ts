import fs from "node:fs";
import path from "node:path";
import { fail } from "./errors";
import { readJson, writeAtomic } from "./files";
import type { Env } from "./find";
import type { TeamPaths } from "./paths";

/** What `init` recorded. The writer starts from this, and never from what a caller's session says. */
export interface Install {
  node: string;
  package: string;
  env: Record<string, string>;
}

/** Every bundle lies in the package's `dist`. */
export const PACKAGE_DIR = path.dirname(__dirname);

const RECORDED =
  /^(PATH|HOME|USER|LOGNAME|SHELL|LANG|LANGUAGE|LC_\w+|TZ|SYSTEMROOT|COMSPEC|PATHEXT|USERPROFILE|APPDATA)$/i;
const NEVER =
  /^(NODE_OPTIONS|AIPASS_AGENT|AIPASS_TEAM|CLAUDECODE|CLAUDE_PID|CLAUDE_PROJECT_DIR|CLAUDE_ENV_FILE|CLAUDE_CODE_(ENTRYPOINT|CHILD_SESSION|SESSION_\w+|MESSAGING_\w+)|CODEX_(THREAD_ID|SANDBOX\w*))$/;

function pick(env: Env, wanted: (name: string) => boolean): Record<string, string> {
  return Object.fromEntries(
    Object.entries(env).filter((entry): entry is [string, string] => entry[1] !== undefined && wanted(entry[0])),
  );
}

export function installFile(paths: TeamPaths): string {
  return path.join(paths.local, "install.json");
}

export function recordInstall(paths: TeamPaths, env: Env): boolean {
  const install: Install = { node: process.execPath, package: PACKAGE_DIR, env: pick(env, (n) => RECORDED.test(n)) };
  if (JSON.stringify(readJson(installFile(paths))) === JSON.stringify(install)) return false;
  fs.mkdirSync(paths.local, { recursive: true });
  writeAtomic(installFile(paths), JSON.stringify(install, null, 2), { durable: true });
  return true;
}

export function writerScript(install: Install): string {
  return path.join(install.package, "dist", "writer.js");
}

export function requireSetUp(paths: TeamPaths): Install {
  return (
    readJson<Install>(installFile(paths)) ??
    fail(`This team is not set up on this machine. Run \`aipass init\` in ${path.dirname(paths.home)}.`)
  );
}

export function readInstall(paths: TeamPaths): Install {
  const install = requireSetUp(paths);
  const gone = [install.node, writerScript(install)].find((file) => !fs.existsSync(file));
  if (gone) fail(`${gone} is gone: Node or this package has moved. Run \`aipass init\` to record where they are now.`);
  return install;
}

/** What was recorded, plus the variables that the team names, from `source`. */
export function builtEnv(install: Install, names: string[], source: Env): Record<string, string> {
  return { ...pick(source, (name) => names.includes(name) && !NEVER.test(name)), ...install.env };
}
