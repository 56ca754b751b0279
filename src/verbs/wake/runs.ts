import { costText } from "../../base/cost";
import { fail, refuse } from "../../base/errors";
import { readIfExists } from "../../base/files";
import { elapsed, sleep } from "../../base/process";
import { age, duration, headed } from "../../base/table";
import { dim } from "../../base/terminal";
import { count, lines, oneLine, printable, quoted } from "../../base/text";
import type { Caller } from "../../client/caller";
import { ask } from "../../client/link";
import type { wakeAgainRule } from "../../features/wake/dispatches";
import type { pauseRule, RunEntry, runsRule, stopRule } from "../../features/wake/rules";
import { idPart, shortId } from "../../message/id";
import { normalName } from "../../team/names";
import * as field from "../fields";
import { BODY_CAP, wakeLines } from "../mail/text";
import { defineVerb, type Output } from "../verb";
import { openSession } from "./session";

export interface RunsOptions {
  agent?: string;
  /** 20 unless given; 0 for no limit. */
  limit?: number;
}

export function runs(caller: Caller, { agent, limit }: RunsOptions): Promise<RunEntry[]> {
  return ask<typeof runsRule>(caller, "runs", { agent: agent && normalName(agent), limit });
}

export async function runById(caller: Caller, id: string): Promise<RunEntry> {
  return (await ask<typeof runsRule>(caller, "runs", { id: idPart(id) }))[0] as RunEntry;
}

export interface Stopped {
  /** Null if no run was under way. */
  stopped: RunEntry | null;
  /** How many pending wakes were dropped. */
  dropped: number;
}

/** Returns once the run and its children are gone. `only` is the run that is meant, or empty for none. */
export async function stop(operator: Caller, agent: string, only?: string): Promise<Stopped> {
  const { run: id, dropped } = await ask<typeof stopRule>(operator, "stop", { agent, run: only });
  for (const until = elapsed() + 30_000; id; await sleep(100)) {
    const run = await runById(operator, id);
    if (run.ended) return { stopped: run, dropped };
    if (elapsed() > until) fail(`The run was told to stop, but hasn't yet. See \`aipass runs ${id}\`.`);
  }
  return { stopped: null, dropped };
}

function runRow(run: RunEntry): string[] {
  const { id, agent, started, seconds, outcome, tokens } = run;
  const [first, ...more] = run.cause;
  const cause = first ? `${first.from}: ${oneLine(first.subject, 50)}${more.length ? ` (+${more.length})` : ""}` : "";
  return [shortId(id), agent, age(started), duration(seconds), outcome, costText(run), String(tokens), cause];
}

const runTable = (entries: RunEntry[]): string =>
  headed(["RUN", "AGENT", "AGE", "TIME", "OUTCOME", "COST", "TOKENS", "CAUSE"], entries.map(runRow));

async function runOutput(caller: Caller, id: string, full?: boolean): Promise<Output> {
  const run = await runById(caller, id);
  if (run.log === null) refuse(`Mail from ${run.agent} to you is held for the operator, and so is its log.`);
  const log = readIfExists(run.log)?.toString() ?? "";
  const output = full ? log : log.slice(-BODY_CAP);
  const source = `${output.length < log.length ? "The end of " : ""}${printable(run.log)}${log ? ":" : " is empty or gone."}`;
  const notes = [run.reason, run.note].map((note) => printable(note ?? ""));
  return { json: { ...run, output }, text: lines(runTable([run]), ...notes, dim(source), log && quoted(output)) };
}

export const verbs = [
  defineVerb({
    name: "runs",
    access: "agent",
    section: "anyone",
    about: "list unattended runs, newest first, or show one's log",
    examples: ["runs @web", "runs 7k2m9x4q"],
    input: { agent: field.text("[id|@agent]"), limit: field.limit(), full: field.full },
    run: runs,
    paged: true,
    text: (entries) => runTable(entries) || "No runs yet.",
    terminal: (caller, { agent: word, limit, full }, { usual }) =>
      !word || word.startsWith("@") || caller.team.agents.has(word)
        ? usual({ agent: word, limit })
        : runOutput(caller, word, full),
    method: (options: RunsOptions = {}) => options,
  }),
  defineVerb({
    name: "run",
    access: "operator",
    section: "steer",
    about: "open an agent's runtime in this terminal",
    examples: ["run @web", "run @web -- --continue"],
    input: { agent: field.text("<@agent>"), args: field.list("[args...]") },
    async terminal(operator, { agent, args = [] }) {
      process.exitCode = await openSession(operator, agent, args);
      return { json: { exit: process.exitCode }, text: "" };
    },
  }),
  defineVerb({
    name: "pause",
    access: "operator",
    section: "steer",
    about: "put off every wake; mail is still delivered",
    examples: ["pause"],
    run: (operator) => ask<typeof pauseRule>(operator, "pause", { paused: true }),
    text: ({ running }) =>
      `Paused: nobody is woken until \`aipass resume\`.${running.length ? ` Still running: ${running.join(", ")}; \`aipass stop\` ends a run.` : ""}`,
    method: true,
    page: {},
  }),
  defineVerb({
    name: "resume",
    access: "operator",
    section: "steer",
    about: "end a pause; the wakes that were put off follow",
    examples: ["resume"],
    run: (operator) => ask<typeof pauseRule>(operator, "pause", { paused: false }),
    text: ({ waiting }) => `Resumed.${waiting.length ? ` Wakes are due for ${waiting.join(", ")}.` : ""}`,
    method: true,
    page: {},
  }),
  defineVerb({
    name: "wake",
    access: "operator",
    section: "steer",
    about: "wake an agent again for a dispatch that it has left open",
    examples: ["wake 7k2m9x4q", "wake 7k2m9x4q --drop"],
    input: { id: field.text("<id>"), drop: field.toggle("--drop", "instead, stop waiting for an answer") },
    run: (operator, input) => ask<typeof wakeAgainRule>(operator, "wake-again", input),
    text: ({ id, wake }) =>
      lines(wakeLines(wake)) || `No answer to ${shortId(id)} is expected any more. The mail stays in its inbox.`,
    method: (id: string, options?: { drop?: boolean }) => ({ ...options, id }),
    page: { fields: ["id", "drop"] },
  }),
  defineVerb({
    name: "stop",
    access: "operator",
    section: "steer",
    about: "end an agent's run and its children",
    examples: ["stop @web"],
    input: { agent: field.text("<@agent>"), run: field.text() },
    run: (operator, { agent, run }) => stop(operator, agent, run),
    text({ stopped: run, dropped }) {
      const ended = run ? `Stopped ${run.agent}'s run ${shortId(run.id)}.` : "It has no run under way.";
      return `${ended}${dropped ? ` Dropped ${count(dropped, "pending wake")}.` : ""}`;
    },
    method: (agent: string) => ({ agent }),
    page: {},
  }),
];
