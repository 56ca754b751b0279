import fs from "node:fs";
import path from "node:path";
import { type Command, Option } from "commander";
import { fail } from "../base/errors";
import { realPath } from "../base/files";
import { headed } from "../base/table";
import { warn } from "../base/terminal";
import { oneLine, printable, safeJson } from "../base/text";
import { type Caller, here, teamAt } from "../client/caller";
import { startWriter, stopWriter } from "../client/control";
import { caveatsOf, clientNotes, effectiveTrust } from "../runtimes";
import { describeChange } from "../team/changes";
import { type AgentSettings, RUNTIMES, TRUSTS } from "../team/config";
import { liveHeartbeat } from "../team/heartbeat";
import { builtEnv, PACKAGE_DIR, readInstall, recordedInstall, requireSetUp, writerScript } from "../team/install";
import { elsewhere } from "../team/machines";
import { agentFile } from "../team/paths";
import type { Team } from "../team/team";
import { type Agent, agentNamed, loadTeam, teamInForce } from "../team/team";
import { addAgent, removeAgent, setAgent, setSetting } from "../verbs/team/agents";
import { acceptPending } from "../verbs/team/init";
import { identityNote } from "../verbs/team/roles";
import { getSetting, typedValue } from "../verbs/team/settings";
import { action, me, operator, repeated, verb } from "./command";
import { initCommand } from "./init";
import { dirText } from "./looking";

function agentFlags(command: Command): Command {
  return command
    .option("--dir <folder>", "the directory that it owns (default: agents/NAME)")
    .option("--role <role>", "developer, reviewer, coordinator, release, a role's folder, or a line of text")
    .option("--worktree", "its directory is a git worktree of the project, with a branch of its own")
    .option("--host <machine>", "the machine that it is on (default: the home machine)")
    .option("--manager", "it coordinates the others")
    .addOption(new Option("--runtime <runtime>", "what runs it; none for a script (default: claude)").choices(RUNTIMES))
    .option("--command <line>", "run it with this shell line instead")
    .addOption(new Option("--trust <trust>", "what an unattended run may do (default: sandbox)").choices(TRUSTS))
    .option("--commands <command>", "a command that a run may use under --trust listed; may be repeated", repeated)
    .option("--model <model>", "the model for its runs")
    .option("--sandbox", "its interactive sessions get the OS sandbox too")
    .option("--domains <domain>", "a domain that its sandboxed commands may reach; may be repeated", repeated)
    .option("--writes <path>", "a further path or glob that it may write; may be repeated", repeated);
}

/** Adds or sets an agent, and says what its runtime can't honour, and what may be a slip. */
async function noted(
  change: typeof addAgent,
  caller: Caller,
  name: string,
  settings: AgentSettings,
): Promise<Agent & { notes: string[] }> {
  const { dir, role } = settings;
  const wasMissing = dir && !fs.existsSync(realPath(dir, caller.cwd));
  const agent = await change(caller, name, settings);
  const team = loadTeam(caller.team.root);
  const setup = { team, agent, install: requireSetUp(team.paths) };
  const notes = [...clientNotes(setup), ...caveatsOf(setup)];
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
  if (agent.runtime === "command") return "unconfined";
  const install = recordedInstall(team.paths);
  return install ? effectiveTrust({ team, agent, install }).trust : agent.trust;
}

function agentCommands(program: Command): void {
  const agent = verb(program, "agent", "add, list, change or remove agents", "agent add web --dir packages/web");

  action<AgentSettings>(
    agentFlags(
      verb(
        agent,
        "add <name>",
        "add an agent; a folder's files are never overwritten",
        'agent add web --dir packages/web --role "The web client"',
        "agent add dev --role developer --worktree",
      ),
    ),
    async ([name = ""], settings) => {
      const caller = operator();
      const added = await noted(addAgent, caller, name, settings);
      const [dir, identity] = [added.dir, agentFile(added.dir, "identity.md")].map((it) =>
        dirText(caller.team.root, it),
      );
      const host = elsewhere(loadTeam(caller.team.root), added.name);
      const next = host
        ? `It is on ${host}: bring team.json there, and run \`aipass init\` if that has joined.`
        : `Its role is in ${identity}.`;
      return {
        json: { id: added.name, ...added },
        text: `Added @${added.name} in ${added.worktree ? "the worktree " : ""}${dir}. ${next}`,
      };
    },
  );

  action(verb(agent, "list", "list the agents and their settings", "agent list"), () => {
    const team = teamAt(here());
    const agents = [...team.agents.values()];
    const rows = agents.map(({ name, dir, runtime, manager, role, roleName }) => [
      name,
      dirText(team.root, dir),
      elsewhere(team, name) ? `on ${elsewhere(team, name)}` : runtime,
      trustText(team, agentNamed(team, name)),
      `${manager ? "(manager) " : ""}${roleName ? `${roleName}: ` : ""}${oneLine(role)}`,
    ]);
    const text = headed(["NAME", "DIRECTORY", "RUNTIME", "TRUST", "ROLE"], rows);
    return { json: agents, text: agents.length ? text : "No agents yet. Add one: aipass agent add NAME" };
  });

  action<AgentSettings>(
    agentFlags(
      verb(
        agent,
        "set <@agent>",
        "change an agent's settings; a list that you give replaces the old one",
        "agent set web --writes tests/web",
      ),
    )
      .option("--no-manager", "it is no longer a manager")
      .option("--no-sandbox", "its interactive sessions get no sandbox"),
    async ([name = ""], settings) => {
      const changed = await noted(setAgent, operator(), name, settings);
      return { json: { id: changed.name, ...changed }, text: `Changed @${changed.name}.` };
    },
  );

  action(
    verb(agent, "remove <@agent>", "remove an agent; its mail and files stay", "agent remove web"),
    async ([name = ""]) => {
      const removed = await removeAgent(operator(), name);
      return {
        json: removed,
        text: `Removed @${removed.name}. Its files${removed.worktree ? " and branches" : ""} stay, and so does its mail: aipass inbox @${removed.name}`,
      };
    },
  );
}

function configCommands(program: Command): void {
  const config = verb(program, "config", "read or change team.json", "config set limits.mailPerMinute 0");

  action(verb(config, "get [key]", "show one setting, or all", "config get limits.mailPerMinute"), ([key]) => {
    const value = getSetting(teamAt(here()), key);
    return { json: value, text: typeof value === "string" ? printable(value) : safeJson(value, 2) };
  });

  action(
    verb(
      config,
      "set <key> <value>",
      "change a setting",
      "config set limits.mailPerMinute 0",
      "config set shared package-lock.json,node_modules",
    ),
    async ([key = "", text = ""]) => {
      const caller = operator();
      const value = await setSetting(caller, key, typedValue(caller.team, key, text));
      return { json: value, text: `${key} = ${safeJson(value)}` };
    },
  );

  action(
    verb(config, "unset <key>", "put a setting back to its default", "config unset shared"),
    async ([key = ""]) => {
      const value = await setSetting(operator(), key, undefined);
      return { json: value, text: `${key} = ${safeJson(value)}` };
    },
  );

  action(
    verb(config, "accept", "accept the edits of team.json that wait for you; status lists them", "config accept"),
    async () => {
      const changes = await acceptPending(operator());
      const lines = changes.map((change) => `Accepted ${describeChange(change, 1000)}`);
      return { json: changes, text: lines.join("\n") || "No change was waiting." };
    },
  );
}

/** Makes this process the writer, with the environment that a detached one would get. */
function runWriter({ team, env }: Caller): void {
  const install = readInstall(team.paths);
  if (install.package !== PACKAGE_DIR || install.node !== process.execPath) {
    fail(`This team runs ${install.package} with ${install.node}. To use this install instead, run \`aipass init\`.`);
  }
  const running = liveHeartbeat(team.paths);
  if (running) fail(`A writer is already running (pid ${running.process.pid}). \`aipass writer stop\` ends it.`);
  const built = builtEnv(install, teamInForce(team.root)?.config.env ?? [], env);
  for (const name of Object.keys(process.env)) delete process.env[name];
  Object.assign(process.env, built);
  process.chdir(path.parse(team.root).root);
  (require(writerScript(install)) as typeof import("../writer/main")).serve(team.root, true);
}

function writerCommands(program: Command): void {
  const writer = verb(program, "writer", "start, stop or run the process that delivers mail", "writer stop");

  action(verb(writer, "start", "start it in the background; commands also do so", "writer start"), async () => {
    const result = await startWriter(me());
    return { json: result, text: `Writer ${result.started ? "started" : "already running"} (pid ${result.pid}).` };
  });

  action(verb(writer, "stop", "stop it", "writer stop"), async () => {
    const result = await stopWriter(operator().team);
    return {
      json: result,
      text: result.stopped ? `Writer stopped (pid ${result.stopped}).` : "No writer was running.",
    };
  });

  action(verb(writer, "run", "run it in the foreground, as for a service manager", "writer run"), () => {
    runWriter(operator());
    return { json: { pid: process.pid }, text: "" };
  });
}

export function operatorCommands(program: Command): void {
  initCommand(program);
  agentCommands(program);
  configCommands(program);
  writerCommands(program);
}
