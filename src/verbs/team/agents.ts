import fs from "node:fs";
import path from "node:path";
import { quietly, refuse } from "../../base/errors";
import {
  lstatIfExists,
  readIfExists,
  realPath,
  removeFile,
  within,
  writeAtomic,
  writeIfAbsent,
} from "../../base/files";
import { sleep } from "../../base/process";
import { oneLine } from "../../base/text";
import type { Caller } from "../../client/caller";
import { ping } from "../../client/link";
import { waitingIn } from "../../client/lookup";
import { runtimeOf } from "../../runtimes";
import { checkWirable, hookState, installHooks, removeHooks } from "../../runtimes/wiring";
import { prepareWorktree } from "../../sandbox/git-access";
import { homeFolder } from "../../sandbox/policy";
import { prepareConfinement } from "../../sandbox/prepare";
import type { Change } from "../../team/changes";
import type { AgentSettings } from "../../team/config";
import { requireSetUp } from "../../team/install";
import { makeOutbox, removeOutbox } from "../../team/layout";
import { elsewhere } from "../../team/machines";
import { NAME, NAME_RULE, normalName } from "../../team/names";
import { agentFile, teamPaths } from "../../team/paths";
import { otherTeamOf } from "../../team/place";
import { type Agent, agentNamed, outboxOf, ownerOf, readTeam, type Team, teamInForce, teamPath } from "../../team/team";
import { worktreePlace } from "../../team/worktrees";
import { carryOver } from "./moving";
import { checkRole, findRole, identityFor, keepRole, namedRole, type Role, seedRoles, settingsOf } from "./roles";
import { editTeam, getSetting, settingKey } from "./settings";
import { checkWorktree, makeWorktree } from "./worktree";

function pointedRoot(dir: string): string | undefined {
  return readIfExists(agentFile(dir, "team-root"))?.toString().trim();
}

/** A worktree that was copied with the project points to the original, which has no claim on it. */
function otherOwner({ root }: Team, dir: string): string | undefined {
  const other = pointedRoot(dir);
  const claims = other && other !== root && fs.existsSync(teamPaths(other).local) && teamInForce(other);
  return claims && (!within(root, dir) || ownerOf(claims, dir)?.dir === dir) ? other : undefined;
}

function checkFolderUsable(team: Team, agent: Agent): void {
  if (elsewhere(team, agent.name)) return;
  const { dir } = agent;
  if (realPath(agentFile(dir, "outbox")) !== agentFile(dir, "outbox")) {
    refuse(
      `The path ${agentFile(dir, "outbox")} goes through a link, which the writer never follows. Remove the link.`,
    );
  }
  if (lstatIfExists(dir)?.isDirectory() === false) refuse(`${dir} is a file. Give ${agent.name} a folder.`);
  const other = fs.existsSync(teamPaths(dir).local) ? dir : otherOwner(team, dir);
  if (other)
    refuse(
      `${dir} belongs to the team in ${other}. Give it another folder: aipass agent set ${agent.name} --dir FOLDER`,
    );
  if (agent.worktree) checkWorktree(team, agent);
  checkWirable({ team, agent, install: requireSetUp(team.paths) });
}

export interface FolderOptions {
  /** The agent as it was, if its settings are being changed. */
  before?: Agent;
  /** For a missing identity.md, in place of its role's. */
  identity?: Buffer;
  /** Write nothing that the project could commit. */
  ignoredOnly?: boolean;
}

/** Makes what an agent's directory lacks, hooks included. It never overwrites a file, but keeps `team-root` true. */
export function setUpFolder(team: Team, agent: Agent, { before, identity, ignoredOnly }: FolderOptions): void {
  if (elsewhere(team, agent.name)) return void removeHooks(team, agent.name);
  checkFolderUsable(team, agent);
  const { dir } = agent;
  const setup = { team, agent, install: requireSetUp(team.paths) };
  if (agent.worktree) {
    makeWorktree(team, agent);
    prepareWorktree(agent);
    // The project may track a file where the hooks go.
    checkWirable(setup);
  }
  makeOutbox(dir);
  fs.mkdirSync(agentFile(dir, "memory"), { recursive: true });
  const role = agent.roleName && namedRole(team, agent.roleName);
  if (role && !ignoredOnly) keepRole(team, role);
  if (before && before.dir !== dir) carryOver(team, before, agent);
  if (agent.worktree || !ignoredOnly)
    writeIfAbsent(agentFile(dir, "identity.md"), identity ?? identityFor(team, agent));
  // A worktree has a copy of team.json, which must not pass for the team.
  if (agent.worktree || !within(team.root, dir)) writeAtomic(agentFile(dir, "team-root"), `${team.root}\n`);
  else if (pointedRoot(dir)) removeFile(agentFile(dir, "team-root"));
  if (agent.sandbox && runtimeOf(agent)) prepareConfinement(setup);
  installHooks(setup);
}

/** Takes out what ties a directory to the team. The identity and memory are the user's, and stay. */
export function release(team: Team, { name, dir }: Agent): void {
  removeHooks(team, name);
  if (pointedRoot(dir) === team.root) removeFile(agentFile(dir, "team-root"));
  if (!otherTeamOf(team.root, dir)) removeOutbox(dir);
}

/** Edits team.json, and keeps the agents' directories in step with it. `bring` runs once all is known to be valid. */
function editAgents(operator: Caller, plan: (team: Team) => Change[], bring?: (team: Team) => void): Promise<Team> {
  return editTeam(operator, plan, (after, before) => {
    const agents = [...after.agents.values()];
    const changed = agents.filter((agent) => JSON.stringify(agent) !== JSON.stringify(before.agents.get(agent.name)));
    const gone = [...before.agents.values()].filter(({ name, dir }) => after.agents.get(name)?.dir !== dir);
    for (const agent of changed) {
      checkFolderUsable(after, agent);
      if (before.agents.get(agent.name)?.dir !== agent.dir && waitingIn(after, agent.name).length) {
        refuse(`${outboxOf(after, agent.name)} holds mail that ${agent.name} didn't write. Move it away first.`);
      }
    }
    for (const agent of agents) if (after.file.agents?.[agent.name]?.sandbox) checkFolderUsable(after, agent);
    bring?.(after);
    for (const agent of gone) release(before, agent);
    for (const agent of changed) setUpFolder(after, agent, { before: before.agents.get(agent.name) });
    // What a sandbox allows depends on the other agents and on `shared`. Each session's start renews it too.
    for (const agent of agents.filter((it) => !changed.includes(it) && it.runtime === "claude" && it.sandbox)) {
      const setup = { team: after, agent, install: requireSetUp(after.paths) };
      if (hookState(setup) === "installed") quietly(() => installHooks(setup));
    }
  });
}

/** Paths are given from where the command is run, and stored from the team root. */
function stored({ team, cwd, env }: Caller, settings: AgentSettings): AgentSettings {
  const from = (typed: string): string => teamPath(team.root, realPath(typed, cwd));
  const { dir, writes, command } = settings;
  if (command && (settings.runtime ?? "command") !== "command") refuse("Give --command or --runtime, not both.");
  const runtime = command ? "command" : settings.runtime;
  // With `~`, team.json means the same on another machine.
  const home = homeFolder(env);
  const read = (typed: string): string => {
    if (/^(~\/|[A-Z][A-Z\d_]+$)/.test(typed)) return typed;
    const file = path.resolve(cwd, typed);
    return within(home, file) && !within(team.root, file) ? `~/${path.relative(home, file)}` : from(typed);
  };
  const reads = settings.reads?.filter(Boolean).map(read);
  return withoutUnset({
    ...settings,
    reads,
    dir: dir && from(dir),
    writes: writes?.filter(Boolean).map(from),
    runtime,
  });
}

function checkCommand(settings: AgentSettings | undefined): void {
  if (settings?.runtime === "command" && !settings.command) refuse("That runtime needs --command 'SHELL LINE'.");
}

/** All of them or none. Here `role` is only ever text. */
export async function addAgents(
  operator: Caller,
  wanted: Record<string, AgentSettings>,
  bring?: (team: Team) => void,
): Promise<Agent[]> {
  const added = Object.entries(wanted).map(([address, settings]) => {
    const name = normalName(address);
    if (!NAME.test(name)) refuse(`"${oneLine(address, 70)}" can't be a name. Use ${NAME_RULE}.`);
    const { root } = operator.team;
    const usual = path.join(root, "agents", name);
    const value = stored(operator, { dir: usual, ...withoutUnset(settings) });
    // An agent that is added again takes up its old folder.
    if (settings.worktree && !settings.dir && !lstatIfExists(path.join(usual, ".aipass")))
      value.dir = worktreePlace(root, name).setting;
    checkCommand(value);
    return { name, value };
  });
  const team = await editAgents(
    operator,
    ({ agents }) =>
      added.map(({ name, value }) => {
        if (agents.has(name)) refuse(`There is already an agent ${name}. Change it with \`aipass agent set ${name}\`.`);
        return { key: ["agents", name], value };
      }),
    bring,
  );
  return added.map(({ name }) => agentNamed(team, name));
}

/** Where `role` names a role, the settings that come with that. */
function withRole(operator: Caller, given: AgentSettings): { settings: AgentSettings; roles: Role[] } {
  const found = findRole(operator, given.role ?? "");
  const role =
    found ?? (given.roleName && NAME.test(given.roleName) ? namedRole(operator.team, given.roleName) : undefined);
  if (!role) return { settings: given, roles: [] };
  checkRole(operator.team, role);
  return {
    settings: { ...settingsOf(role), ...withoutUnset({ ...given, role: found ? undefined : given.role }) },
    roles: [role],
  };
}

export async function addAgent(operator: Caller, address: string, given: AgentSettings): Promise<Agent> {
  const { settings, roles } = withRole(operator, given);
  const [agent] = await addAgents(operator, { [address]: settings }, (team) => {
    for (const role of roles) keepRole(team, role);
  });
  await seedRoles(operator, roles);
  return agent as Agent;
}

function withoutUnset(settings: AgentSettings): AgentSettings {
  return Object.fromEntries(Object.entries(settings).filter(([, value]) => value !== undefined));
}

/** Mail left in an outbox would be stranded, or go out later under the name of the folder's next owner. */
export async function drain(operator: Caller, { name, dir }: Agent): Promise<void> {
  await ping(operator);
  if (otherTeamOf(operator.team.root, dir)) return;
  const until = performance.now() + 8000;
  while (waitingIn(operator.team, name).length) {
    if (performance.now() > until)
      refuse(`Mail still waits in ${outboxOf(operator.team, name)}. See \`aipass status\`.`);
    await sleep(50);
  }
}

export async function setAgent(operator: Caller, address: string, given: AgentSettings): Promise<Agent> {
  const agent = agentNamed(operator.team, address);
  const { settings, roles } = withRole(operator, given);
  const value = stored(operator, settings);
  if (!Object.keys(value).length) refuse("Nothing to change. Give a setting, such as --role.");
  checkCommand({ command: agent.command, ...value });
  if (value.dir || value.host) await drain(operator, agent);
  const changes = Object.entries(value).map(([key, it]): Change => ({ key: ["agents", agent.name, key], value: it }));
  if (value.runtime && value.runtime !== "command") changes.push({ key: ["agents", agent.name, "command"] });
  const bring = (team: Team): void => {
    const identity = agentFile(agent.dir, "identity.md");
    for (const role of roles) keepRole(team, role);
    // One that nobody has edited gives way to the new role's.
    if (roles.length && !value.dir && readIfExists(identity)?.toString() === identityFor(team, agent))
      writeAtomic(identity, identityFor(team, agentNamed(team, agent.name)));
  };
  const team = await editAgents(operator, () => changes, bring);
  await seedRoles(operator, roles);
  return agentNamed(team, agent.name);
}

/** Its mail, its history and its directory stay. */
export async function removeAgent(operator: Caller, address: string): Promise<Agent> {
  const agent = agentNamed(operator.team, address);
  await drain(operator, agent);
  await editAgents(operator, () => [{ key: ["agents", agent.name] }]);
  return agent;
}

/** Sets one setting of team.json, or with no value puts it back to its default. Returns what it is then. */
export async function setSetting(operator: Caller, dotted: string, value: unknown): Promise<unknown> {
  const [section, name = "", field] = settingKey(readTeam(operator.team.root), dotted);
  const moved = section === "agents" && (field === "dir" || field === "host") && operator.team.agents.get(name);
  if (moved) await drain(operator, moved);
  return getSetting(await editAgents(operator, (team) => [{ key: settingKey(team, dotted), value }]), dotted);
}
