// Whether sound is on, and what plays it. It is a setting of this machine, so it is not in team.json.
import fs from "node:fs";
import path from "node:path";
import { removeFile, writeAtomic } from "../../base/files";
import type { Env } from "../../team/find";
import { findProgram } from "../../team/install";
import type { TeamPaths } from "../../team/paths";

const switchFile = (paths: TeamPaths): string => path.join(paths.local, "sound");

export function soundIsOn(paths: TeamPaths): boolean {
  return fs.existsSync(switchFile(paths));
}

export function switchSound(paths: TeamPaths, on: boolean): void {
  if (on) writeAtomic(switchFile(paths), "");
  else removeFile(switchFile(paths));
}

export interface Player {
  program: string;
  args(file: string): string[];
}

const PLAYERS: Record<string, Player["args"]> = {
  afplay: (file) => [file],
  "pw-play": (file) => [file],
  paplay: (file) => [file],
  aplay: (file) => ["-q", file],
  play: (file) => ["-q", file],
  ffplay: (file) => ["-nodisp", "-autoexit", "-loglevel", "quiet", file],
  powershell: (file) => [
    "-NoProfile",
    "-Command",
    `(New-Object Media.SoundPlayer '${file.replace(/['‘-‛]/g, "$&$&")}').PlaySync()`,
  ],
};

export const NO_PLAYER =
  "no player (afplay, pw-play, paplay, aplay, play or ffplay) is on the PATH that `aipass init` recorded";

/** The best first. */
export function playersOn(env: Env): Player[] {
  return Object.entries(PLAYERS).flatMap(([name, args]) => {
    const program = findProgram(name, env);
    return program ? { program, args } : [];
  });
}
