import { costText } from "../../base/cost";
import { age, headed, table } from "../../base/table";
import { count, lines, oneLine, printable, quoted } from "../../base/text";
import { LESSON_PROMPT } from "../../features/knowledge/prompt";
import type { StepName, TaskResult } from "../../features/tasks/rules";
import { awaitedRole, nowOf, shortCommit, type Task, type TaskDetails, waitsFor } from "../../features/tasks/task";
import { shortId } from "../../message/id";
import { OPERATOR } from "../../team/names";
import type { Merged } from "../landing/operator-merge";
import type { Claimed } from "../landing/task-branch";
import { wakeLines } from "../mail/text";
import type { CheckedOut } from "./review-git";

const TEXT_CAP = 8000;
const NOTE_CAP = 2000;
const STEPS_SHOWN = 8;

export function taskListText(tasks: Task[]): string {
  const rows = tasks.map((task) => {
    const why = nowOf(task);
    return [task.id, task.state, task.owner ?? "-", task.priority, `${oneLine(task.title)}${why && ` (${why})`}`];
  });
  return headed(["ID", "STATE", "OWNER", "PRIORITY", "TITLE"], rows) || "No tasks.";
}

export function taskText(task: TaskDetails, full = false): string {
  const { id, review, check, history, cost } = task;
  const rest = `aipass task show ${id} --full`;
  const words = (text: string, cap: number): string =>
    full || text.length <= cap ? quoted(text) : `${quoted(text.slice(0, cap).toWellFormed())}\n[Cut: ${rest}]`;
  const rows = [
    ["Task:", `${id} ${oneLine(task.title, 200)}`],
    ["State:", [task.state, nowOf(task)].filter(Boolean).join(": ")],
    ["Owner:", `${task.owner ?? "nobody"}${task.leaseUntil ? ` (until ${task.leaseUntil}, if inactive)` : ""}`],
    ["Role:", task.role],
    ["From:", `${task.creator}, ${task.created}`],
    ["Priority:", task.priority === "normal" ? "" : task.priority],
    ["After:", oneLine(task.after.join(", "), 500)],
    ["About:", task.link && `aipass thread ${shortId(task.link)}`],
    [
      "Review:",
      review && `${review.commit}, round ${review.round}, ${review.reviewer}: ${review.verdict ?? "pending"}`,
    ],
    [
      "Check:",
      check &&
        `${oneLine(check.command)}: ${check.status}${check.flaky ? ", flaky" : ""} at ${shortCommit(check.commit)}`,
    ],
    ["Log:", printable(check?.log ?? "")],
    ["Landed:", task.landed],
    [
      "Cost:",
      cost?.runs.length ? `${costText(cost)}, ${count(cost.tokens, "token")} in ${count(cost.runs.length, "run")}` : "",
    ],
  ];
  const shown = full ? history : history.slice(-STEPS_SHOWN);
  return [
    table(rows.filter((row): row is string[] => Boolean(row[1]))),
    ...(task.body.trim() ? [words(task.body, TEXT_CAP)] : []),
    ...(shown.length < history.length ? [`[${count(history.length - shown.length, "earlier step")}: ${rest}]`] : []),
    ...shown.flatMap(({ date, by, step, detail, text }) => [
      `${age(date)} @${by}: ${step}${detail ? ` ${printable(detail)}` : ""}`,
      ...(text ? [words(text, NOTE_CAP)] : []),
    ]),
  ].join("\n");
}

function standing(task: Task): string {
  const why = waitsFor(task) || awaitedRole(task);
  const owner = task.owner ? `, @${task.owner}'s` : "";
  return `${task.id} is ${task.state === "review" ? "in review" : task.state}${owner}${why && `; it ${why}`}.`;
}

function consequences({ dependents, wake, state }: TaskResult): string[] {
  const lines = dependents.slice(0, 10).map((task) => {
    if (state === "cancelled") return `${task.id} still waits for it: aipass task unblock ${task.id}`;
    return task.state === "open" ? `${task.id} is ready${task.owner ? ` for @${task.owner}` : ""}.` : standing(task);
  });
  const more = dependents.length > lines.length ? ["And more: aipass task list"] : [];
  return [...lines, ...more, ...wakeLines(wake.filter(({ agent }) => agent !== OPERATOR))];
}

export function claimedText(task: Claimed): string {
  const where = task.branch ? `, on the branch ${printable(task.branch)}` : "";
  return lines(`${task.id} is yours${where}.`, task.notes?.map(printable), taskText(task));
}

export function stepText(step: StepName | "add", result: TaskResult): string {
  const { id, changed, review } = result;
  if (!changed) return `Nothing changed: ${standing(result)}`;
  const first = {
    add: `Added ${id}. ${standing(result).replace(id, "It")}`,
    set: `Changed ${id}.`,
    comment: `Commented on ${id}.`,
    review: `${id} is in review at ${shortCommit(review?.commit ?? "")}. If ${result.check ? "the check fails or " : ""}@${review?.reviewer} wants changes, you are woken.`,
    reject: `${id} has gone back for changes.`,
  }[step as string];
  // For its author, reviewed work ends here: an approval wakes nobody.
  const lesson = step === "done" || step === "review" ? [LESSON_PROMPT] : [];
  return [first ?? standing(result), ...consequences(result), ...lesson].join("\n");
}

export function checkedOutText({ id, commit, base, dir, notes = [] }: CheckedOut): string {
  const change = base && base !== commit ? `git diff ${shortCommit(base)} HEAD` : "git show";
  return `${notes.map((note) => `${printable(note)}\n`).join("")}${printable(dir)} is at ${shortCommit(commit)}, on no branch. The change: ${change}\nThen: aipass task approve ${id} ${shortCommit(commit)}, or aipass task reject ${id} "WHAT TO CHANGE"`;
}

export function mergedText(merged: Merged): string {
  const { id, commit, into, dir, leftOut, review } = merged;
  return [
    `Merged ${shortCommit(commit)} into ${printable(into)} in ${printable(dir)}. ${id} is done.`,
    ...(leftOut ? [`Left out: ${count(leftOut, "other commit")} on ${printable(review?.branch ?? "")}.`] : []),
    ...consequences(merged),
    LESSON_PROMPT,
  ].join("\n");
}
