import type { Command } from "commander";
import { refuse } from "../base/errors";
import { readIfExists } from "../base/files";
import { upTo } from "../base/limit";
import { age, duration, headed, moreLine, table } from "../base/table";
import { dim } from "../base/terminal";
import { count, money, oneLine, printable, quoted } from "../base/text";
import type { RunEntry } from "../features/wake/rules";
import { shortId } from "../message/id";
import { BODY_CAP, wakeLines } from "../verbs/mail/text";
import { approve, held, pause, reject, runById, runs, stop } from "../verbs/wake/runs";
import { openSession } from "../verbs/wake/session";
import { action, me, operator, verb } from "./command";
import { fullFlag, type Limited, limitFlag, page, reasonFlag, reasonOf } from "./flags";

function runRow({
  id,
  agent,
  started,
  seconds,
  outcome,
  dollars,
  tokens,
  cause: [first, ...more],
}: RunEntry): string[] {
  const cause = first ? `${first.from}: ${oneLine(first.subject, 50)}${more.length ? ` (+${more.length})` : ""}` : "";
  return [shortId(id), agent, age(started), duration(seconds), outcome, money(dollars), String(tokens), cause];
}

const runTable = (entries: RunEntry[]): string =>
  headed(["RUN", "AGENT", "AGE", "TIME", "OUTCOME", "COST", "TOKENS", "CAUSE"], entries.map(runRow));

export function runsCommand(program: Command): void {
  action<Limited & { full?: boolean }>(
    verb(
      program,
      "runs [id|@agent]",
      "list unattended runs, newest first, or show one's log",
      "runs @web",
      "runs 7k2m9x4q",
    )
      .addOption(limitFlag())
      .addOption(fullFlag()),
    async ([which], { limit, full }) => {
      const caller = me();
      if (!which || which.startsWith("@") || caller.team.agents.has(which)) {
        const { shown, more } = await page(limit, (limit) => runs(caller, { agent: which, limit }));
        return { json: shown, text: shown.length ? runTable(shown) + more : "No runs yet." };
      }
      const run = await runById(caller, which);
      if (run.log === null) refuse(`Mail from ${run.agent} to you is held for the operator, and so is its log.`);
      const log = readIfExists(run.log)?.toString() ?? "";
      const output = full ? log : log.slice(-BODY_CAP);
      const notes = [run.reason, run.note].flatMap((note) => (note ? printable(note) : []));
      const source = dim(
        `${output.length < log.length ? "The end of " : ""}${printable(run.log)}${log ? ":" : " is empty or gone."}`,
      );
      return {
        json: { ...run, output },
        text: [runTable([run]), ...notes, source, ...(log ? [quoted(output)] : [])].join("\n"),
      };
    },
  );
}

function holdCommands(program: Command): void {
  action<Limited>(
    verb(
      program,
      "held [id]",
      "list the mail that waits for you, or show one message",
      "held",
      "held 7k2m9x4q",
    ).addOption(limitFlag()),
    async ([id], { limit }) => {
      const all = await held(operator(), id);
      const messages = upTo(all, limit);
      const more = all.length > messages.length ? [dim(moreLine(all.length - messages.length))] : [];
      const rows = messages.map((it) => [
        shortId(it.id),
        `${it.from} -> ${it.held.join(", ")}`,
        age(it.date),
        it.dispatch ? "dispatch" : "",
        oneLine(it.subject, id ? BODY_CAP : 100),
      ]);
      const whole = id
        ? messages.flatMap((it) => [
            ...(it.attachments ?? []).map(({ name, size }) => `File: ${printable(name)} (${count(size, "byte")})`),
            quoted(it.body),
          ])
        : [];
      return {
        json: id ? messages[0] : messages,
        text: [table(rows) || "No mail is held.", ...more, ...whole].join("\n"),
      };
    },
  );

  action<{ always?: boolean }>(
    verb(program, "approve <id>", "deliver a held message", "approve 7k2m9x4q --always").option(
      "--always",
      "also let this sender's later mail to them through",
    ),
    async ([id = ""], { always }) => {
      const done = await approve(operator(), id, always ?? false);
      return {
        json: done,
        text: [
          `Delivered ${shortId(done.id)} from ${done.from} to ${done.to.join(", ")}.`,
          ...wakeLines(done.wake),
        ].join("\n"),
      };
    },
  );

  action<{ reason?: string }>(
    verb(
      program,
      "reject <id> [reason...]",
      "reject a held message; its sender is told",
      'reject 7k2m9x4q "Not for web to do"',
    ).addOption(reasonFlag()),
    async ([id = "", ...words], { reason }) => {
      const done = await reject(operator(), id, reasonOf(words, reason));
      return { json: done, text: `Rejected ${shortId(done.id)}, and told ${done.from}.` };
    },
  );
}

export function wakingCommands(program: Command): void {
  action(
    verb(
      program,
      "run <@agent> [args...]",
      "open an agent's runtime in this terminal",
      "run @web",
      "run @web -- --continue",
    ),
    async ([name = "", ...extra]) => {
      process.exitCode = await openSession(operator(), name, extra);
      return { json: { exit: process.exitCode }, text: "" };
    },
  );

  action(verb(program, "pause", "put off every wake; mail is still delivered", "pause"), async () => {
    const result = await pause(operator(), true);
    const running = result.running.length
      ? ` Still running: ${result.running.join(", ")}; \`aipass stop\` ends a run.`
      : "";
    return { json: result, text: `Paused: nobody is woken until \`aipass resume\`.${running}` };
  });

  action(verb(program, "resume", "end a pause; the wakes that were put off follow", "resume"), async () => {
    const result = await pause(operator(), false);
    return {
      json: result,
      text: `Resumed.${result.waiting.length ? ` Wakes are due for ${result.waiting.join(", ")}.` : ""}`,
    };
  });

  action(verb(program, "stop <@agent>", "end an agent's run and its children", "stop @web"), async ([name = ""]) => {
    const result = await stop(operator(), name);
    const { stopped: run, dropped } = result;
    const ended = run ? `Stopped ${run.agent}'s run ${shortId(run.id)}.` : "It has no run under way.";
    return { json: result, text: `${ended}${dropped ? ` Dropped ${count(dropped, "pending wake")}.` : ""}` };
  });
  holdCommands(program);
}
