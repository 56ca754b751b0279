// The policy as the lists that a sandbox takes, whichever runtime provides that.

import fs from "node:fs";
import path from "node:path";
import { realPath, within } from "../base/files";
import { clientOf, PROVIDER_KEY } from "../team/clients";
import { builtEnv } from "../team/install";
import { agentFile } from "../team/paths";
import { type Agent, isAmongKeys, keyFolders, type Team } from "../team/team";
import { CHECKS_FOLDER, worktreePlace } from "../team/worktrees";
import { gitAccess } from "./git-access";
import { cachesOf, registriesOf } from "./packages";
import { pathsMatching } from "./paths";
import {
  type AgentSetup,
  AUTHORITY,
  allowedNow,
  credentialStores,
  grantsOf,
  isCovered,
  isProtected,
  openedReads,
  projectDenials,
  rootSettings,
  stringsAt,
  workspaceShare,
} from "./policy";

export interface Confinement {
  allowWrite: string[];
  /** These win over `allowWrite`. */
  denyWrite: string[];
  denyRead: string[];
  /** These win over `denyRead`. */
  allowRead: string[];
  domains: string[];
  deniedDomains: string[];
  /** Services on this machine's loopback. */
  ports: number[];
  /** The variables that commands don't get. */
  hiddenEnv: string[];
}

const MODEL_KEYS = [
  ...["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN", "OPENAI_API_KEY", "CODEX_API_KEY"],
  ...["AWS_BEARER_TOKEN_BEDROCK", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"],
];
const OTHER_MODEL_KEY = new RegExp(
  `^(${PROVIDER_KEY}|OPENCODE_(SERVER_)?PASSWORD|CODEX_ACCESS_TOKEN|AZURE_CLIENT_SECRET|(ANTHROPIC_CUSTOM|COPILOT_PROVIDER)_HEADERS)$`,
);

/** Those that its commands don't get. GitHub's token is Copilot's login too. */
export function modelKeysAmong(names: string[], { runtime, reads }: Agent): string[] {
  const isKey = (name: string): boolean =>
    OTHER_MODEL_KEY.test(name) || (runtime === "copilot" && /^(GH|GITHUB)_TOKEN$/.test(name));
  return names.filter((name) => isKey(name) && !reads.includes(name));
}

const LOOPBACK = /^(?:localhost|127\.0\.0\.1):(\d+)$/;

const existing = (paths: string[]): string[] => [...new Set(paths)].filter((it) => fs.existsSync(it));

/** A grant that an agent has replaced with a link must not open what the link leads to. */
export function grantedPaths(team: Team, agent: Agent): string[] {
  const matched = grantsOf(team, agent).flatMap((glob) => pathsMatching({ from: team.root, glob }));
  const all = new Set([...matched, ...workspaceShare(team, agent), ...allowedNow(team, agent)]);
  return [...all].filter((it) => !isProtected(team, it) && realPath(it) === it);
}

/** A missing one gets a placeholder while a command runs, so those of rarer clients count only where one works. */
function authorityIn(team: Team, dir: string): string[] {
  const inside = [...team.agents.values()].filter((it) => within(dir, it.dir)).map(({ runtime }) => runtime);
  const reserved = ["claude", "codex", "pi", ...inside].flatMap((runtime) => clientOf(runtime)?.files ?? []);
  return AUTHORITY.flatMap((name) =>
    reserved.includes(name) ? path.join(dir, name) : existing([path.join(dir, name)]),
  );
}

function othersPaths({ team, agent }: AgentSetup, granted: string[]): string[] {
  const settingsIn = (dir: string): string[] => [path.join(dir, ".aipass"), ...authorityIn(team, dir)];
  const others = [...team.agents.values()].filter(({ dir }) => !within(dir, agent.dir)).map(({ dir }) => dir);
  return [team.root, ...others].flatMap((dir) => {
    if (granted.some((grant) => within(grant, dir))) return settingsIn(dir);
    if (dir === team.root) return [];
    // They are named even where nothing around them is open, since a session can add folders to what is.
    const isPartlyOpen = !within(agent.dir, dir) && granted.some((grant) => within(dir, grant));
    return existing(isPartlyOpen ? settingsIn(dir) : [dir]);
  });
}

/** What holds for whatever runs agents' code as this agent, wherever that may write. */
export function readsAndReach({ team, agent, install }: AgentSetup): Omit<Confinement, "allowWrite" | "denyWrite"> {
  const { env } = install;
  const opened = openedReads(team, agent, env);
  const denied = projectDenials(team, env).read.flatMap(pathsMatching);
  const stores = credentialStores(env);
  const closed = existing([...stores, ...denied]).filter((it) => !isCovered(opened, it));
  const inner = opened.flatMap(pathsMatching).filter((it) => closed.some((dir) => within(dir, it)));
  const { top, settings } = rootSettings(team);
  const hosts = [...registriesOf(top, builtEnv(install, team.config.env, process.env)), ...agent.domains];
  const named = modelKeysAmong(team.config.env, agent);
  return {
    denyRead: [...existing(keyFolders(team)), ...closed.map((it) => realPath(it))],
    // A client may close some of the stores by itself, so those that are opened are named.
    allowRead: existing([...stores.filter((it) => isCovered(opened, it)), ...inner])
      .map((it) => realPath(it))
      .filter((it) => !isAmongKeys(team, it)),
    domains: hosts.filter((host) => !LOOPBACK.test(host)),
    deniedDomains: stringsAt(settings, "sandbox", "network", "deniedDomains"),
    ports: [...new Set([...agent.ports, ...hosts.flatMap((host) => LOOPBACK.exec(host)?.[1] ?? []).map(Number)])],
    hiddenEnv: [...new Set([...MODEL_KEYS, ...named])].filter((name) => !agent.reads.includes(name)),
  };
}

export function confinementOf(setup: AgentSetup): Confinement {
  const { team, agent, install } = setup;
  const git = gitAccess(setup);
  const granted = grantedPaths(team, agent);
  const denied = projectDenials(team, install.env).write.flatMap(pathsMatching);
  const pointers = [agentFile(agent.dir, "team-root"), path.join(team.root, ".changeset/config.json")];
  return {
    ...readsAndReach(setup),
    allowWrite: [agent.dir, ...git.allow, ...granted, ...cachesOf(install.env)],
    denyWrite: [
      ...git.deny,
      ...othersPaths(setup, granted),
      // The backup holds the keys, and the history that `init` would bring back.
      ...existing([
        team.paths.home,
        ...keyFolders(team),
        worktreePlace(team.root, CHECKS_FOLDER).dir,
        ...pointers,
        ...denied,
      ]),
      ...denied.filter((it) => !fs.existsSync(it) && within(agent.dir, it) && fs.existsSync(path.dirname(it))),
      // The guard and the writer run from here, and `shared` may cover node_modules.
      ...(within(install.package, agent.dir) ? [] : [install.package]),
      agentFile(agent.dir, "identity.md"),
      ...authorityIn(team, agent.dir),
    ],
  };
}

/** For a sandbox's proxy, which opens a port only to those who name it. */
export function allowedHosts({ domains, ports }: Pick<Confinement, "domains" | "ports">): string[] {
  return [...domains, ...ports.map((port) => `127.0.0.1:${port}`)];
}
