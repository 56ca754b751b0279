import { age, duration, table } from "../../base/table";
import { bold, dim, yellow } from "../../base/terminal";
import { count, money, oneLine, printable } from "../../base/text";
import type { FeedEntry, Need } from "../../features/monitor/entry";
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

const minute = (date: string): string => `${day(date)} ${clock(date).slice(0, 5)}`;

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
  const rows = runs.map(({ id, agent, started, outcome, seconds, dollars, tokens, turns }) => [
    ...[minute(started), shortId(id), agent, outcome],
    duration(seconds),
    ...[money(dollars), `${tokenCount(tokens)} tokens`, count(turns, "turn")],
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

export function digestText({ since, needs, paused, problems, runs, dollars, tokens }: Digest): string {
  const trouble = [...(paused ? ["Wakes are paused until `aipass resume`."] : []), ...problems];
  const waiting = needs.length + trouble.length;
  const usage = `${money(dollars)}, ${tokenCount(tokens)} tokens`;
  return [
    bold(waiting ? `Waiting for you (${waiting})` : "Nothing waits for you."),
    ...(needs.length ? [needsText(needs)] : []),
    ...trouble.map((text) => `  ${yellow(printable(text))}`),
    "",
    bold(
      runs.length ? `${count(runs.length, "run")} since ${minute(since)}: ${usage}` : `No runs since ${minute(since)}.`,
    ),
    ...(runs.length ? [runsText(runs)] : []),
  ].join("\n");
}
