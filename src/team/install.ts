import fs from "node:fs";
import path from "node:path";
import { fail } from "../base/errors";
import { readIfExists, readJson, writeAtomic, writeMakingDirs } from "../base/files";
import { envName, isWindows, plainEnv, shellPath } from "../base/platform";
import { shellWord } from "../base/text";
import { topOf } from "./checkout";
import type { Env } from "./find";
import { nodeLauncher, withPresentNode } from "./node";
import type { TeamPaths } from "./paths";
import type { Team } from "./team";

export { findProgram } from "../base/programs";

/** What `init` recorded. The writer starts from this, and never from what a caller's session says. */
export interface Install {
  /** Node, or a script that starts it and outlasts its upgrade. */
  node: string;
  package: string;
  env: Record<string, string>;
}

/** Every bundle lies in the package's `dist`. */
export const PACKAGE_DIR = path.dirname(__dirname);

const RECORDED =
  /^(PATH|HOME|USER|LOGNAME|SHELL|LANG|LANGUAGE|LC_\w+|TZ|SYSTEMROOT|COMSPEC|PATHEXT|USERPROFILE|(LOCAL)?APPDATA|TEMP|TMP)$/i;
const NEVER =
  /^(NODE_OPTIONS|AIPASS_\w+|CLAUDECODE|CLAUDE_PID|CLAUDE_PROJECT_DIR|CLAUDE_ENV_FILE|CLAUDE_CODE_(ENTRYPOINT|CHILD_SESSION|SESSION_\w+|MESSAGING_\w+)|CODEX_(THREAD_ID|SANDBOX\w*))$/;

function pick(env: Env, wanted: (name: string) => boolean): Record<string, string> {
  return Object.fromEntries(
    Object.entries(plainEnv(env)).filter(
      (entry): entry is [string, string] => entry[1] !== undefined && wanted(entry[0]),
    ),
  );
}

export function installFile(paths: TeamPaths): string {
  return path.join(paths.local, "install.json");
}

export function binOf(install: Install): string {
  return path.join(install.package, "bin", "aipass.js");
}

/** Goes on the PATH of sessions, which then find `aipass` even if it is installed only in the project. */
export function commandsDir(paths: TeamPaths): string {
  return path.join(paths.local, "bin");
}

export function recordedInstall(paths: TeamPaths): Install | undefined {
  const stored = readJson<Install>(installFile(paths));
  if (!stored) return undefined;
  const env = plainEnv(stored.env);
  if (env.PATH) env.PATH = withPresentNode(env.PATH);
  return { ...stored, node: path.resolve(paths.local, stored.node), env };
}

/** Makes the hooks start faster with this Node, if the package's folder can be written. */
export function warmCodeCache(): void {
  const { read } = require(path.join(PACKAGE_DIR, "bin", "aipass.js")) as { read(name: string): { cache: string } };
  // warm.js makes this one last.
  if (fs.existsSync(read("cli").cache)) return;
  const { spawnSync } = require("node:child_process") as typeof import("node:child_process");
  spawnSync(process.execPath, [path.join(PACKAGE_DIR, "bin", "warm.js")], { env: {}, stdio: "ignore" });
}

function writeCommands(paths: TeamPaths, node: string): void {
  for (const name of ["aipass", "drone"]) {
    const [file, words] = [path.join(commandsDir(paths), name), [node, path.join(PACKAGE_DIR, "bin", `${name}.js`)]];
    writeMakingDirs(file, `#!/bin/sh\nexec ${words.map(shellPath).map(shellWord).join(" ")} "$@"\n`, { mode: 0o755 });
    if (isWindows) writeAtomic(`${file}.cmd`, `@"${words.join('" "').replaceAll("%", "%%")}" %*\r\n`);
  }
}

/** True if that changed anything. */
export function recordInstall(paths: TeamPaths, env: Env, settings: Record<string, string>): boolean {
  const launcher = nodeLauncher(process.execPath, topOf(path.dirname(paths.home)));
  // Relative, so that it moves with the team.
  const node = launcher ? "node" : process.execPath;
  const file = path.resolve(paths.local, node);
  const isNewNode = launcher !== undefined && readIfExists(file)?.toString() !== launcher;
  if (isNewNode) writeMakingDirs(file, launcher, { mode: 0o755, durable: true });
  writeCommands(paths, file);
  const install: Install = { node, package: PACKAGE_DIR, env: { ...pick(env, (n) => RECORDED.test(n)), ...settings } };
  if (JSON.stringify(readJson(installFile(paths))) === JSON.stringify(install)) return isNewNode;
  writeAtomic(installFile(paths), JSON.stringify(install, null, 2), { durable: true });
  return true;
}

export function writerScript(install: Install): string {
  return path.join(install.package, "dist", "writer.js");
}

export function requireSetUp(paths: TeamPaths): Install {
  return (
    recordedInstall(paths) ??
    fail(
      `This team is not set up on this machine. Run \`aipass init\` in ${path.dirname(paths.home)}, or \`aipass restore\` if it has a mirror.`,
    )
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
  const named = pick(source, (name) => names.map(envName).includes(name) && !NEVER.test(name) && !RECORDED.test(name));
  // Or Windows would look for `git` and `node` first in the current folder, which an agent can write.
  return { ...install.env, ...named, ...(isWindows && { NODEFAULTCURRENTDIRECTORYINEXEPATH: "1" }) };
}

/** Makes git's commits a member's. */
export function authorEnv(
  team: Team,
  name: string,
): Record<`GIT_${"AUTHOR" | "COMMITTER"}_${"NAME" | "EMAIL"}`, string> {
  const email = `${name}@${team.config.name}`;
  return { GIT_AUTHOR_NAME: name, GIT_AUTHOR_EMAIL: email, GIT_COMMITTER_NAME: name, GIT_COMMITTER_EMAIL: email };
}

/** What makes a session an agent's. */
export function sessionEnv(team: Team, agent: string, env: Env): Record<string, string> {
  const { PATH } = plainEnv(env);
  const search = [commandsDir(team.paths), ...(PATH ? [PATH] : [])].join(path.delimiter);
  return { AIPASS_AGENT: agent, AIPASS_TEAM: team.root, PATH: search, ...authorEnv(team, agent) };
}
