import { type Command, Option } from "commander";
import { table } from "../base/table";
import { warn, write } from "../base/terminal";
import { count, oneLine, printable } from "../base/text";
import { here, teamAt } from "../client/caller";
import { caveatsOf, clientNotes } from "../runtimes";
import { requireSetUp } from "../team/install";
import type { Team } from "../team/team";
import { type Agent, agentNamed } from "../team/team";
import { ignoredNote, prettierNote } from "../verbs/team/advice";
import { type Initialised, type InitOptions, init } from "../verbs/team/init";
import { action, verb } from "./command";

/** Work in a worktree reaches the project only by a task's review and merge. */
function firstStep({ name, worktree }: Agent): string {
  return worktree
    ? `aipass task add "TITLE" "WHAT TO DO" --owner @${name}`
    : `aipass dispatch @${name} "SUBJECT" "WHAT TO DO"`;
}

function warnOfNotes(team: Team, added: string[]): void {
  for (const note of [prettierNote(team.root), ignoredNote(here(), team)]) if (note) warn(`Note: ${note}`);
  const notes = new Map<string, string[]>();
  const install = requireSetUp(team.paths);
  for (const agent of team.agents.values()) {
    const setup = { team, agent, install };
    for (const note of [...clientNotes(setup), ...(added.includes(agent.name) ? caveatsOf(setup) : [])])
      notes.set(note, [...(notes.get(note) ?? []), `@${agent.name}`]);
  }
  for (const [note, names] of notes) warn(`Note for ${oneLine(names.join(" "))}: ${note}`);
}

function addedText(team: Team, added: string[]): string[] {
  const agents = [...team.agents.values()].filter(({ name }) => added.includes(name));
  const lines = agents.map(({ name, worktree, role }) => {
    const dir = oneLine(team.file.agents?.[name]?.dir ?? "", 200);
    return `Added @${name} in ${worktree ? "the worktree " : ""}${dir}${role ? `: ${oneLine(role)}` : ""}`;
  });
  return [...lines, `Next: ${firstStep(agentNamed(team, added[0] ?? ""))}`];
}

function initText(team: Team, { team: name, root, outcome, recovered, copyOf, added, packages }: Initialised): string {
  const where = `team ${name} in ${printable(root)}`;
  const usual = {
    created: `Made ${where}.`,
    cloned: `Set up ${where}. This is a separate mailbox: mail and keys don't travel with team.json.`,
    refreshed: `Checked ${where}, and made whatever it lacked.`,
  }[outcome];
  const news = [
    recovered && `Brought back the mail, history and keys of ${where}, from their backup in the project's .git.`,
    copyOf &&
      `This was a copy of the team in ${printable(copyOf)}. It is now a team of its own, with the mail so far and new keys. The original keeps its runs, wakes, relay and mirror.`,
  ];
  const head = news.filter(Boolean).join("\n") || usual;
  if (added.length) return [head, ...addedText(team, added)].join("\n");
  if (outcome !== "created") return head;
  const each = `For an agent in each of the workspace's ${count(packages.length, "package")}: aipass init --workspaces`;
  return [head, "Next: aipass agent add NAME --dir FOLDER", ...(packages.length ? [each] : [])].join("\n");
}

async function wantsAgents({ packages }: Initialised): Promise<boolean> {
  const rows = packages.map(({ name, dir }) => [`  @${name}`, oneLine(dir)]);
  write(1, `This is a workspace with ${count(packages.length, "package")}:\n${table(rows)}\n`);
  write(1, "Add an agent for each? [Y/n] ");
  const lines = (require("node:readline") as typeof import("node:readline")).createInterface({ input: process.stdin });
  try {
    for await (const line of lines) return /^(y(es)?)?$/i.test(line.trim());
    return false;
  } finally {
    lines.close();
  }
}

export function initCommand(program: Command): void {
  const about = "make a team here, or whatever an existing one lacks";
  const command = verb(program, "init", about, "init --name shop", "init --pack pair")
    .option("--name <team>", "the team's name (default: the folder's)")
    .option("--pack <pack>", "add a pack's agents, roles and lessons: pair, crew or a folder")
    .option("--workspaces", "add an agent for each package of a monorepo")
    .option("--no-workspaces", "don't offer to")
    .addOption(
      new Option("--runtime <runtime>", "what runs the agents that it adds").choices(["claude", "codex", "pi"]),
    )
    .option("--here", "make a separate team even inside another");
  action<InitOptions>(command, async (_, options) => {
    let result = await init(here(), options);
    const mayAsk = process.stdin.isTTY && process.stdout.isTTY && !command.opts().json && !options.pack;
    const hasOffer = result.outcome === "created" && result.packages.length && options.workspaces === undefined;
    if (mayAsk && hasOffer && (await wantsAgents(result)))
      result = { ...(await init(here(), { ...options, workspaces: true })), outcome: "created" };
    for (const problem of result.problems) warn(`Problem: ${problem}`);
    const team = teamAt({ cwd: result.root, env: {} });
    warnOfNotes(team, result.added);
    return { json: { id: result.team, ...result }, text: initText(team, result) };
  });
}
