import path from "node:path";
import { ancestors, lstatIfExists, readIfExists, realPath } from "./files";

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

/** The place in the main checkout that matches `dir`, if `dir` is in a linked worktree. */
export function inMainCheckout(dir: string): string | undefined {
  const checkout = checkoutOf(dir);
  if (!checkout || checkout.gitDir === checkout.commonDir || path.basename(checkout.commonDir) !== ".git") return;
  return path.join(path.dirname(checkout.commonDir), path.relative(checkout.top, dir));
}

/** Holds the links by which agents' worktrees reach their own git folders. */
export function linksDir({ commonDir }: Checkout): string {
  return path.join(commonDir, "aipass");
}

/** An agent in a worktree owns every branch that starts so. A sandbox can open a folder of refs, but not one ref. */
export function branchPrefix(agent: string): string {
  // Git allows no part of a ref to end in .lock.
  return `aipass/${agent.replace(/\.lock$/, "_lock")}/`;
}
