// Finding and starting the programs that users install.

import type {
  ChildProcess,
  SpawnOptions,
  SpawnSyncOptionsWithStringEncoding,
  SpawnSyncReturns,
} from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { isWindows, plainEnv, windowsTool } from "./platform";

type Env = Record<string, string | undefined>;

export function findProgram(name: string, env: Env): string | undefined {
  const { PATH = "", PATHEXT = ".COM;.EXE;.BAT;.CMD" } = plainEnv(env);
  // Beside each .cmd file, npm leaves a shell script with the bare name.
  const endings = isWindows && !path.extname(name) ? PATHEXT.toLowerCase().split(";").filter(Boolean) : [""];
  return PATH.split(path.delimiter)
    .filter(Boolean)
    .flatMap((dir) => endings.map((ending) => path.join(dir, name + ending)))
    .find((file) => fs.existsSync(file));
}

/** On Windows, where Claude Code looks for it. */
export function gitBash(env: Env): string | undefined {
  const git = findProgram("git", env);
  return [
    plainEnv(env).CLAUDE_CODE_GIT_BASH_PATH,
    "C:\\Program Files\\Git\\bin\\bash.exe",
    "C:\\Program Files (x86)\\Git\\bin\\bash.exe",
    git && path.join(git, "../../bin/bash.exe"),
  ].find((file) => file && fs.existsSync(file));
}

function forWindows<T extends SpawnOptions>(program: string, args: string[], given: T): [string, string[], T] {
  const env = plainEnv(given.env ?? process.env);
  const options = { ...given, env };
  // Its last argument is a line that only it can read.
  if (program === "cmd.exe") return [windowsTool(program), args, { ...options, windowsVerbatimArguments: true }];
  // Never a bare name: that would be looked for first in the current folder, which an agent can write.
  const file = path.isAbsolute(program) ? program : (findProgram(program, env) ?? windowsTool(`${program}.exe`));
  // No line break gets through a .cmd file, and a prompt reads as well without.
  return [file, /\.(cmd|bat)$/i.test(file) ? args.map((arg) => arg.replace(/[\r\n]+/g, " ")) : args, options];
}

const crossSpawn = (): typeof import("cross-spawn") => require("cross-spawn");

/** As `spawn`, which on Windows can't start the .cmd files that npm installs. */
export function spawnProgram(program: string, args: string[], options: SpawnOptions): ChildProcess {
  return isWindows ? crossSpawn()(...forWindows(program, args, options)) : crossSpawn()(program, args, options);
}

/** As `spawnSync`, likewise. */
export function spawnProgramSync(
  program: string,
  args: string[],
  options: SpawnSyncOptionsWithStringEncoding,
): SpawnSyncReturns<string> {
  const { sync } = crossSpawn();
  return isWindows ? sync(...forWindows(program, args, options)) : sync(program, args, options);
}
