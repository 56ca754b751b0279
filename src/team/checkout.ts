import path from "node:path";
import { ancestors, lstatIfExists, readIfExists, realPath } from "../base/files";
import { readUntrusted } from "../base/untrusted";

export interface Checkout {
  /** The top of the working tree. */
  top: string;
  gitDir: string;
  /** Holds the config, hooks and objects. Differs from `gitDir` in a linked worktree. */
  commonDir: string;
}

/** An agent can make a .git of its own, where this could be a FIFO that never answers. */
function pointerIn(file: string): string | undefined {
  const stats = lstatIfExists(file);
  return stats?.isFile() && stats.size < 8192 ? readIfExists(file)?.toString().trim() : undefined;
}

/** The git working tree that holds `dir`, found without a git binary. */
export function checkoutOf(dir: string): Checkout | undefined {
  for (const top of ancestors(dir)) {
    const dotGit = path.join(top, ".git");
    const stats = lstatIfExists(dotGit);
    if (!stats) continue;
    const pointer = stats.isFile() ? /^gitdir: (.+)/.exec(pointerIn(dotGit) ?? "")?.[1] : ".git";
    if (!pointer) continue;
    const gitDir = realPath(pointer, top);
    if (!lstatIfExists(path.join(gitDir, "HEAD"))) continue;
    const common = pointerIn(path.join(gitDir, "commondir"));
    return { top, gitDir, commonDir: common ? realPath(common, gitDir) : gitDir };
  }
  return undefined;
}

/** The top of the working tree that holds `dir`; outside a repository, `dir` itself. */
export const topOf = (dir: string): string => checkoutOf(dir)?.top ?? dir;

/** Where git's entry for a linked worktree says that it is. */
export function worktreeOf(gitDir: string): string {
  return path.dirname(realPath(pointerIn(path.join(gitDir, "gitdir")) ?? "", gitDir));
}

/** Whether it is a copy of a linked worktree, and so points to the git folder of the original. */
export function isCopied({ top, gitDir, commonDir }: Checkout): boolean {
  const listed = gitDir === commonDir ? top : worktreeOf(gitDir);
  const there = listed === top ? undefined : checkoutOf(listed);
  return there?.top === listed && there.gitDir === gitDir;
}

/** The place in the main checkout that matches `dir`, if `dir` is in a linked worktree. */
export function inMainCheckout(dir: string): string | undefined {
  const checkout = checkoutOf(dir);
  if (!checkout || checkout.gitDir === checkout.commonDir || path.basename(checkout.commonDir) !== ".git") return;
  if (isCopied(checkout)) return;
  return path.join(path.dirname(checkout.commonDir), path.relative(checkout.top, dir));
}

/** When a file was last written, and when one of its checkout's own files was. */
function timesOf(file: string, name: string): { gitDir: string; written: number; git: number } | undefined {
  const gitDir = checkoutOf(path.dirname(file))?.gitDir;
  const [written, git] = [file, gitDir && path.join(gitDir, name)].map((it) => it && lstatIfExists(it)?.mtimeMs);
  return gitDir && written && git ? { gitDir, written, git } : undefined;
}

/** Whether a file was written under the lock that git still holds. A crash leaves that lock for good. */
export function isBeingCheckedOut(file: string): boolean {
  const lock = timesOf(file, "index.lock");
  return lock !== undefined && lock.git <= lock.written && Math.abs(Date.now() - lock.git) < 60_000;
}

/** Whether git is writing a file, or last wrote it as it went to another branch or commit. */
export function cameByCheckout(file: string): boolean {
  if (isBeingCheckedOut(file)) return true;
  // Git writes HEAD after the files. It also does so for a rebase, or for a new branch on the same commit.
  const head = timesOf(file, "HEAD");
  if (!head || head.git < head.written || head.git > Date.now() + 1000) return false;
  const reflog = readUntrusted(path.join(head.gitDir, "logs"), "HEAD", 2 ** 26)?.toString("latin1") ?? "";
  const isMove = (line: string): boolean =>
    /\t.*\(finish\): /.test(line) || (line.includes("\tcheckout: ") && line.split(" ", 1)[0] !== line.split(" ", 2)[1]);
  const [, seconds] = /> (\d+) \S+\tcheckout: /.exec(reflog.split("\n").findLast(isMove) ?? "") ?? [];
  return Number(seconds) >= Math.floor(head.written / 1000);
}

/** Holds the links by which agents' worktrees reach their own git folders. */
export function linksDir(commonDir: string): string {
  return path.join(commonDir, "aipass");
}

const backupsIn = ({ gitDir }: Checkout): string => path.join(gitDir, "aipass-backup");

/** Holds the backups of all teams in the checkout around `root`. No `git clean` reaches it. */
export function backupsOf(root: string): string | undefined {
  const checkout = checkoutOf(root);
  return checkout && backupsIn(checkout);
}

/** A team's backup is laid out as its root is. */
export function backupRootOf(root: string): string | undefined {
  const checkout = checkoutOf(root);
  if (!checkout || isCopied(checkout)) return undefined;
  return path.join(backupsIn(checkout), path.relative(checkout.top, root));
}

/** The team's own branch. */
export const LANDED = "aipass-landed";

/** Under this, refs hold each commit that was up for review, and the queue's own. */
export const HELD_REFS = "refs/aipass";

/** An agent in a worktree owns every branch that starts so. A sandbox can open a folder of refs, but not one ref. */
export function branchPrefix(agent: string): string {
  // Git allows no part of a ref to end in .lock.
  return `aipass/${agent.replace(/\.lock$/, "_lock")}/`;
}

/** The ignore pattern for exactly this path. */
export function anchoredPattern(top: string, target: string): string {
  return `/${path
    .relative(top, target)
    .replaceAll(path.sep, "/")
    .replace(/[\\*?[]/g, "\\$&")}`;
}
