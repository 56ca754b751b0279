import fs from "node:fs";
import { realPath } from "../../base/files";
import { headed } from "../../base/table";
import { warn } from "../../base/terminal";
import { lines, oneLine, printable, safeJson } from "../../base/text";
import type { Caller } from "../../client/caller";
import { caveatsOf, clientNotes, effectiveTrust, sessionNotes } from "../../runtimes";
import { loginGaps } from "../../runtimes/login";
import { describeChange } from "../../team/changes";
import { type AgentSettings, RUNTIMES, TRUSTS } from "../../team/config";
import { recordedInstall, requireSetUp } from "../../team/install";
import { elsewhere } from "../../team/machines";
import { agentFile } from "../../team/paths";
import { type Agent, agentNamed, loadTeam, type Team } from "../../team/team";
import * as field from "../fields";
import { dirText } from "../mail/text";
import { defineGroup, defineVerb, withNameAsId } from "../verb";
import { acceptPending, addAgent, removeAgent, setAgent, setSetting } from "./agents";
import { identityNote } from "./roles";
import { getSetting, typedValue } from "./settings";

const settingFields = {
  dir: field.text(
    "--dir <folder>",
    "the directory that it owns (default: agents/NAME, or for a worktree beside the project)",
  ),
  role: field.text("--role <role>", "developer, reviewer, coordinator, release, a role's folder, or a line of text"),
  worktree: field.toggle("--worktree", "its directory is a git worktree of the project, with a branch of its own"),
  host: field.text("--host <machine>", "the machine that it is on (default: the home machine)"),
  manager: field.toggle("--manager", "it coordinates the others"),
  runtime: field.choice(RUNTIMES, "--runtime <runtime>", "what runs it; none for a script (default: claude)"),
  command: field.text("--command <line>", "run it with this shell line instead"),
  trust: field.choice(TRUSTS, "--trust <trust>", "what an unattended run may do (default: sandbox)"),
  commands: field.list("--commands <command>", "a command that a run may use under --trust listed; may be repeated"),
  model: field.text("--model <model>", "the model for its runs"),
  sandbox: field.toggle("--sandbox", "the sessions that you open fail where there is no sandbox", {
    flags: [field.toggle("--no-sandbox", "the sessions that you open get no sandbox")],
  }),
  domains: field.list("--domains <domain>", "a domain that its sandboxed commands may reach; may be repeated"),
  ports: field.typed<number[]>({
    syntax: "--ports <port>",
    about: "a port on this machine that its sandboxed commands may reach; may be repeated",
    parse: (typed, earlier: number[] = []) => [...earlier, field.parsePort(typed)],
  }),
  reads: field.list(
    "--reads <path>",
    "a credential that its sandboxed commands may read: a path or a variable; may be repeated",
  ),
  writes: field.list("--writes <path>", "a further path or glob that it may write; may be repeated"),
};

/** Adds or sets an agent, and says what its runtime can't honour, and what may be a slip. */
async function withNotes(
  change: typeof addAgent,
  caller: Caller,
  { name, ...settings }: AgentSettings & { name: string },
): Promise<Agent & { notes: string[] }> {
  const { dir, role } = settings;
  const wasMissing = dir && !fs.existsSync(realPath(dir, caller.cwd));
  const agent = await change(caller, name, settings);
  const team = loadTeam(caller.team.root);
  const setup = { team, agent, install: requireSetUp(team.paths) };
  const notes = [
    ...clientNotes(setup),
    ...sessionNotes(setup),
    ...caveatsOf(setup),
    ...loginGaps(setup, caller.env).map(({ text }) => text),
  ];
  if (wasMissing && !agent.worktree && fs.existsSync(agent.dir))
    notes.unshift(
      `${oneLine(agent.dir, 300)} didn't exist, so it was made. If you meant another: aipass agent set ${agent.name} --dir FOLDER`,
    );
  if (role) notes.push(...identityNote(team, agent));
  for (const note of notes) warn(`Note: ${note}`);
  return { ...agent, notes };
}

/** What its runs really get, which may not be what team.json asks for. */
function trustText(team: Team, agent: Agent): string {
  if (agent.trust === "bypass" || elsewhere(team, agent.name)) return agent.trust;
  if (agent.runtime === "none") return "";
  const install = recordedInstall(team.paths);
  const trust = install ? effectiveTrust({ team, agent, install }).trust : agent.trust;
  return agent.runtime === "command" && trust === "listed" ? "unconfined" : trust;
}

export const verbs = [
  defineGroup({
    name: "agent",
    section: "setup",
    about: "add, list, change or remove agents",
    examples: ["agent add web --dir packages/web"],
  }),
  defineVerb({
    name: "agent add",
    access: "operator",
    about: "add an agent; a folder's files are never overwritten",
    examples: ['agent add web --dir packages/web --role "The web client"', "agent add dev --role developer --worktree"],
    input: { name: field.text("<name>"), ...settingFields },
    run: (operator, { name, ...settings }) => addAgent(operator, name, settings),
    async terminal(operator, input) {
      const { root } = operator.team;
      const added = await withNotes(addAgent, operator, input);
      const host = elsewhere(loadTeam(root), added.name);
      const next = host
        ? `It is on ${host}: bring team.json there, and run \`aipass init\` if that has joined.`
        : `Its role is in ${dirText(root, agentFile(added.dir, "identity.md"))}.`;
      const text = `Added @${added.name} in ${added.worktree ? "the worktree " : ""}${dirText(root, added.dir)}. ${next}`;
      return { json: withNameAsId(added), text };
    },
    method: (name: string, settings?: AgentSettings) => ({ ...settings, name }),
  }),
  defineVerb({
    name: "agent list",
    access: "anyone",
    about: "list the agents and their settings",
    examples: ["agent list"],
    run: ({ team }) => [...team.agents.values()],
    text(agents, _, { team }) {
      const rows = agents.map(({ name, dir, runtime, manager, role, roleName }) => [
        name,
        dirText(team.root, dir),
        elsewhere(team, name) ? `on ${elsewhere(team, name)}` : runtime,
        trustText(team, agentNamed(team, name)),
        `${manager ? "(manager) " : ""}${roleName ? `${roleName}: ` : ""}${oneLine(role)}`,
      ]);
      return (
        headed(["NAME", "DIRECTORY", "RUNTIME", "TRUST", "ROLE"], rows) ||
        "No agents yet. Add one: aipass agent add NAME"
      );
    },
    method: true,
  }),
  defineVerb({
    name: "agent set",
    access: "operator",
    about: "change an agent's settings; a list that you give replaces the old one",
    examples: ["agent set web --writes tests/web"],
    input: {
      name: field.text("<@agent>"),
      ...settingFields,
      manager: { ...settingFields.manager, flags: [field.toggle("--no-manager", "it is no longer a manager")] },
    },
    run: (operator, { name, ...settings }) => setAgent(operator, name, settings),
    async terminal(operator, input) {
      const changed = await withNotes(setAgent, operator, input);
      return { json: withNameAsId(changed), text: `Changed @${changed.name}.` };
    },
    method: (name: string, settings: AgentSettings) => ({ ...settings, name }),
  }),
  defineVerb({
    name: "agent remove",
    access: "operator",
    about: "remove an agent; its mail and files stay",
    examples: ["agent remove web"],
    input: { name: field.text("<@agent>") },
    run: (operator, { name }) => removeAgent(operator, name),
    text: ({ name, worktree }) =>
      `Removed @${name}. Its files${worktree ? " and branches" : ""} stay, and so does its mail: aipass inbox @${name}`,
    method: (name: string) => ({ name }),
  }),
  defineGroup({
    name: "config",
    section: "setup",
    about: "read or change team.json",
    examples: ["config set limits.mailPerMinute 0"],
  }),
  defineVerb({
    name: "config get",
    access: "anyone",
    about: "show one setting, or all",
    examples: ["config get limits.mailPerMinute"],
    input: { key: field.text("[key]") },
    run: ({ team }, { key }) => getSetting(team, key),
    text: (value) => (typeof value === "string" ? printable(value) : safeJson(value, 2)),
    method: (key?: string) => ({ key }),
  }),
  defineVerb({
    name: "config set",
    access: "operator",
    about: "change a setting",
    examples: ["config set limits.mailPerMinute 0", "config set shared package-lock.json,node_modules"],
    input: { key: field.text("<key>"), value: field.required(field.typed<unknown>(field.text("<value>"))) },
    run: (operator, { key, value }) => setSetting(operator, key, value),
    text: (value, { key }) => `${key} = ${safeJson(value)}`,
    terminal: ({ team }, { key, value }, { usual }) => usual({ key, value: typedValue(team, key, String(value)) }),
    method: (key: string, value: unknown) => ({ key, value }),
  }),
  defineVerb({
    name: "config unset",
    access: "operator",
    about: "put a setting back to its default",
    examples: ["config unset shared"],
    input: { key: field.text("<key>") },
    run: (operator, { key }) => setSetting(operator, key, undefined),
    text: (value, { key }) => `${key} = ${safeJson(value)}`,
  }),
  defineVerb({
    name: "config accept",
    access: "operator",
    about: "accept the edits of team.json that wait for you; status lists them",
    examples: ["config accept"],
    run: acceptPending,
    text: (changes) =>
      lines(changes.map((change) => `Accepted ${describeChange(change, 1000)}`)) || "No change was waiting.",
    method: true,
  }),
];
