// Stock git, on the project's own repository. Agents can write its refs and objects, and hooks can run their files.

import path from "node:path";
import { fail, quietly } from "../base/errors";
import { readIfExists, writeAtomic } from "../base/files";
import { oneLine } from "../base/text";
import { checkoutOf, LANDED } from "./checkout";
import type { Env } from "./find";
import { findProgram } from "./install";
import type { Team } from "./team";

export interface Git {
  dir: string;
  env: Env;
  /** What it printed; none if it failed. It fetches nothing. */
  ask(...args: string[]): string | undefined;
  /** Throws with git's own words if it fails. */
  run(...args: string[]): string;
  attempt(...args: string[]): { ok: boolean; stdout: string; stderr: string };
}

// A replacement would let a commit's id stand for other content.
const DISTRUST = ["--no-replace-objects", "-c", "core.fsmonitor=false", "-c", "core.hooksPath=/dev/null"];

/** It runs no hook. */
export function gitIn({ env: given }: { env: Env }, dir: string, settings: string[] = []): Git {
  // Set inside a git hook, these would point git at another index or repository.
  const kept = Object.fromEntries(
    Object.entries(given).filter(([name]) => !/^GIT_(?!CONFIG|EXEC|AUTHOR|COMMITTER)/.test(name)),
  );
  const spawn = (args: string[], more = {}): { ok: boolean; stdout: string; stderr: string } => {
    const all = [...DISTRUST, ...settings.flatMap((it) => ["-c", it]), "-C", dir, ...args];
    const env = { ...kept, ...more };
    const { spawnSync } = require("node:child_process") as typeof import("node:child_process");
    const { error, status, stdout, stderr } = spawnSync("git", all, { env, encoding: "utf8", maxBuffer: 1 << 28 });
    if (error) fail(`Worktrees and reviews need git, which can't be run (${error.message}). Put it on the PATH.`);
    return { ok: status === 0, stdout: stdout.replace(/\n$/, ""), stderr };
  };
  return {
    dir,
    env: given,
    ask(...args) {
      // To fetch a missing object, git would run the program that the repository's config names.
      const { ok, stdout } = spawn(args, { GIT_ALLOW_PROTOCOL: "" });
      return ok ? stdout : undefined;
    },
    run(...args) {
      const { ok, stdout, stderr } = spawn(args);
      return ok ? stdout : fail(`git failed in ${dir}: ${oneLine(stderr || stdout, 500)}`);
    },
    attempt: (...args) => spawn(args),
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

/** In the operator's checkout of the repository that holds the team. */
export function projectGit(place: { env: Env }, { root }: Pick<Team, "root">): Git | undefined {
  const top = checkoutOf(root)?.top;
  return top ? gitIn(place, top) : undefined;
}

export const isProject = ({ root }: Pick<Team, "root">, git: Git): boolean => checkoutOf(root)?.top === git.dir;

/** Unless the team names it, it is the branch that the project was on when this was first asked, while that exists. */
export function baseOf({ config, paths }: Team, git: Git): string | undefined {
  if (config.landing.base) return config.landing.base;
  const file = path.join(paths.local, "base");
  const recorded = readIfExists(file)?.toString();
  if (recorded && commitOf(git, `refs/heads/${recorded}`)) return recorded;
  const current = branchOf(git);
  if (!current || current === LANDED) return undefined;
  // It can't be written from a sandbox.
  quietly(() => writeAtomic(file, current));
  return current;
}
