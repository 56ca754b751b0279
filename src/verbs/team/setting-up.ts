import path from "node:path";
import { table } from "../../base/table";
import { warn, write, yellow } from "../../base/terminal";
import { count, lines, oneLine, printable, shellWord } from "../../base/text";
import { type Place, teamAt } from "../../client/caller";
import { caveatsOf, clientNotes, sessionNotes } from "../../runtimes";
import { loginGaps } from "../../runtimes/login";
import { sandboxObstacle } from "../../sandbox/machine";
import { LANDED } from "../../team/checkout";
import { requireSetUp } from "../../team/install";
import { type Agent, agentNamed, type Team } from "../../team/team";
import * as field from "../fields";
import { defineGroup, defineVerb } from "../verb";
import { ignoredNote, prettierNote } from "./advice";
import { doctor } from "./doctor";
import { type Initialised, init, initFields } from "./init";
import { exportPack } from "./pack-export";
import { uninstall } from "./uninstall";

/** Work in a worktree reaches the project only by a task's review and merge. */
function firstStep({ name, worktree }: Agent): string {
  return worktree
    ? `aipass task add "TITLE" "WHAT TO DO" --owner @${name}`
    : `aipass dispatch @${name} "SUBJECT" "WHAT TO DO"`;
}

function warnOfNotes(place: Place, team: Team, added: string[]): void {
  for (const note of [prettierNote(team.root), ignoredNote(place, team)]) if (note) warn(`Note: ${note}`);
  const install = requireSetUp(team.paths);
  const obstacle = !added.length && sandboxObstacle(install.env);
  if (obstacle) warn(`Note: agents get no sandbox here, because ${obstacle}`);
  const notes = new Map<string, string[]>();
  for (const agent of team.agents.values()) {
    const setup = { team, agent, install };
    for (const note of [
      ...clientNotes(setup),
      ...(added.includes(agent.name)
        ? [...sessionNotes(setup), ...caveatsOf(setup), ...loginGaps(setup, place.env).map(({ text }) => text)]
        : []),
    ])
      notes.set(note, [...(notes.get(note) ?? []), `@${agent.name}`]);
  }
  for (const [note, names] of notes) warn(`Note for ${oneLine(names.join(" "))}: ${note}`);
}

function addedText(team: Team, added: string[]): string[] {
  const agents = [...team.agents.values()].filter(({ name }) => added.includes(name));
  const lines = agents.map(({ name, dir: whole, worktree, role }) => {
    const dir = oneLine(path.relative(team.root, whole), 200);
    return `Added @${name} in ${worktree ? "the worktree " : ""}${dir}${role ? `: ${oneLine(role)}` : ""}`;
  });
  return [...lines, `Next: ${firstStep(agentNamed(team, added[0] ?? ""))}`];
}

function landingText({ setup, check, base }: NonNullable<Initialised["landing"]>): string[] {
  const chosen = Object.entries({ setup, check, base }).flatMap(([key, it]) =>
    it ? `Chose landing.${key}: ${printable(it)}` : [],
  );
  const next = check
    ? `Approved work lands on ${LANDED} once that check passes; \`aipass doctor --live\` tries it. To change one: aipass config set landing.check "LINE"`
    : `No tests were found, so nothing lands by itself. Name them: aipass config set landing.check "LINE"`;
  return [...chosen, next];
}

function initText(
  team: Team,
  { team: name, root, outcome, recovered, copyOf, added, packages, landing }: Initialised,
): string {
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
  const head = lines(news.filter(Boolean).join("\n") || usual, landing && landingText(landing));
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

export const verbs = [
  defineVerb({
    name: "init",
    access: "operator",
    section: "setup",
    about: "make a team here, or whatever an existing one lacks",
    examples: ["init --name shop", "init --pack pair"],
    input: initFields,
    async terminal({ cwd, env }, options, { json }) {
      const place = { cwd, env };
      let result = await init(place, options);
      const mayAsk = process.stdin.isTTY && process.stdout.isTTY && !json && !options.pack;
      const hasOffer = result.outcome === "created" && result.packages.length && options.workspaces === undefined;
      if (mayAsk && hasOffer && (await wantsAgents(result)))
        result = { ...(await init(place, { ...options, workspaces: true })), outcome: "created" };
      for (const problem of result.problems) warn(`Problem: ${problem}`);
      const team = teamAt({ cwd: result.root, env: {} });
      warnOfNotes(place, team, result.added);
      return { json: { id: result.team, ...result }, text: initText(team, result) };
    },
  }),
  defineVerb({
    name: "doctor",
    access: "anyone",
    section: "setup",
    about: "check the writer, audit, hooks, runtimes and sandbox",
    examples: ["doctor --fix"],
    input: {
      fix: field.toggle("--fix", "first mend what can be mended", { operatorOnly: true }),
      live: field.toggle("--live", "also run the check, and one tiny paid run on each runtime", {
        operatorOnly: true,
      }),
    },
    run: ({ cwd, env }, options) => doctor({ cwd, env }, options),
    text: ({ checks }) =>
      table(
        checks.map(({ result, name, detail }) => [result, name, oneLine(detail, 1000)]),
        (line, row) => (checks[row]?.result === "problem" ? yellow(line) : line),
      ),
    failed: ({ ok }) => !ok,
    method: true,
  }),
  defineVerb({
    name: "uninstall",
    access: "operator",
    section: "setup",
    about: "take out the hooks and stop the writer; the mail stays",
    examples: ["uninstall"],
    run: uninstall,
    text: ({ files }) =>
      `Took the hooks out of ${count(files.length, "file")} and stopped the writer. The mail stays; \`aipass init\` puts the hooks back.`,
    method: true,
  }),
  defineGroup({
    name: "pack",
    section: "setup",
    about: "save the team's roles and lessons for another team",
    examples: ["pack export ../our-team"],
  }),
  defineVerb({
    name: "pack export",
    access: "operator",
    about: "save the agents, roles and accepted lessons; no key or mail",
    examples: ["pack export ../our-team"],
    input: { folder: field.text("<folder>") },
    run: (operator, { folder }) => exportPack(operator, folder),
    text({ agents, roles, lessons, leftOut, dir }) {
      const folder = printable(shellWord(dir));
      return lines(
        `Saved ${count(agents.length, "agent")}, ${count(roles.length, "role")} and ${count(lessons, "lesson")} in ${folder}.`,
        leftOut.length > 0 && `A pack can't hold these, so they were left out: ${oneLine(leftOut.join(", "), 600)}`,
        `To start a team from it: aipass init --pack ${folder}`,
      );
    },
    json: (saved) => ({ id: saved.dir, ...saved }),
    method: (folder: string) => ({ folder }),
  }),
];
