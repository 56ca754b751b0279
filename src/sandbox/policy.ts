// What an agent may read and write besides its own directory. The guard asks of one path at a time, and
// `confinement.ts` turns the same rules into the lists that a sandbox takes.

import path from "node:path";
import { lstatIfExists, readJson, realPath, within } from "../base/files";
import { covers } from "../base/globs";
import { valueAt } from "../base/tree";
import { topOf } from "../team/checkout";
import { CLIENTS, FOLDERS } from "../team/clients";
import { peekSettings } from "../team/config";
import type { Env } from "../team/find";
import { liveGrants } from "../team/grants";
import type { Install } from "../team/install";
import { type Agent, ownerOf, type Team } from "../team/team";

/** An agent, and the install whose hooks it runs. */
export interface AgentSetup {
  team: Team;
  agent: Agent;
  install: Install;
}

/** At the top of an agent's directory, these set what it may do. */
export const AUTHORITY: string[] = Object.values(CLIENTS).flatMap(({ files }) => files);

/** Whether a path from the top of a directory leads into one of them. Some file systems ignore case. */
export function isAuthority(steps: string[]): boolean {
  const lower = `${steps.join("/").toLowerCase()}/`;
  return AUTHORITY.some((name) => lower.startsWith(`${name.toLowerCase()}/`));
}

/** `.npmrc` and its like stay open, since installing a package needs them. */
const CREDENTIALS = [
  ...".ssh .gnupg .aws .azure .kube .netrc .git-credentials .password-store .pgpass .pypirc .docker/config.json .terraform.d/credentials.tfrc.json .vault-token"
    .split(" ")
    .map((name) => `$HOME/${name}`),
  ...["gh", "glab-cli", "gcloud", "git/credentials", "op"].map((name) => `$XDG_CONFIG_HOME/${name}`),
  ...["$CARGO_HOME/credentials", "$CARGO_HOME/credentials.toml", "$XDG_DATA_HOME/keyrings"],
  ...["$AWS_SHARED_CREDENTIALS_FILE", "$AWS_WEB_IDENTITY_TOKEN_FILE", "$GOOGLE_APPLICATION_CREDENTIALS"],
  ...["$CLOUDSDK_CONFIG", "$AZURE_CONFIG_DIR", "$GH_CONFIG_DIR", "$CLAUDE_CODE_CLIENT_KEY", "$OPENCODE_CONFIG"],
  ...Object.values(CLIENTS).flatMap(({ logins }) => logins),
];

export function homeFolder(env: Env): string {
  // node:os takes a while to load, and HOME is nearly always set.
  return env.HOME ?? (require("node:os") as typeof import("node:os")).homedir();
}

export function setsGit(target: string): boolean {
  return /(^|[\\/])\.git([\\/](modules[\\/].+[\\/]|worktrees[\\/][^\\/]+[\\/])?(hooks([\\/].*)?|config(\.worktree)?|commondir))?$/i.test(
    target,
  );
}

/** A path or a glob. A relative one counts from `from`. */
export interface Pattern {
  from: string;
  glob: string;
}

export function patternOf(typed: string, from: string, env: Env): Pattern {
  return /^~(\/|$)/.test(typed)
    ? { from: realPath(homeFolder(env)), glob: typed.slice(2) || "." }
    : { from, glob: typed };
}

export const isCovered = (patterns: Pattern[], target: string): boolean =>
  patterns.some(({ from, glob }) => covers(from, glob, target));

/** A worktree has its own lockfile and `node_modules`, and the main checkout's would go round the review. */
export function grantsOf(team: Team, agent: Agent): string[] {
  const top = agent.worktree ? topOf(team.root) : undefined;
  const shared = team.config.shared.filter((grant) => !top || !within(top, path.resolve(team.root, grant)));
  return [...agent.writes, ...shared];
}

/** Lists what a workspace's builds write, as `prepareConfinement` last found it. */
export const outputsFile = ({ paths }: Team): string => path.join(paths.run, "sandbox", "outputs.json");

/** Lists the tracked files of a shared checkout that are closed to an agent, as `prepareConfinement` last found them. */
export const closedFilesList = ({ paths }: Team, agent: Agent): string =>
  path.join(paths.run, "sandbox", `${agent.name}.closed`);

export function workspaceShare(team: Team, agent: Agent): string[] {
  return agent.worktree ? [] : (readJson<string[]>(outputsFile(team)) ?? []);
}

/** In lower case, since some file systems ignore case. */
export function lowerSteps(from: string, target: string): string[] {
  return path.relative(from, target).toLowerCase().split(path.sep);
}

/** No grant covers a .aipass, what git runs, or the files that the runtimes take their orders from. */
export function isProtected(team: Team, target: string): boolean {
  const steps = lowerSteps(ownerOf(team, target)?.dir ?? team.root, target);
  return (
    isAuthority(steps) || steps.includes(".aipass") || setsGit(target) || steps.join("/") === ".changeset/config.json"
  );
}

/** `allowed` are the paths that the operator has opened for a while. */
export function isGranted(team: Team, agent: Agent, allowed: string[], target: string): boolean {
  const holds = (dirs: string[]): boolean => dirs.some((dir) => within(dir, target));
  const isOpen =
    holds(allowed) ||
    grantsOf(team, agent).some((grant) => covers(team.root, grant, target)) ||
    holds(workspaceShare(team, agent));
  return isOpen && !isProtected(team, target);
}

export function allowedNow(team: Team, agent: Agent): string[] {
  return liveGrants(team.paths).flatMap((it) => (it.agent === agent.name ? path.resolve(team.root, it.path) : []));
}

/** For a path that starts with `$NAME`: where it usually is, and where that variable moves it. */
export function placesOf(store: string, env: Env, home = realPath(homeFolder(env))): string[] {
  const [name = "", ...rest] = store.slice(1).split("/");
  const [usual, moved] = name === "HOME" ? ["."] : [FOLDERS[name], env[name]];
  const folders = [usual && path.join(home, usual), moved && path.isAbsolute(moved) && realPath(moved)];
  return folders.flatMap((dir) => (dir ? path.join(dir, ...rest) : []));
}

export function credentialStores(env: Env): string[] {
  const home = realPath(homeFolder(env));
  return [...new Set(CREDENTIALS.flatMap((store) => placesOf(store, env, home)))];
}

export function openedReads(team: Team, agent: Agent, env: Env): Pattern[] {
  return agent.reads.map((typed) => patternOf(typed, team.root, env));
}

/** Whether it is a credential, or the project's settings close it. The team's keys are apart: nothing opens those. */
export function isClosedToReading(team: Team, agent: Agent, env: Env, target: string): boolean {
  const isClosed =
    /^\/proc\/.+\/environ$/.test(target) ||
    credentialStores(env).some((store) => within(store, target) || within(linkedTo(store), target)) ||
    isCovered(projectDenials(team, env).read, target);
  return isClosed && !isCovered(openedReads(team, agent, env), target);
}

const linkedTo = (file: string): string => (lstatIfExists(file)?.isSymbolicLink() ? realPath(file) : file);

/** The settings at the top of the repository, which Claude Code skips when it starts in a subfolder. */
export function rootSettings(team: Team): { top: string; settings: unknown[] } {
  const top = topOf(team.root);
  const read = (name: string): unknown => peekSettings(path.join(top, ".claude", name));
  return { top, settings: ["settings.json", "settings.local.json"].map(read) };
}

export function stringsAt(settings: unknown[], ...key: string[]): string[] {
  return settings.flatMap((it) => valueAt(it, key)).filter((it) => typeof it === "string");
}

/** What those settings deny. It holds for every runtime, and for the same paths in every worktree. */
export function projectDenials(team: Team, env: Env): { read: Pattern[]; write: Pattern[] } {
  const { top, settings } = rootSettings(team);
  const of = (list: string, tool: string): Pattern[] => {
    const rules = stringsAt(settings, "permissions", "deny").flatMap((rule) => {
      const pattern = rule.startsWith(`${tool}(`) && rule.slice(tool.length + 1, -1);
      // As in .gitignore, a pattern with no slash matches at any depth. `//` starts an absolute path.
      return pattern ? (/\/./.test(pattern) ? pattern.replace(/^\//, "") : `**/${pattern}`) : [];
    });
    const paths = stringsAt(settings, "sandbox", "filesystem", list).map((it) => it.replace(/^\/\//, "/"));
    const tops = [top, ...[...team.agents.values()].flatMap(({ worktree, dir }) => (worktree ? dir : []))];
    return [...rules, ...paths].flatMap((typed) => tops.map((from) => patternOf(typed, from, env)));
  };
  return { read: of("denyRead", "Read"), write: of("denyWrite", "Edit") };
}

/** Whether a session with this environment is meant to be in the sandbox. A run's trust says, or else the setting. */
export function isConfined(agent: Agent, { AIPASS_TRUST }: Env): boolean {
  return AIPASS_TRUST ? AIPASS_TRUST === "sandbox" : agent.sandbox;
}

/** Output in which the sandbox may have stopped something. */
export const MAY_BE_STOPPED =
  /EROFS|read-only file system|not permitted|permission denied|no such file|ENOENT|EACCES|network-outbound|was blocked|resolve host|ENOTFOUND|EAI_AGAIN|ECONNREFUSED|connection refused|failed to connect/i;
