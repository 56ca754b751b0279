import fs from "node:fs";
import path from "node:path";
import { fail, messageOf, refuse } from "../base/errors";
import { listIfExists, readIfExists, readJson, unlessMissing, within } from "../base/files";
import { closest, oneLine } from "../base/text";
import { type Change, changesBetween } from "./changes";
import { backupsOf, cameByCheckout } from "./checkout";
import {
  type AgentConfig,
  type Config,
  type ConfigFile,
  checkConfig,
  checkConfigSize,
  type Limits,
  parseStrictJson,
  type RUNTIMES,
} from "./config";
import { normalName, OPERATOR } from "./names";
import { agentFile, machineFile, type TeamPaths, teamPaths } from "./paths";
import { originalOf, otherTeamOf } from "./place";
import { waitingChanges, withoutWaiting } from "./waiting";
import { resolveDir } from "./worktrees";

export interface Agent extends AgentConfig {
  name: string;
  /** Absolute. */
  dir: string;
  runtime: (typeof RUNTIMES)[number];
}

export interface Team {
  /** Absolute, with no link in it. */
  root: string;
  paths: TeamPaths;
  file: ConfigFile;
  config: Config;
  agents: Map<string, Agent>;
  /** The folder in the project's `.git` that holds a backup of its keys and history. */
  backups?: string;
  /** This machine's name, if the team is on several and this one has joined. */
  machine?: string;
  /** Set when team.json is broken, and this is the last good one. */
  problem?: string;
}

export function teamFrom(root: string, file: unknown): Team {
  const config = checkConfig(file);
  const paths = teamPaths(root);
  const { url, home, key } = config.relay ?? {};
  const joined = url && home && key && !originalOf(root);
  const machine = joined ? readIfExists(machineFile(paths))?.toString().trim() : undefined;
  // One remote can't hold two histories.
  if (machine && machine !== home) delete config.audit?.mirror;
  const agents = new Map<string, Agent>();
  const owners = new Map<string, string>();
  for (const [name, settings] of Object.entries(config.agents)) {
    const dir = resolveDir(root, settings.dir ?? `agents/${name}`);
    if (within(dir, root))
      refuse(
        `${name}'s directory can't be the team root or above it. Give it a subfolder, or make the team in the folder above.`,
      );
    if (
      /(^|[\\/])\.(aipass|git)([\\/]|$)/.test(within(root, dir) ? dir.slice(root.length) : path.relative(root, dir))
    ) {
      refuse(`${name}'s directory can't lie in a .aipass or .git folder. Choose another folder.`);
    }
    if (owners.has(dir)) refuse(`${oneLine(dir, 300)} already belongs to ${owners.get(dir)}. Give ${name} another.`);
    owners.set(dir, name);
    agents.set(name, {
      ...settings,
      name,
      dir,
      runtime: settings.runtime ?? (settings.command ? "command" : "claude"),
      // Its own machine, or its own team, runs it and watches its logs.
      ...((machine && (settings.host ?? home) !== machine) || otherTeamOf(root, dir)
        ? { runtime: "none", logs: [], sandbox: false }
        : undefined),
    });
  }
  return { root, paths, file: file as ConfigFile, config, agents, backups: backupsOf(root), machine };
}

/** A checkout can make team.json a link to anything. */
function configBytes({ config }: TeamPaths): Buffer {
  const stats = unlessMissing(() => fs.statSync(config));
  if (!stats) refuse("it is missing. `aipass status` says how to get it back.");
  if (!stats.isFile()) refuse("it is not a plain file.");
  checkConfigSize(stats.size);
  return fs.readFileSync(config);
}

function inConfig<T>({ config }: TeamPaths, work: () => T): T {
  try {
    return work();
  } catch (error) {
    return fail(`Can't use ${config}: ${messageOf(error)}`);
  }
}

/** The team as team.json has it now. */
export function readTeam(root: string): Team {
  const paths = teamPaths(root);
  return inConfig(paths, () => teamFrom(root, parseStrictJson(configBytes(paths))));
}

/** The team as team.json has it now, less what waits for the operator. */
export function teamToTakeUp(root: string, inForce: ConfigFile | undefined): Team {
  const team = readTeam(root);
  if (!changesBetween(inForce, team.file).length) return team;
  const file = inForce && cameByCheckout(team.paths.config) ? inForce : withoutWaiting(inForce, team.file);
  return file === team.file ? team : teamFrom(root, file);
}

/** Of settings that a writer took up. It may have been a later release's. */
export function recordedTeam(root: string, file: unknown): Team {
  try {
    return teamFrom(root, file);
  } catch (error) {
    return fail(`Can't use the team.json that the audit in ${root} records: ${messageOf(error)}`);
  }
}

/** The team as the writer last took it up. */
export function teamInForce(root: string): Team | undefined {
  const file = readJson(teamPaths(root).inForce);
  return file === undefined ? undefined : recordedTeam(root, file);
}

/** The team as the writer has it, or soon will: team.json less what waits for the operator, or the last good one. */
export function loadTeam(root: string): Team {
  const paths = teamPaths(root);
  try {
    const [written, inForce] = [inConfig(paths, () => configBytes(paths)), readIfExists(paths.inForce)];
    if (!inForce?.equals(written)) return teamToTakeUp(root, readJson(paths.inForce));
    // Checking a large team costs milliseconds, which a program that uses the library would pay on every call.
    const source = [root, readIfExists(machineFile(paths)), inForce].join("\0");
    if (loaded?.source !== source) loaded = { source, team: recordedTeam(root, JSON.parse(inForce.toString())) };
    return loaded.team;
  } catch (error) {
    return { ...(teamInForce(root) ?? fail(messageOf(error))), problem: messageOf(error) };
  }
}

let loaded: { source: string; team: Team } | undefined;

/** The edits of team.json that wait for `aipass config accept`. */
export function pendingChanges({ root, paths, problem }: Team): Change[] {
  return problem ? [] : waitingChanges(teamInForce(root)?.file, readTeam(root).file, cameByCheckout(paths.config));
}

/** Everyone with a mailbox. */
export function members(team: Team): string[] {
  return [OPERATOR, ...team.agents.keys()];
}

export function outboxOf(team: Team, member: string): string {
  const agent = team.agents.get(member);
  return agent ? agentFile(agent.dir, "outbox") : path.join(team.paths.home, OPERATOR, "outbox");
}

/** The agent whose directory holds a real path; the deepest, where they nest. */
export function ownerOf(team: Team, target: string): Agent | undefined {
  let owner: Agent | undefined;
  for (const agent of team.agents.values()) {
    if (within(agent.dir, target) && agent.dir.length > (owner?.dir.length ?? 0)) owner = agent;
  }
  return owner;
}

/** The folders from which the team's private keys could be read. */
export function keyFolders({ paths, backups }: Team): string[] {
  return backups ? [paths.keys, backups] : [paths.keys];
}

/** A search that starts above these is a search of the project. One that starts in them is aimed at the keys. */
export function foldersAroundKeys(team: Team): string[] {
  return keyFolders(team).map((dir) => path.dirname(dir));
}

/** In lower case, since some file systems ignore case. */
export function isAmongKeys(team: Team, target: string): boolean {
  return keyFolders(team).some((dir) => within(dir.toLowerCase(), target.toLowerCase()));
}

function noSuchMember(team: Team, name: string): never {
  const guess = closest(name, members(team));
  const help = guess ? `Did you mean @${guess}?` : "`aipass contacts` lists the team.";
  return refuse(`There is no agent @${oneLine(name, 70)} in team ${team.config.name}. ${help}`);
}

export function memberNamed(team: Team, address: string): string {
  const name = normalName(address);
  return name === OPERATOR || team.agents.has(name) ? name : noSuchMember(team, name);
}

/** A removed agent's mail can still be read. */
export function mailboxNamed(team: Team, address: string): string {
  const name = normalName(address);
  return listIfExists(team.paths.mail).includes(name) ? name : memberNamed(team, name);
}

export function agentNamed(team: Team, address: string): Agent {
  const name = memberNamed(team, address);
  return team.agents.get(name) ?? refuse("The operator is the human, not an agent. Name an agent.");
}

/** A path as the team knows it: from the root where it lies inside, with forward slashes. */
export function teamPath(root: string, target: string): string {
  return within(root, target) ? path.relative(root, target).replaceAll(path.sep, "/") || "." : target;
}

export function limitsOf(team: Team, agent: Agent | undefined): Limits {
  return { ...team.config.limits, ...agent?.limits } as Limits;
}
