// What a commit under review must not bring with it. It trusts neither the commit nor a repository of an agent's.

import path from "node:path";
import { refuse } from "../../base/errors";
import { lstatIfExists, realPath, within } from "../../base/files";
import { oneLine } from "../../base/text";
import { AUTHORITY } from "../../sandbox/policy";
import { checkoutOf } from "../../team/checkout";
import { agentFile } from "../../team/paths";
import { type Git, holds, listed } from "../../team/project-git";
import type { Team } from "../../team/team";
import { type Review, shortCommit } from "../tasks/task";
import type { Reviewed } from "./store";

/** What `git init` and `git clone` write, and a few more that run nothing. */
const PLAIN_SETTING =
  /^(core\.(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks|autocrlf|hookspath)|remote\..+\.(url|pushurl|fetch)|branch\..+\.(remote|merge|rebase|vscode-merge-base)|user\.(name|email)|extensions\.objectformat|lfs\.repositoryformatversion)$/;

/** A setting that might run a program, in a repository other than the team's: an agent can make one of those. */
export function doubtfulSetting(team: Team, git: Git): string | undefined {
  if (checkoutOf(git.dir)?.commonDir === checkoutOf(team.root)?.commonDir) return undefined;
  return listed(git.run("config", "--local", "--name-only", "--list", "-z")).find((it) => !PLAIN_SETTING.test(it));
}

/** The files that a commit changes since `base`; with none, all that it has. */
export function changesOf(git: Git, base: string | undefined, commit: string): string[] {
  const diff = ["diff-tree", "--no-renames", "--ignore-submodules=none", base ?? ""];
  return listed(git.run(...(base ? diff : ["ls-tree"]), "-r", "--name-only", "-z", commit));
}

/** Git's hooks and config, where the project keeps them among its files. */
function gitSettings(git: Git): string[] {
  const settings = git.run("config", "--show-origin", "--list", "-z");
  return [...settings.matchAll(/file:([^\0]+)\0(core\.hookspath|include[^\n\0]*\.path)\n([^\0]+)/g)]
    .map(([, origin = "", key, value = ""]) =>
      // Husky's hooks, in .husky/_, run the scripts in the folder above.
      key === "core.hookspath"
        ? realPath(value.replace(/\/_\/?$/, ""), git.dir)
        : realPath(value, path.resolve(git.dir, origin, "..")),
    )
    .filter((it) => !within(it, git.dir));
}

/** Git would write these unseen by the guard. */
export function checkNoAuthority(team: Team, git: Git, review: Review, changes: string[], wayOut: string): void {
  const agents = [...team.agents.values()];
  const homes = [git.dir, team.root, ...agents.map(({ dir }) => dir)];
  const guarded = [
    ...homes.flatMap((dir) => [".aipass", ...AUTHORITY].map((name) => path.join(dir, name))),
    ...agents.flatMap(({ dir, worktree }) => (worktree && !within(dir, git.dir) ? dir : [])),
    ...gitSettings(git),
  ].map((it) => it.toLowerCase());
  const author = team.agents.get(review.author);
  const found = changes.filter((name) => {
    const file = path.join(git.dir, name);
    if (author && !author.worktree && within(agentFile(author.dir, "memory"), path.dirname(file))) return false;
    return guarded.some((it) => within(it, file.toLowerCase()) || within(file.toLowerCase(), it));
  });
  if (found.length) {
    const files = oneLine(found.join(", "), 200);
    refuse(`${shortCommit(review.commit)} changes what is the operator's alone: ${files}. ${wayOut}`);
  }
}

/** Unless it fast-forwards, git's merge overwrites ignored files whatever it is told, and no history has those. */
export function checkNoLoss(git: Git, changes: string[], wayOut: string): void {
  const ignored = listed(git.run("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"));
  const at = (name: string): string => path.resolve(git.dir, name).toLowerCase();
  const places = ignored.map(at);
  const isInTheWay = (name: string): boolean =>
    name !== "." &&
    (lstatIfExists(path.join(git.dir, name))?.isDirectory() === false || isInTheWay(path.dirname(name)));
  const found = changes.filter((name) => {
    const file = at(name);
    const taken = (): boolean => isInTheWay(name) || lstatIfExists(path.join(git.dir, name)) !== undefined;
    return places.some((it) => within(file, it) || (within(it, file) && taken()));
  });
  if (found.length) refuse(`It would overwrite what git ignores here: ${oneLine(found.join(", "), 200)}. ${wayOut}`);
}

/** Agents can write git's objects, and git checks out a file without asking whether it still fits its id. */
export function checkObjects(git: Git, base: string | undefined, commit: string, wayOut: string): void {
  const walk = [
    "rev-list",
    "--quiet",
    "--objects",
    "--verify-objects",
    "--missing=allow-promisor",
    base ? `${base}..${commit}` : commit,
  ];
  const complaint = oneLine(git.attempt("-c", "core.commitGraph=false", ...walk, "--").stderr, 500);
  if (/^(error|fatal):|hash mismatch/.test(complaint))
    refuse(`What git holds for ${shortCommit(commit)} is not what was committed (${complaint}). ${wayOut}`);
}

/** A commit brings its ancestors along, and one of those may be another task's work that nobody has approved. */
export function unapprovedWork(
  git: Git,
  onto: string,
  id: string,
  commit: string,
  tasks: Reviewed[],
): (Reviewed & { commit: string }) | undefined {
  const brought = new Set(git.run("rev-list", `${onto}..${commit}`, "--").split("\n"));
  const found = tasks.flatMap((task) => {
    const isLoose = (it: string): boolean => brought.has(it) && !(task.approved && holds(git, task.approved, it));
    const loose = task.id === id ? undefined : task.commits.findLast(isLoose);
    return loose ? { ...task, commit: loose } : [];
  });
  return found.find(({ state }) => state !== "review") ?? found[0];
}
