import fs from "node:fs";
import path from "node:path";
import { listIfExists, lstatIfExists, writeIfAbsent } from "../base/files";
import { branchPrefix, type Checkout, checkoutOf, HELD_REFS, LANDED, linksDir } from "../team/checkout";
import type { Agent } from "../team/team";
import type { AgentSetup } from "./policy";

function branchFolders({ commonDir }: Checkout, agent: string): [refs: string, logs: string] {
  const refs = path.join("refs", "heads", branchPrefix(agent).slice(0, -1));
  return [path.join(commonDir, refs), path.join(commonDir, "logs", refs)];
}

/** The agent's own worktree. With reftable, all refs share a file, and there is no folder to open. */
function ownWorktree({ worktree, dir }: Agent): Checkout | undefined {
  const checkout = worktree ? checkoutOf(dir) : undefined;
  return checkout?.top === dir && !fs.existsSync(path.join(checkout.commonDir, "reftable")) ? checkout : undefined;
}

/** The git folders of the submodules. A submodule's name may hold slashes, and it may have submodules of its own. */
function submodulesOf(dir: string): string[] {
  const below = (folder: string): string[] =>
    listIfExists(folder).flatMap((name) => {
      const child = path.join(folder, name);
      if (!lstatIfExists(child)?.isDirectory()) return [];
      return fs.existsSync(path.join(child, "HEAD")) ? [child, ...submodulesOf(child)] : below(child);
    });
  return below(path.join(dir, "modules"));
}

/** What committing needs, less what sets the programs that git runs, and less what is another worktree's. */
export function gitAccess({ team, agent }: AgentSetup): { allow: string[]; deny: string[] } {
  const checkout = checkoutOf(agent.dir);
  if (!checkout) return { allow: [], deny: [] };
  const { top, gitDir, commonDir } = checkout;
  const own = (it: Checkout, name: string): string[] => [it.gitDir, ...branchFolders(it, name)];
  const theirs = [...team.agents.values()].flatMap((other) => {
    const tree = other.name !== agent.name && ownWorktree(other);
    return tree && tree.commonDir === commonDir ? own(tree, other.name) : [];
  });
  // Each of these could point git at a repository with hooks of the agent's making.
  const pointers = [
    path.join(top, ".git"),
    ...["commondir", "gitdir", "config.worktree"].map((it) => path.join(gitDir, it)),
  ];
  const entries = listIfExists(path.join(commonDir, "worktrees")).map((id) => path.join(commonDir, "worktrees", id));
  const others = entries.filter((it) => it !== gitDir);
  return {
    allow: ownWorktree(agent)
      ? [...["objects", "lfs"].map((it) => path.join(commonDir, it)), ...own(checkout, agent.name)]
      : [commonDir],
    deny: [
      ...[commonDir, ...submodulesOf(gitDir)].flatMap((dir) => ["hooks", "config"].map((name) => path.join(dir, name))),
      ...[
        linksDir(commonDir),
        ...[HELD_REFS, `refs/heads/${LANDED}`].map((it) => path.join(commonDir, it)),
        ...new Set([...theirs, ...others]),
        // In a main checkout, Claude Code leaves an empty config.worktree, which must not renew its settings.
        ...pointers.filter((it) => gitDir !== commonDir || (it !== commonDir && lstatIfExists(it)?.size)),
      ].filter((it) => fs.existsSync(it)),
    ],
  };
}

export function prepareWorktree(agent: Agent): void {
  const tree = ownWorktree(agent);
  if (!tree) return;
  // `git gc` removes a folder of refs that it has emptied, and git ignores a name that ends so.
  for (const dir of branchFolders(tree, agent.name)) writeIfAbsent(path.join(dir, "keep.lock"), "");
  fs.mkdirSync(path.join(tree.commonDir, "lfs"), { recursive: true });
  writeIfAbsent(path.join(tree.gitDir, "config.worktree"), "");
}
