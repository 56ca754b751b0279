// Stock git, on the project's own repository. Agents can write its refs and objects, and hooks can run their files.

import { spawnSync } from "node:child_process";
import { fail } from "../base/errors";
import { oneLine } from "../base/text";
import { checkoutOf } from "./checkout";
import type { Env } from "./find";
import { findProgram } from "./install";

export interface Git {
  dir: string;
  /** What it printed; none if it failed. It fetches nothing. */
  ask(...args: string[]): string | undefined;
  /** Throws with git's own words if it fails. */
  run(...args: string[]): string;
  /** What it complains of, which some commands do without failing. */
  complaints(...args: string[]): string;
}

// A replacement would let a commit's id stand for other content.
const DISTRUST = ["--no-replace-objects", "-c", "core.fsmonitor=false", "-c", "core.hooksPath=/dev/null"];

/** It runs no hook. */
export function gitIn({ env: given }: { env: Env }, dir: string): Git {
  // Set inside a git hook, these would point git at another index or repository.
  const kept = Object.fromEntries(
    Object.entries(given).filter(([name]) => !/^GIT_(?!CONFIG|EXEC|AUTHOR|COMMITTER)/.test(name)),
  );
  const spawn = (args: string[], more = {}): { ok: boolean; stdout: string; stderr: string } => {
    const all = [...DISTRUST, "-C", dir, ...args];
    const env = { ...kept, ...more };
    const { error, status, stdout, stderr } = spawnSync("git", all, { env, encoding: "utf8", maxBuffer: 1 << 28 });
    if (error) fail(`Worktrees and reviews need git, which can't be run (${error.message}). Put it on the PATH.`);
    return { ok: status === 0, stdout: stdout.replace(/\n$/, ""), stderr };
  };
  return {
    dir,
    ask(...args) {
      // To fetch a missing object, git would run the program that the repository's config names.
      const { ok, stdout } = spawn(args, { GIT_ALLOW_PROTOCOL: "" });
      return ok ? stdout : undefined;
    },
    run(...args) {
      const { ok, stdout, stderr } = spawn(args);
      return ok ? stdout : fail(`git failed in ${dir}: ${oneLine(stderr || stdout, 500)}`);
    },
    complaints: (...args) => oneLine(spawn(args).stderr, 500),
  };
}

export const commitOf = (git: Git, name: string): string | undefined =>
  git.ask("rev-parse", "--verify", "--quiet", "--end-of-options", `${name}^{commit}`);
export const branchOf = (git: Git): string | undefined => git.ask("symbolic-ref", "--quiet", "--short", "HEAD");
export const holds = (git: Git, tip: string, commit: string): boolean =>
  git.ask("merge-base", "--is-ancestor", commit, tip) !== undefined;
/** Of what a command printed with `-z`. */
export const listed = (listing = ""): string[] => listing.split("\0").filter(Boolean);

/** A branch that has team.json, where the present commit has none. */
export function branchWithTeam(place: { env: Env }, root: string): string | undefined {
  if (!findProgram("git", place.env) || !checkoutOf(root)) return undefined;
  const git = gitIn(place, root);
  const has = (name: string): boolean => git.ask("cat-file", "-e", `${name}:./.aipass/team.json`) !== undefined;
  if (has("HEAD")) return undefined;
  const branches = git.ask("for-each-ref", "--sort=-committerdate", "--count=50", "--format=%(refname)", "refs/heads");
  const found = branches?.split("\n").find((ref) => !ref.startsWith("refs/heads/aipass/") && has(ref));
  return found?.slice("refs/heads/".length);
}
