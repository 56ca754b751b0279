// What an OS sandbox must allow and forbid for an agent, whichever runtime provides it.
import fs from "node:fs";
import path from "node:path";
import { AUTHORITY, covers } from "../guard/policy";
import { checkoutOf } from "../team/checkout";
import { listIfExists, realPath, within } from "../team/files";
import { agentFile } from "../team/paths";
import type { Seat } from "./runtime";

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
  if (!/[*?{]/.test(step)) return expand(path.join(dir, step), rest);
  const names = listIfExists(dir).filter((name) => covers(dir, step, path.join(dir, name)));
  return step === "**" ? [] : names.flatMap((name) => expand(path.join(dir, name), rest));
}

function grantedPaths({ team, agent }: Seat): string[] {
  return [...agent.writes, ...team.config.shared].flatMap((grant) => {
    const { root, dir, base } = path.parse(path.resolve(team.root, grant));
    return expand(root, path.join(dir, base).slice(root.length).split(path.sep));
  });
}

export function confinementOf(seat: Seat): Confinement {
  const { team, agent, install } = seat;
  const checkout = checkoutOf(agent.dir);
  const git = checkout ? [checkout.commonDir] : [];
  // A grant that an agent has replaced with a link must not open what the link leads to.
  const granted = grantedPaths(seat).filter((it) => realPath(it) === it);
  const caches = install.env.HOME ? CACHES.map((cache) => path.join(install.env.HOME ?? "", cache)) : [];
  const others = [...team.agents.values()].filter((other) => other !== agent && !within(other.dir, agent.dir));
  // Named even where they lie outside what is writable, since a session can add folders to that.
  const theirs = others.flatMap(({ dir }) =>
    granted.some((grant) => within(grant, dir) || within(dir, grant))
      ? [".aipass", ...AUTHORITY].map((name) => path.join(dir, name))
      : dir,
  );
  const existing = [team.paths.home, agentFile(agent.dir, "team-root"), ...theirs].filter((it) => fs.existsSync(it));
  return {
    allowWrite: [...git, ...granted, ...caches],
    denyWrite: [
      ...git.flatMap((dir) => [path.join(dir, "hooks"), path.join(dir, "config")]),
      ...existing,
      // The guard and the writer run from here, and `shared` may cover node_modules.
      ...(within(install.package, agent.dir) ? [] : [install.package]),
      agentFile(agent.dir, "identity.md"),
      ...AUTHORITY.map((name) => path.join(agent.dir, name)),
    ],
    denyRead: [team.paths.keys],
  };
}

/** A sandbox can only open what exists, so the folders that adding a dependency needs are made first. */
export function prepareConfinement(seat: Seat): void {
  const home = seat.install.env.HOME;
  const modules = grantedPaths(seat).filter((it) => path.basename(it) === "node_modules");
  const caches = home && fs.existsSync(home) ? CACHES.slice(0, 2).map((cache) => path.join(home, cache)) : [];
  for (const dir of [...modules, ...caches]) fs.mkdirSync(dir, { recursive: true });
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
