import fs from "node:fs";
import path from "node:path";
import type { Change } from "../team/changes";
import type { AgentSettings } from "../team/config";
import { refuse } from "../team/errors";
import { lstatIfExists, readIfExists, realPath, removeFile, within, writeAtomic, writeIfAbsent } from "../team/files";
import { PACKAGE_DIR } from "../team/install";
import { makeOutbox } from "../team/layout";
import { NAME, NAME_RULE, normalName } from "../team/names";
import { agentFile, teamPaths } from "../team/paths";
import { type Agent, agentNamed, type Team, teamPath } from "../team/team";
import { oneLine } from "../team/text";
import type { Caller } from "./caller";
import { ping } from "./link";
import { editTeam, getSetting, settingKey } from "./settings";

function identityFor({ name, role }: Agent): string {
  const template = fs.readFileSync(path.join(PACKAGE_DIR, "templates", "identity.md"), "utf8");
  const values: Record<string, string> = { name, role: role || "Look after the code in your directory." };
  return template.replace(/\{\{(\w+)\}\}/g, (_, key: string) => values[key] ?? "");
}

function pointedRoot(dir: string): string | undefined {
  return readIfExists(agentFile(dir, "team-root"))?.toString().trim();
}

/** Makes what an agent's directory lacks. It never overwrites a file, but keeps `team-root` true. */
export function furnish(team: Team, agent: Agent): void {
  const { dir } = agent;
  if (realPath(agentFile(dir, "outbox")) !== agentFile(dir, "outbox")) {
    refuse(
      `The path ${agentFile(dir, "outbox")} goes through a link, which the writer never follows. Remove the link.`,
    );
  }
  if (lstatIfExists(dir)?.isDirectory() === false) refuse(`${dir} is a file. Give ${agent.name} a folder.`);
  const other = [dir, pointedRoot(dir)].find((it) => it && it !== team.root && fs.existsSync(teamPaths(it).local));
  if (other) refuse(`${dir} belongs to the team in ${other}. Give ${agent.name} another folder.`);
  makeOutbox(dir);
  fs.mkdirSync(agentFile(dir, "memory"), { recursive: true });
  writeIfAbsent(agentFile(dir, "identity.md"), identityFor(agent));
  if (!within(team.root, dir)) writeAtomic(agentFile(dir, "team-root"), `${team.root}\n`);
  else if (pointedRoot(dir)) removeFile(agentFile(dir, "team-root"));
}

/** Takes out what ties a directory to the team. The identity and memory are the user's, and stay. */
function release(team: Team, { dir }: Agent): void {
  if (pointedRoot(dir) === team.root) removeFile(agentFile(dir, "team-root"));
}

/** Edits team.json, and keeps the agents' directories in step with it. */
function editAgents(operator: Caller, plan: (team: Team) => Change[]): Promise<Team> {
  return editTeam(operator, plan, (after, before) => {
    for (const agent of after.agents.values()) {
      if (JSON.stringify(agent) !== JSON.stringify(before.agents.get(agent.name))) furnish(after, agent);
    }
    for (const agent of before.agents.values()) {
      if (after.agents.get(agent.name)?.dir !== agent.dir) release(before, agent);
    }
  });
}

/** Paths are given from where the command is run, and stored from the team root. */
function stored({ team, cwd }: Caller, settings: AgentSettings): AgentSettings {
  const from = (typed: string): string => teamPath(team.root, realPath(typed, cwd));
  const { dir, writes, command } = settings;
  if (command && (settings.runtime ?? "command") !== "command") refuse("Give --command or --runtime, not both.");
  const runtime = command ? "command" : settings.runtime;
  return withoutUnset({ ...settings, dir: dir && from(dir), writes: writes?.filter(Boolean).map(from), runtime });
}

function checkCommand(settings: AgentSettings | undefined): void {
  if (settings?.runtime === "command" && !settings.command) refuse("That runtime needs --command 'SHELL LINE'.");
}

export async function addAgent(operator: Caller, address: string, settings: AgentSettings): Promise<Agent> {
  const name = normalName(address);
  if (!NAME.test(name)) refuse(`"${oneLine(address, 70)}" can't be a name. Use ${NAME_RULE}.`);
  const value = stored(operator, { dir: path.join(operator.team.root, "agents", name), ...withoutUnset(settings) });
  checkCommand(value);
  const team = await editAgents(operator, ({ agents }) => {
    if (agents.has(name)) refuse(`There is already an agent ${name}. Change it with \`aipass agent set ${name}\`.`);
    return [{ key: ["agents", name], value }];
  });
  return agentNamed(team, name);
}

function withoutUnset(settings: AgentSettings): AgentSettings {
  return Object.fromEntries(Object.entries(settings).filter(([, value]) => value !== undefined));
}

export async function setAgent(operator: Caller, address: string, settings: AgentSettings): Promise<Agent> {
  const agent = agentNamed(operator.team, address);
  const value = stored(operator, settings);
  if (!Object.keys(value).length) refuse("Nothing to change. Give a setting, such as --role.");
  checkCommand({ command: agent.command, ...value });
  // Mail that waits in the old outbox is taken first.
  if (value.dir) await ping(operator);
  const changes = Object.entries(value).map(([key, it]): Change => ({ key: ["agents", agent.name, key], value: it }));
  if (value.runtime && value.runtime !== "command") changes.push({ key: ["agents", agent.name, "command"] });
  return agentNamed(await editAgents(operator, () => changes), agent.name);
}

/** Its mail, its history and its directory stay. */
export async function removeAgent(operator: Caller, address: string): Promise<Agent> {
  const agent = agentNamed(operator.team, address);
  await ping(operator);
  await editAgents(operator, () => [{ key: ["agents", agent.name] }]);
  return agent;
}

/** Sets one setting of team.json, or with no value puts it back to its default. Returns what it is then. */
export async function setSetting(operator: Caller, dotted: string, value: unknown): Promise<unknown> {
  return getSetting(await editAgents(operator, (team) => [{ key: settingKey(team, dotted), value }]), dotted);
}
