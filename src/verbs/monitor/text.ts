import { costText } from "../../base/cost";
import { age, duration, table } from "../../base/table";
import { bold, dim, yellow } from "../../base/terminal";
import { count, lines, oneLine, printable } from "../../base/text";
import type { FeedEntry, Need } from "../../features/monitor/entry";
import { isStuck, whySentBack } from "../../features/monitor/entry";
import type { TaskNews } from "../../features/monitor/work";
import { shortId } from "../../message/id";
import type { Digest, DigestRun } from "./digest";

const two = (n: number): string => String(n).padStart(2, "0");

/** Local time, as all that people read here. */
export function clock(date: string): string {
  const at = new Date(date);
  return [at.getHours(), at.getMinutes(), at.getSeconds()].map(two).join(":");
}

export function day(date: string): string {
  const at = new Date(date);
  return [at.getFullYear(), at.getMonth() + 1, at.getDate()].map(two).join("-");
}

export const minute = (date: string): string => `${day(date)} ${clock(date).slice(0, 5)}`;

export function tokenCount(n: number): string {
  return n < 1000 ? String(n) : n < 999_500 ? `${Math.round(n / 1000)}k` : `${(n / 1e6).toFixed(1)}M`;
}

export function feedLine({ date, event, summary }: FeedEntry): string {
  return `${day(date)} ${clock(date)}  ${event.padEnd(7)}  ${printable(summary)}`;
}

function needsText(needs: Need[]): string {
  const rows = table(needs.map(({ kind, date, summary }) => [kind, age(date), summary])).split("\n");
  return needs.map(({ command }, i) => `  ${rows[i]}${command ? dim(`  (${command})`) : ""}`).join("\n");
}

function runsText(runs: DigestRun[]): string {
  const rows = runs.map((run) => [
    ...[minute(run.started), shortId(run.id), run.agent, run.outcome, duration(run.seconds)],
    ...[costText(run), `${tokenCount(run.tokens)} tokens`, count(run.turns, "turn")],
  ]);
  return table(rows, (line, i) => {
    const { outcome, reason, cause, commits } = runs[i] as DigestRun;
    const details = [
      ...cause.slice(0, 3).map(({ from, subject }) => `for ${from}: ${oneLine(subject)}`),
      ...(cause.length > 3 ? [`and ${cause.length - 3} more`] : []),
      ...(reason ? [yellow(oneLine(reason, 300))] : []),
      ...commits.map(({ commit, subject }) => `${dim("commit")} ${commit.slice(0, 7)} ${subject}`),
    ];
    const well = outcome === "done" || outcome === "running";
    return [`  ${well ? line : yellow(line)}`, ...details].join("\n      ");
  });
}

function tasksText(tasks: TaskNews[], noteOf: (task: TaskNews) => string[] = () => []): string {
  const rows = tasks.map(({ id, title, state, owner, landed, cost }) => [
    ...[id, landed && state !== "done" ? "landed" : state, owner ?? "-", cost.runs.length ? costText(cost) : "no runs"],
    oneLine(title),
  ]);
  return table(rows, (line, i) => [`  ${line}`, ...noteOf(tasks[i] as TaskNews)].join("\n      "));
}

export function digestText(digest: Digest): string {
  const { since, needs, paused, problems, tasks, runs, tokens } = digest;
  const trouble = [...(paused ? ["Wakes are paused until `aipass resume`."] : []), ...problems];
  const finished = tasks.filter((task) => task.finished);
  const [landed, sentBack] = [finished.filter((task) => task.landed), tasks.filter((task) => task.sentBack.length)];
  const others = tasks.filter((task) => task.cost.runs.length && !task.finished && !task.sentBack.length);
  const stuck = needs.filter(isStuck);
  const waiting = needs.filter((need) => !stuck.includes(need));
  const whyBack = (task: TaskNews): string[] => task.sentBack.slice(-3).map(whySentBack);
  const section = (title: string, n: number, text: string): string[] =>
    n ? [`${bold(`${title} (${n})`)}\n${text}`] : [];
  const done = finished.filter((task) => !task.landed);
  const counts = `${landed.length} landed, ${sentBack.length} sent back, ${stuck.length} stuck`;
  const total = runs.length
    ? `${count(runs.length, "run")}: ${costText(digest).replace("unknown", "cost unknown")}, ${tokenCount(tokens)} tokens`
    : "No runs";
  return [
    bold(`Since ${minute(since)}: ${counts}. ${total}.`),
    ...section("Landed", landed.length, tasksText(landed)),
    ...section("Sent back", sentBack.length, tasksText(sentBack, whyBack)),
    ...section("Stuck", stuck.length, needsText(stuck)),
    ...section(
      "Waiting for you",
      waiting.length + trouble.length,
      lines(
        needsText(waiting),
        trouble.map((text) => `  ${yellow(printable(text))}`),
      ),
    ),
    ...(needs.length + trouble.length ? [] : [bold("Nothing waits for you.")]),
    ...section("Done", done.length, tasksText(done)),
    ...section("Other tasks", others.length, tasksText(others)),
    ...section("Runs", runs.length, runsText(runs)),
  ].join("\n\n");
}
