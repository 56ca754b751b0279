// An agent's own git worktree. Nothing here removes a file, a worktree or a branch.
import fs from "node:fs";
import path from "node:path";
import { AUTHORITY } from "../guard/policy";
import { exclude } from "../runtimes/ignoring";
import { branchPrefix, checkoutOf, linksDir } from "../team/checkout";
import { refuse } from "../team/errors";
import { listIfExists, lstatIfExists, readIfExists, realPath, writeMakingDirs } from "../team/files";
import { spareFromClean } from "../team/layout";
import { agentFile } from "../team/paths";
import type { Agent, Team } from "../team/team";
import { oneLine } from "../team/text";
import { commitOf, gitIn } from "./project-git";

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

/** Throws if the agent's directory neither is a worktree of the project nor can become one. Changes nothing. */
export function checkWorktree(team: Team, { name, dir }: Agent): void {
  const common = requireCommit(team.root);
  const checkout = checkoutOf(dir);
  // After a move, its .git leads nowhere until it is repaired.
  if (isLinked(dir) && (checkout?.top !== dir || checkout.commonDir === common)) return;
  const found = listIfExists(dir).find((it) => it !== ".aipass" && !(it.startsWith(".") && AUTHORITY.includes(it)));
  if (found) refuse(`${dir} holds ${oneLine(found)}, so it can't become a worktree. Give ${name} a new --dir.`);
}

/** Git adds a worktree only in an empty folder, and this one may already hold the agent's mail and notes. */
function addWorktree(team: Team, { name, dir }: Agent, common: string): void {
  const pointer = path.join(dir, ".git");
  for (const id of listIfExists(path.join(common, "worktrees"))) {
    // What a deleted folder left behind still holds the branch.
    const entry = path.join(common, "worktrees", id);
    if (readIfExists(path.join(entry, "gitdir"))?.toString().trim() === pointer) fs.rmSync(entry, { recursive: true });
  }
  fs.mkdirSync(dir, { recursive: true });
  const staging = fs.mkdtempSync(path.join(dir, ".aipass-"));
  try {
    const [empty, branch] = [path.join(staging, path.basename(dir)), `${branchPrefix(name)}work`];
    const isNew = !has(team.root, `refs/heads/${branch}`);
    git(team.root, "worktree", "add", "--no-checkout", ...(isNew ? ["-b", branch, empty] : [empty, branch]));
    writeMakingDirs(pointer, `gitdir: ${checkoutOf(empty)?.gitDir}\n`);
  } finally {
    fs.rmSync(staging, { recursive: true });
  }
  git(team.root, "worktree", "repair", dir);
  git(dir, "read-tree", "HEAD");
  // It overwrites nothing, and fails if it would have to.
  git(dir, "checkout-index", "--all", "--index");
}

/**
 * Claude Code opens the whole of .git to a sandbox whose folder points into .git/worktrees, and a denial there can
 * have no exception. So the worktree points to a link, which is all the same to git, and gets only what we open.
 */
function pointByLink(dir: string): void {
  const checkout = checkoutOf(dir);
  if (!checkout || process.platform === "win32") return;
  const link = path.join(linksDir(checkout), path.basename(checkout.gitDir));
  fs.mkdirSync(path.dirname(link), { recursive: true });
  if (!lstatIfExists(link)) fs.symlinkSync(path.relative(path.dirname(link), checkout.gitDir), link);
  const [pointer, text] = [path.join(dir, ".git"), `gitdir: ${link}\n`];
  if (readIfExists(pointer)?.toString() !== text) writeMakingDirs(pointer, text);
}

/** Makes the worktree if it is missing, and mends it after a move. */
export function makeWorktree(team: Team, agent: Agent): void {
  const { dir } = agent;
  if (!isLinked(dir)) addWorktree(team, agent, requireCommit(team.root));
  else if (checkoutOf(dir)?.top !== dir) git(team.root, "worktree", "repair", dir);
  pointByLink(dir);
  exclude(dir);
  const memory = agentFile(dir, "memory");
  if (realPath(path.join(memory, ".git")) === path.join(memory, ".git")) spareFromClean(memory);
  // Here .aipass is also the team's folder in the project, where a merge must not put one agent's identity or notes.
  writeMakingDirs(agentFile(dir, ".gitignore"), "*\n");
}
