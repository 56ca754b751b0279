// What an OS sandbox must allow and forbid for an agent, whichever runtime provides it.

import fs from "node:fs";
import path from "node:path";
import { listIfExists, realPath, within, writeIfAbsent } from "../base/files";
import { isGlob, matches, stepsOf } from "../base/globs";
import { AUTHORITY } from "../guard/policy";
import { backupsOf, branchPrefix, type Checkout, checkoutOf, linksDir } from "../team/checkout";
import { agentFile } from "../team/paths";
import type { Agent } from "../team/team";
import type { AgentSetup } from "./runtime";

export interface Confinement {
  /** Besides the agent's own directory. */
  allowWrite: string[];
  denyWrite: string[];
  denyRead: string[];
}

/** Package managers' downloads, from the home folder. */
const CACHES = [
  ".npm/_cacache",
  ".npm/_logs",
  ".cache/pnpm",
  ".local/share/pnpm/store",
  ".cache/yarn",
  ".bun/install/cache",
  ".cache/pip",
  ".cache/uv",
  ".cache/go-build",
  ".cargo/registry",
];

/** A sandbox takes paths, not globs: these are the matches that exist now. `**` stands for its whole folder. */
function expand(dir: string, [step, ...rest]: string[]): string[] {
  if (step === undefined || (step === "**" && !rest.length)) return [dir];
  if (!isGlob(step)) return expand(path.join(dir, step), rest);
  const names = listIfExists(dir).filter((name) => matches(step, name));
  return step === "**" ? [] : names.flatMap((name) => expand(path.join(dir, name), rest));
}

function grantedPaths({ team, agent }: AgentSetup): string[] {
  return [...agent.writes, ...team.config.shared].flatMap((grant) => {
    const start = path.isAbsolute(grant) ? path.parse(grant).root : team.root;
    return stepsOf(grant).flatMap((steps) => expand(start, steps));
  });
}

function branchFolders({ commonDir }: Checkout, agent: string): [refs: string, logs: string] {
  const refs = path.join("refs", "heads", branchPrefix(agent).slice(0, -1));
  return [path.join(commonDir, refs), path.join(commonDir, "logs", refs)];
}

/** The agent's own worktree. With reftable, all refs share a file, and there is no folder to open. */
function ownWorktree({ worktree, dir }: Agent): Checkout | undefined {
  const checkout = worktree ? checkoutOf(dir) : undefined;
  return checkout?.top === dir && !fs.existsSync(path.join(checkout.commonDir, "reftable")) ? checkout : undefined;
}

/** What committing needs, less what sets the programs that git runs, and less what is another worktree's. */
function gitAccess({ team, agent }: AgentSetup): { allow: string[]; deny: string[] } {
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
  return {
    allow: ownWorktree(agent) ? [path.join(commonDir, "objects"), ...own(checkout, agent.name)] : [commonDir],
    deny: [
      ...["hooks", "config"].map((name) => path.join(commonDir, name)),
      ...[linksDir(commonDir), ...theirs, ...(gitDir === commonDir ? [] : pointers)].filter((it) => fs.existsSync(it)),
    ],
  };
}

export function confinementOf(setup: AgentSetup): Confinement {
  const { team, agent, install } = setup;
  const git = gitAccess(setup);
  // A grant that an agent has replaced with a link must not open what the link leads to.
  const granted = grantedPaths(setup).filter((it) => realPath(it) === it);
  const caches = install.env.HOME ? CACHES.map((cache) => path.join(install.env.HOME ?? "", cache)) : [];
  const others = [...team.agents.values()].filter((other) => other !== agent && !within(other.dir, agent.dir));
  // Named even where they lie outside what is writable, since a session can add folders to that.
  const theirs = others.flatMap(({ dir }) =>
    granted.some((grant) => within(grant, dir) || within(dir, grant))
      ? [".aipass", ...AUTHORITY].map((name) => path.join(dir, name))
      : dir,
  );
  const existing = [team.paths.home, agentFile(agent.dir, "team-root"), ...theirs].filter((it) => fs.existsSync(it));
  // It holds the keys, and the history that `init` would bring back.
  const backups = [backupsOf(team.root) ?? []].flat().filter((it) => fs.existsSync(it));
  return {
    allowWrite: [...git.allow, ...granted, ...caches],
    denyWrite: [
      ...git.deny,
      ...existing,
      ...backups,
      // The guard and the writer run from here, and `shared` may cover node_modules.
      ...(within(install.package, agent.dir) ? [] : [install.package]),
      agentFile(agent.dir, "identity.md"),
      ...AUTHORITY.map((name) => path.join(agent.dir, name)),
    ],
    denyRead: [team.paths.keys, ...backups],
  };
}

/** A sandbox can only open what exists, so the folders that adding a dependency needs are made first. */
export function prepareConfinement(setup: AgentSetup): void {
  const home = setup.install.env.HOME;
  const modules = grantedPaths(setup).filter((it) => path.basename(it) === "node_modules");
  const caches = home && fs.existsSync(home) ? CACHES.slice(0, 2).map((cache) => path.join(home, cache)) : [];
  for (const dir of [...modules, ...caches]) fs.mkdirSync(dir, { recursive: true });
  prepareWorktree(setup.agent);
}

export function prepareWorktree(agent: Agent): void {
  const tree = ownWorktree(agent);
  if (!tree) return;
  // `git gc` removes a folder of refs that it has emptied, and git ignores a name that ends so.
  for (const dir of branchFolders(tree, agent.name)) writeIfAbsent(path.join(dir, "keep.lock"), "");
  writeIfAbsent(path.join(tree.gitDir, "config.worktree"), "");
}

/** Why this machine has no OS sandbox, if it hasn't. */
export function sandboxObstacle(env: Record<string, string>): string | undefined {
  if (process.platform === "darwin") return undefined;
  if (process.platform !== "linux") return "this system has no sandbox";
  const { spawnSync } = require("node:child_process") as typeof import("node:child_process");
  if (spawnSync("socat", ["-V"], { env }).error) return "socat is not installed";
  const bwrap = spawnSync("bwrap", ["--ro-bind", "/", "/", "--unshare-all", "true"], { env, timeout: 10_000 });
  if (bwrap.error) return "bubblewrap is not installed";
  return bwrap.status === 0 ? undefined : `bubblewrap can't run (${String(bwrap.stderr).trim()})`;
}
