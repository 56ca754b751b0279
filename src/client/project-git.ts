// Stock git, on the project's own repository. Agents can write its refs and objects.
import { spawnSync } from "node:child_process";
import { fail } from "../team/errors";
import { oneLine } from "../team/text";
import type { Place } from "./caller";

export interface Git {
  dir: string;
  /** What it printed; none if it failed. */
  ask(...args: string[]): string | undefined;
  /** Throws with git's own words if it fails. */
  run(...args: string[]): string;
}

export function gitIn({ env: given }: Place, dir: string): Git {
  // Set inside a git hook, these would point git at another index or repository.
  const env = Object.fromEntries(
    Object.entries(given).filter(([name]) => !/^GIT_(?!CONFIG|EXEC|AUTHOR|COMMITTER)/.test(name)),
  );
  const spawn = (args: string[]): { ok: boolean; out: string; words: string } => {
    // A replacement would let a commit's id stand for other content.
    const all = ["--no-replace-objects", "-c", "core.fsmonitor=false", "-C", dir, ...args];
    const { error, status, stdout, stderr } = spawnSync("git", all, { env, encoding: "utf8", maxBuffer: 1 << 28 });
    if (error) fail(`Reviews need git, which can't be run: ${error.message}`);
    return { ok: status === 0, out: stdout.replace(/\n$/, ""), words: oneLine(stderr || stdout, 500) };
  };
  return {
    dir,
    ask(...args) {
      const { ok, out } = spawn(args);
      return ok ? out : undefined;
    },
    run(...args) {
      const { ok, out, words } = spawn(args);
      return ok ? out : fail(`git failed in ${dir}: ${words}`);
    },
  };
}
