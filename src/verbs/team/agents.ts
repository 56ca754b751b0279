// The operator's changes to the agents and their settings.

import path from "node:path";
import { quietly, refuse } from "../../base/errors";
import { lstatIfExists, readIfExists, realPath, within, writeAtomic } from "../../base/files";
import { oneLine } from "../../base/text";
import type { Caller } from "../../client/caller";
import { waitingIn } from "../../client/lookup";
import { hookState, installHooks } from "../../runtimes/wiring";
import { homeFolder } from "../../sandbox/policy";
import type { Change } from "../../team/changes";
import type { AgentSettings } from "../../team/config";
import { requireSetUp } from "../../team/install";
import { NAME, NAME_RULE, normalName } from "../../team/names";
import { agentFile } from "../../team/paths";
import {
  type Agent,
  agentNamed,
  loadTeam,
  outboxOf,
  pendingChanges,
  readTeam,
  type Team,
  teamPath,
} from "../../team/team";
import { worktreePlace } from "../../team/worktrees";
import { awaitEmptyOutbox, checkFolderUsable, detachFolder, setUpFolder, setUpFolders } from "./agent-folders";
import { checkRole, findRole, identityFor, keepRole, namedRole, type Role, seedRoles, settingsOf } from "./roles";
import { accept, editTeam, getSetting, settingKey } from "./settings";

function movedOrRemoved(before: Team, after: Team): Agent[] {
  return [...before.agents.values()].filter(({ name, dir }) => after.agents.get(name)?.dir !== dir);
}

/** Edits team.json, and keeps the agents' directories in step with it. `addFiles` runs once all is known to be valid. */
function editAgents(operator: Caller, plan: (team: Team) => Change[], addFiles?: (team: Team) => void): Promise<Team> {
  return editTeam(operator, plan, (after, before) => {
    const agents = [...after.agents.values()];
    const changed = agents.filter((agent) => JSON.stringify(agent) !== JSON.stringify(before.agents.get(agent.name)));
    for (const agent of changed) {
      checkFolderUsable(after, agent);
      if (before.agents.get(agent.name)?.dir !== agent.dir && waitingIn(after, agent.name).length) {
        refuse(`${outboxOf(after, agent.name)} holds mail that ${agent.name} didn't write. Move it away first.`);
      }
    }
    for (const agent of agents) if (after.file.agents?.[agent.name]?.sandbox) checkFolderUsable(after, agent);
    addFiles?.(after);
    for (const agent of movedOrRemoved(before, after)) detachFolder(before, agent);
    for (const agent of changed) setUpFolder(after, agent, { before: before.agents.get(agent.name) });
    // What a sandbox allows depends on the other agents and on `shared`. Each session's start renews it too.
    for (const agent of agents.filter(
      (it) => !changed.includes(it) && /^(claude|codex)$/.test(it.runtime) && it.sandbox,
    )) {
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
  addFiles?: (team: Team) => void,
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
    addFiles,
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

export async function setAgent(operator: Caller, address: string, given: AgentSettings): Promise<Agent> {
  const agent = agentNamed(operator.team, address);
  const { settings, roles } = withRole(operator, given);
  const value = stored(operator, settings);
  if (!Object.keys(value).length) refuse("Nothing to change. Give a setting, such as --role.");
  checkCommand({ command: agent.command, ...value });
  if (value.dir || value.host) await awaitEmptyOutbox(operator, agent);
  const changes = Object.entries(value).map(([key, it]): Change => ({ key: ["agents", agent.name, key], value: it }));
  if (value.runtime && value.runtime !== "command") changes.push({ key: ["agents", agent.name, "command"] });
  const addFiles = (team: Team): void => {
    const identity = agentFile(agent.dir, "identity.md");
    for (const role of roles) keepRole(team, role);
    // One that nobody has edited gives way to the new role's.
    if (roles.length && !value.dir && readIfExists(identity)?.toString() === identityFor(team, agent))
      writeAtomic(identity, identityFor(team, agentNamed(team, agent.name)));
  };
  const team = await editAgents(operator, () => changes, addFiles);
  await seedRoles(operator, roles);
  return agentNamed(team, agent.name);
}

/** Its mail, its history and its directory stay. */
export async function removeAgent(operator: Caller, address: string): Promise<Agent> {
  const agent = agentNamed(operator.team, address);
  await awaitEmptyOutbox(operator, agent);
  await editAgents(operator, () => [{ key: ["agents", agent.name] }]);
  return agent;
}

/** Sets one setting of team.json, or with no value puts it back to its default. Returns what it is then. */
export async function setSetting(operator: Caller, dotted: string, value: unknown): Promise<unknown> {
  const [section, name = "", field] = settingKey(readTeam(operator.team.root), dotted);
  const moved = section === "agents" && (field === "dir" || field === "host") && operator.team.agents.get(name);
  if (moved) await awaitEmptyOutbox(operator, moved);
  return getSetting(await editAgents(operator, (team) => [{ key: settingKey(team, dotted), value }]), dotted);
}

export async function acceptPending(operator: Caller): Promise<Change[]> {
  const before = operator.team;
  const after = readTeam(before.root);
  const changes = pendingChanges(after);
  const gone = movedOrRemoved(before, after);
  for (const agent of gone) await awaitEmptyOutbox(operator, agent);
  await accept(operator, changes);
  for (const agent of gone) detachFolder(before, agent);
  if (changes.length) setUpFolders(loadTeam(before.root));
  return changes;
}
