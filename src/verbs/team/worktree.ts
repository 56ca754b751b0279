// An agent's own git worktree. Nothing here removes a file, a worktree or a branch.

import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { fail, quietly, refuse } from "../../base/errors";
import {
  listIfExists,
  lstatIfExists,
  readIfExists,
  realPath,
  within,
  writeIfChanged,
  writeMakingDirs,
} from "../../base/files";
import { isWindows } from "../../base/platform";
import { oneLine } from "../../base/text";
import { fillSubmodules } from "../../features/landing/submodules";
import { exclude } from "../../runtimes/ignoring";
import { AUTHORITY } from "../../sandbox/policy";
import { branchPrefix, checkoutOf, isCopied, linksDir, topOf, worktreeOf } from "../../team/checkout";
import { spareFromClean } from "../../team/layout";
import { agentFile } from "../../team/paths";
import { commitOf, gitIn } from "../../team/project-git";
import type { Agent, Team } from "../../team/team";

const git = (dir: string, ...args: string[]): string => gitIn(process, dir).run(...args);
const has = (root: string, name: string): boolean => commitOf(gitIn(process, root), name) !== undefined;

/** Throws unless the project can have worktrees. Returns its git folder. */
export function requireCommit(root: string): string {
  const help = "A worktree starts from a commit of the project, but";
  const checkout = checkoutOf(root) ?? refuse(`${help} ${root} is in no git repository. Run \`git init\`, and commit.`);
  // This throws with git's own words where it won't use the repository at all.
  git(root, "rev-parse", "--git-dir");
  if (!has(root, "HEAD")) refuse(`${help} it has none yet. Commit first.`);
  return checkout.commonDir;
}

const isLinked = (dir: string): boolean => lstatIfExists(path.join(dir, ".git"))?.isFile() ?? false;

/** Git's entry for a worktree in this repository. After a move or a copy, the worktree still points to the old one. */
function entryOf(dir: string, common: string): string | undefined {
  const target = isLinked(dir) && /^gitdir: (.+)/.exec(readIfExists(path.join(dir, ".git"))?.toString() ?? "")?.[1];
  const entry = target && path.join(common, "worktrees", path.basename(target.trim()));
  if (!entry || !fs.existsSync(path.join(entry, "HEAD"))) return undefined;
  const [mine, listed] = [checkoutOf(dir), checkoutOf(worktreeOf(entry))];
  const isTaken = listed?.gitDir === entry && listed.top !== dir;
  const isAnotherRepositorys = mine?.top === dir && mine.commonDir !== common && !isCopied(mine);
  return isTaken || isAnotherRepositorys ? undefined : entry;
}

/** Throws if the agent's directory neither is a worktree of the project nor can become one. Changes nothing. */
export function checkWorktree(team: Team, { name, dir }: Agent): void {
  if (entryOf(dir, requireCommit(team.root))) return;
  const found = listIfExists(dir).find(
    (it) => it !== ".aipass" && !(it.startsWith(".") && AUTHORITY.some((name) => name.split("/")[0] === it)),
  );
  if (found) refuse(`${dir} holds ${oneLine(found)}, so it can't become a worktree. Give ${name} a new --dir.`);
}

/**
 * Points a worktree and git's entry for it at each other. `git worktree repair` would do so for every entry, and in a
 * copy of the project take over the original's worktrees.
 *
 * Claude Code opens the whole of .git to a sandbox whose folder points into .git/worktrees, and a denial there can
 * have no exception. So the worktree points to a link, which is all the same to git, and gets only what we open.
 */
function connect(dir: string, entry: string, common: string): void {
  const link = isWindows ? entry : path.join(linksDir(common), path.basename(entry));
  fs.mkdirSync(path.dirname(link), { recursive: true });
  if (!lstatIfExists(link)) fs.symlinkSync(path.relative(path.dirname(link), entry), link);
  // Inside the project it is relative, so that git in a copy of the project stays in that copy.
  const target = within(path.dirname(common), dir) ? path.relative(dir, link) : link;
  writeIfChanged(path.join(dir, ".git"), `gitdir: ${target}\n`);
  writeIfChanged(path.join(entry, "gitdir"), `${path.join(dir, ".git")}\n`);
}

/** Git adds a worktree only in an empty folder, and this one may already hold the agent's mail and notes. */
function addWorktree(team: Team, { name, dir }: Agent, common: string): void {
  for (const id of listIfExists(path.join(common, "worktrees"))) {
    // The entry of a deleted folder still holds the branch, and so does one that was copied with the project.
    const entry = path.join(common, "worktrees", id);
    const isOurs = readIfExists(path.join(entry, "HEAD"))?.includes(`refs/heads/${branchPrefix(name)}`);
    const listed = worktreeOf(entry);
    if (listed === dir || (isOurs && checkoutOf(listed)?.gitDir !== entry)) fs.rmSync(entry, { recursive: true });
  }
  fs.mkdirSync(dir, { recursive: true });
  const staging = fs.mkdtempSync(path.join(dir, ".aipass-"));
  try {
    const [empty, branch] = [path.join(staging, path.basename(dir)), `${branchPrefix(name)}work`];
    const isNew = !has(team.root, `refs/heads/${branch}`);
    git(team.root, "worktree", "add", "--no-checkout", ...(isNew ? ["-b", branch, empty] : [empty, branch]));
    const entry = checkoutOf(empty)?.gitDir ?? fail(`Git made no worktree in ${empty}.`);
    fs.writeFileSync(path.join(entry, UNFINISHED), "");
    connect(dir, entry, common);
  } finally {
    fs.rmSync(staging, { recursive: true });
  }
}

/** In git's entry for a worktree, until all its files are there. A checkout filter can fail half way. */
const UNFINISHED = "aipass-unfinished";

const unfinishedMark = (dir: string): string => path.join(checkoutOf(dir)?.gitDir ?? dir, UNFINISHED);
export const isUnfinished = (dir: string): boolean => fs.existsSync(unfinishedMark(dir));

function finishWorktree(team: Team, dir: string): void {
  const own = gitIn(process, dir);
  own.run("read-tree", "HEAD");
  // It overwrites nothing.
  const missing = own.attempt("checkout-index", "--all", "--index", "--quiet");
  own.ask("update-index", "-q", "--refresh");
  if (own.run("ls-files", "--deleted"))
    fail(`The worktree in ${dir} is only half made: ${oneLine(missing.stderr, 500)}. Mend that, and run this again.`);
  fillSubmodules(team, own, topOf(team.root), "empty");
  fs.rmSync(unfinishedMark(dir));
}

/** The worktrees beside a project that has moved or has a new name go with it. */
export function bringWorktreesAlong(team: Team): void {
  const entries = path.join(checkoutOf(team.root)?.commonDir ?? team.root, "worktrees");
  const known = listIfExists(entries).map((id) => worktreeOf(path.join(entries, id)));
  for (const { name, dir, worktree } of team.agents.values()) {
    const isLeft = (old: string): boolean =>
      old.endsWith(`.worktrees${path.sep}${name}`) && isLinked(old) && checkoutOf(old)?.top !== old;
    const old = worktree && !lstatIfExists(dir) && known.find(isLeft);
    if (!old) continue;
    fs.mkdirSync(path.dirname(dir), { recursive: true });
    // Unlike a rename, it can cross to another disk.
    execFileSync("mv", [old, dir]);
    quietly(() => fs.rmdirSync(path.dirname(old)));
  }
}

/** Makes the worktree if it is missing, and mends it after a move or a copy. */
export function makeWorktree(team: Team, agent: Agent): void {
  const { dir } = agent;
  const common = requireCommit(team.root);
  const entry = entryOf(dir, common);
  if (entry) connect(dir, entry, common);
  else addWorktree(team, agent, common);
  exclude(dir);
  if (isUnfinished(dir)) finishWorktree(team, dir);
  const memory = agentFile(dir, "memory");
  if (realPath(path.join(memory, ".git")) === path.join(memory, ".git")) spareFromClean(memory);
  // Here .aipass is also the team's folder in the project, where a merge must not put one agent's identity or notes.
  writeMakingDirs(agentFile(dir, ".gitignore"), "*\n");
}
