// A sandbox can open only what exists, so the folders that ordinary work needs are made first.

import fs from "node:fs";
import path from "node:path";
import { quietly } from "../base/errors";
import { lstatIfExists, readIfExists, within, writeMakingDirs } from "../base/files";
import { isLinux } from "../base/platform";
import { lines, shellWord } from "../base/text";
import { valueAt } from "../base/tree";
import { anchoredPattern, checkoutOf, topOf } from "../team/checkout";
import { peekSettings } from "../team/config";
import type { Env } from "../team/find";
import type { Install } from "../team/install";
import type { Agent, Team } from "../team/team";
import { grantedPaths, readsAndReach } from "./confinement";
import { prepareWorktree } from "./git-access";
import { cachesOf, ownNpxFolder } from "./packages";
import { type AgentSetup, AUTHORITY, closedFilesList, homeFolder, outputsFile } from "./policy";
import { PROTECTED, SPARSE_CONFIG } from "./protected-files";

/** What a package's build or tests write. */
const OUTPUTS = "dist build out lib coverage node_modules .next .turbo tsconfig.tsbuildinfo".split(" ");

function runGit({ install }: AgentSetup, dir: string, args: string[], input?: string): string {
  const { spawnSync } = require("node:child_process") as typeof import("node:child_process");
  const options = { cwd: dir, env: install.env, input, encoding: "utf8", maxBuffer: 1 << 26 } as const;
  return (
    spawnSync("git", ["-c", "core.fsmonitor=false", "-c", "core.hooksPath=/dev/null", ...args], options).stdout ?? ""
  );
}

/** In a workspace, the root's tests build every package, and each change comes with a changeset. */
function findOutputs(setup: AgentSetup): string[] {
  const { root, config } = setup.team;
  const changesets = fs.existsSync(path.join(root, ".changeset/config.json")) ? [".changeset"] : [];
  if (!config.shared.includes("node_modules")) return changesets.map((it) => path.join(root, it));
  const manifests = runGit(setup, root, ["ls-files", "-z", "--", ":(glob)**/package.json"]).split("\0").filter(Boolean);
  const candidates = manifests.flatMap((manifest) => {
    const builds = valueAt(peekSettings(path.join(root, manifest)), ["scripts", "build"]);
    return OUTPUTS.flatMap((name) => {
      const file = path.posix.join(path.posix.dirname(manifest), name);
      const stats = lstatIfExists(path.join(root, file));
      if (stats) return stats.isSymbolicLink() ? [] : file;
      return name === "dist" && builds ? `${file}/` : [];
    });
  });
  const ignored = runGit(setup, root, ["check-ignore", "-z", "--stdin"], candidates.join("\0")).split("\0");
  return [...changesets, ...ignored.filter(Boolean)].map((it) => path.resolve(root, it));
}

function excludesOf(setup: AgentSetup, dir: string): string {
  const top = topOf(dir);
  const named = runGit(setup, dir, ["config", "--path", "core.excludesFile"]).trim();
  const config = process.env.XDG_CONFIG_HOME ?? path.join(homeFolder(setup.install.env), ".config");
  const users = readIfExists(named || path.join(config, "git", "ignore"))?.toString() ?? "";
  const own = PROTECTED.map((name) => anchoredPattern(top, path.join(dir, name)));
  return [users, ...own, ...AUTHORITY, ""].join("\n");
}

function gitSetting(key: string, value: string): string {
  const n = "$((GIT_CONFIG_COUNT + 0))";
  return `export "GIT_CONFIG_KEY_${n}="${shellWord(key)} "GIT_CONFIG_VALUE_${n}="${shellWord(value)} GIT_CONFIG_COUNT=$((GIT_CONFIG_COUNT + 1))`;
}

/** On Linux a sandbox has a loopback of its own, so each port is carried to the host's through the sandbox's proxy. */
function forwarding(port: number): string {
  const listens = `grep -q ':${port.toString(16).toUpperCase().padStart(4, "0")} 00000000:0000 0A' /proc/net/tcp`;
  return `${listens} || (
  proxy=\${HTTP_PROXY#*//}; proxy=\${proxy%/}; auth=
  case $proxy in *@*) auth=$(printf %s "\${proxy%@*}" | sed 's/%2B/+/g; s,%2F,/,g; s/%3D/=/g'); auth=",proxyauth='$auth'";; esac
  socat TCP-LISTEN:${port},bind=127.0.0.1,fork,reuseaddr "PROXY:127.0.0.1:127.0.0.1:${port},proxyport=\${proxy##*:}$auth" </dev/null >/dev/null 2>&1 &
  for _ in 1 2 3 4 5 6 7 8 9 10; do ${listens} && break; sleep 0.02; done
) || :`;
}

/** Shell lines that run inside the sandbox, before each command. */
export function preamble(env: Env, ports: number[], gitSettings: Record<string, string> = {}): string {
  return lines(
    "export AIPASS_CONFINED=1",
    Object.entries(gitSettings).map(([key, value]) => gitSetting(key, value)),
    // The operator's signing key is closed to agents.
    ["commit.gpgSign", "tag.gpgSign"].map((key) => gitSetting(key, "false")),
    // A sandbox's default would have a registry on a private network reached directly, which can't work.
    "export NO_PROXY=localhost,127.0.0.1,::1 no_proxy=localhost,127.0.0.1,::1",
    ownNpxFolder(env),
    isLinux && ports.map(forwarding),
  );
}

export const preambleFile = (team: Team, agent: Agent): string =>
  path.join(team.paths.run, "sandbox", `${agent.name}.sh`);

/** Without a dot or a capital, a missing path is taken for a folder. */
const isFolderName = (file: string): boolean => /^[^.A-Z]+$/.test(path.basename(file));

export function makeCaches({ env }: Install): void {
  for (const dir of fs.existsSync(env.HOME ?? "") ? cachesOf(env) : [])
    quietly(() => fs.mkdirSync(dir, { recursive: true }));
}

/**
 * In the sandbox a closed file seems to be gone, and `git add -A` would commit its removal. In a shared index, marking
 * it would hide the operator's edits too, so there the guard refuses to stage it.
 */
function keepClosedFiles(setup: AgentSetup, denyRead: string[]): void {
  const { team, agent } = setup;
  const { dir } = agent;
  const closed = denyRead.filter((it) => within(dir, it));
  const tracked = closed.length ? runGit(setup, dir, ["--literal-pathspecs", "ls-files", "-z", "--", ...closed]) : "";
  const files = tracked.split("\0").flatMap((name) => (name ? path.join(dir, name) : []));
  writeMakingDirs(closedFilesList(team, agent), JSON.stringify(agent.worktree ? [] : files));
  if (tracked && agent.worktree) runGit(setup, dir, ["update-index", "--assume-unchanged", "-z", "--stdin"], tracked);
}

export function prepareConfinement(setup: AgentSetup): void {
  const { team, agent, install } = setup;
  if (!agent.worktree) writeMakingDirs(outputsFile(team), JSON.stringify(findOutputs(setup)));
  const missing = grantedPaths(team, agent).filter((it) => !lstatIfExists(it) && isFolderName(it));
  for (const dir of missing) quietly(() => fs.mkdirSync(dir, { recursive: true }));
  makeCaches(install);
  prepareWorktree(agent);
  const { ports, denyRead } = readsAndReach(setup);
  keepClosedFiles(setup, denyRead);
  const excludes = preambleFile(team, agent).replace(/sh$/, "excludes");
  writeMakingDirs(excludes, excludesOf(setup, agent.dir));
  const settings: Record<string, string> = { "core.excludesFile": excludes };
  const gitDir = agent.worktree && checkoutOf(agent.dir)?.gitDir;
  if (gitDir) {
    const sparse = path.join(path.dirname(excludes), "sparse.gitconfig");
    writeMakingDirs(sparse, SPARSE_CONFIG);
    settings[`includeIf.gitdir:${gitDir.replace(/[\\*?[]/g, "\\$&")}.path`] = sparse;
  }
  writeMakingDirs(preambleFile(team, agent), `${preamble(setup.install.env, ports, settings)}\n`);
}
