// What each step does to a task, who may take it, and who is told.

import { refuse } from "../../base/errors";
import { oneLine } from "../../base/text";
import type { Context } from "../../events/feature";
import type { Priority } from "../../message/format";
import { OPERATOR } from "../../team/names";
import { memberNamed } from "../../team/team";
import { crossesTrust } from "../mail/holding";
import { isFresh, leaseOn } from "./leases";
import { startHelp, type TaskMessage } from "./mail";
import { FREED, findTask, type StoredTask, withBlocks } from "./store";
import { type Review, shortCommit, type Task, waitsFor } from "./task";

export interface Move {
  context: Context;
  from: string;
  task: Task;
  text: string;
  /** The new owner, or the reviewer. */
  to?: string;
  on: string[];
  commit?: string;
  branch?: string;
  title?: string;
  priority?: Priority;
}

export interface Plan {
  set: Partial<StoredTask>;
  detail?: string;
  tell?: TaskMessage[];
}

/** With no plan, it is so already and nothing is committed. */
export type Step = (move: Move) => Plan | undefined;

function manages({ context, from, task }: Move): boolean {
  return [OPERATOR, task.creator, task.lead].includes(from) || (context.team.agents.get(from)?.manager ?? false);
}

function taken({ id, owner }: Task): never {
  return refuse(`${id} is @${owner}'s. Write to them, or see \`aipass next\`.`);
}

function requireSay(move: Move): void {
  if (move.task.owner && move.task.owner !== move.from && !manages(move)) taken(move.task);
}

function refuseWaiting(task: Task): never {
  return refuse(`${task.id} ${waitsFor(task)}. See \`aipass task show ${task.id}\`.`);
}

/** A task is its creator's words, so handing one over must not get round the hold on mail. */
function checkTrust({ context, task }: Move, author: string, owner: string): void {
  if (!crossesTrust(context, author, owner)) return;
  refuse(
    `One of @${author} and @${owner} bypasses permissions, so only the operator can hand ${task.id} over: aipass task assign ${task.id} @${owner}`,
  );
}

/** The caller owns the task, or could claim it. */
export function requireClaimable(move: Move): void {
  const { task, from } = move;
  if (task.owner && task.owner !== from) taken(task);
  if (task.state === "blocked") refuseWaiting(task);
  if (!task.owner) checkTrust(move, task.creator, from);
}

export function titled(word: string, { id, title }: Pick<Task, "id" | "title">): string {
  return `${word} ${id}: ${oneLine(title, 200)}`;
}

/** For all who have a part in the task. */
export function news({ task, text }: Move, word: string, answers = true): TaskMessage {
  const to = [task.lead, task.owner, task.state === "review" ? task.review?.reviewer : null];
  return { to, subject: titled(word, task), body: text || `${word}.`, answers };
}

export function handOver(
  { context, task }: Pick<Move, "context" | "task">,
  owner: string | null,
  text: string,
): TaskMessage {
  return {
    to: [owner],
    subject: titled("Task", task),
    body: `${text}\n\n${startHelp(context, task.id)}`,
    dispatch: true,
  };
}

export function reviewMail(
  task: Pick<Task, "id" | "title">,
  { commit, reviewer, round }: Review,
  text: string,
): TaskMessage {
  const { id } = task;
  const help = `Commit ${commit}. Read the task with \`aipass task show ${id}\`, and get the commit with \`aipass task checkout ${id}\`. Then \`aipass task approve ${id} ${shortCommit(commit)}\`, or \`aipass task reject ${id} "WHAT TO CHANGE"\`.`;
  const subject = titled(round > 1 ? `Review (round ${round})` : "Review", task);
  return { to: [reviewer], subject, body: `${text}\n\n${help}`, dispatch: true, answers: true };
}

export const claim: Step = (move) => {
  const { context, task, from } = move;
  requireClaimable(move);
  if (waitsFor(task)) refuseWaiting(task);
  const lease = leaseOn(context.db, "task", task.id);
  return lease?.holder === from && isFresh(context, lease) ? undefined : { set: { state: "claimed", owner: from } };
};

export const assign: Step = (move) => {
  const { context, task, from, text } = move;
  requireSay(move);
  const owner = memberNamed(context.team, move.to ?? refuse("Name the new owner."));
  // With new words it asks again, as it must after the owner's run has failed.
  if (owner === task.owner && !(text && ["open", "claimed", "review"].includes(task.state))) return undefined;
  if (from !== OPERATOR) for (const author of [task.creator, from]) checkTrust(move, author, owner);
  if (owner === task.owner && task.state === "claimed")
    return { set: {}, detail: `to @${owner} again`, tell: [handOver(move, owner, text)] };
  if (owner === task.owner && task.state === "review" && task.review) {
    if (task.check?.status === "running") return undefined;
    if (from !== OPERATOR) checkTrust(move, from, task.review.reviewer);
    return { set: {}, detail: `to @${owner} again`, tell: [reviewMail(task, task.review, text)] };
  }
  const { to, ...told } = news({ ...move, text: `It is @${owner}'s now.` }, "Reassigned", false);
  return {
    set: { state: "open", owner, lead: from === owner || from === task.owner ? task.lead : from },
    detail: `to @${owner}`,
    tell: [
      ...(task.owner && task.owner !== owner ? [{ ...told, to: to.filter((name) => name !== owner) }] : []),
      ...(task.state === "blocked" ? [] : [handOver(move, owner, text)]),
    ],
  };
};

export const release: Step = (move) => {
  requireSay(move);
  const { owner, role, tried } = move.task;
  if (!owner) return undefined;
  // Or the backlog would hand it straight back.
  return { set: { ...FREED, ...(role && { tried: [...new Set([...tried, owner])] }) }, tell: [news(move, "Released")] };
};

/** The way from `start` to `goal` along what each task waits for. */
function route(context: Context, start: string, goal: string): string[] | undefined {
  const routes = new Map([[start, [start]]]);
  for (const [id, way] of routes) {
    if (id === goal) return way;
    for (const next of findTask(context.db, id).after) if (!routes.has(next)) routes.set(next, [...way, next]);
  }
  return undefined;
}

export const block: Step = (move) => {
  const { context, task, text } = move;
  requireSay(move);
  const on = move.on.map((typed) => findTask(context.db, typed));
  if (!text && on.every(({ state, landed }) => state === "done" || landed)) {
    refuse("Say what blocks it, or name an unfinished task with --on.");
  }
  const ids = on.map(({ id }) => id);
  for (const id of ids) {
    const way = route(context, id, task.id);
    if (way) refuse(`That would be a cycle: ${oneLine([task.id, ...way].join(" -> "), 200)}. Nothing was changed.`);
  }
  // Words that come with a task only explain it: once that task is done, nothing should be left to unblock.
  const onTasks = on.some(({ state, landed }) => state !== "done" && !landed);
  const detail = ids.length ? `on ${ids.join(", ")}` : undefined;
  return {
    set: {
      state: "open",
      after: [...new Set([...task.after, ...ids])],
      reason: onTasks ? task.reason : oneLine(text, 200),
    },
    detail,
    // Waiting for a task calls for nothing from anyone, so that wakes nobody.
    tell: task.owner || !onTasks ? [news({ ...move, text: text || `Blocked ${detail}.` }, "Blocked", !onTasks)] : [],
  };
};

/** Drops the tasks that are named. With none, it drops the reason, and tasks that were cancelled. */
export const unblock: Step = (move) => {
  const { context, task, text } = move;
  requireSay(move);
  const named = move.on.map((typed) => findTask(context.db, typed).id);
  const after = task.after.filter((id) =>
    named.length ? !named.includes(id) : findTask(context.db, id).state !== "cancelled",
  );
  const set = { after, reason: named.length ? task.reason : null };
  if (after.length === task.after.length && set.reason === task.reason) {
    if (task.state !== "blocked") return undefined;
    refuse(`${task.id} ${waitsFor(task)}. To stop waiting for a task, name it with --on.`);
  }
  const ready = task.state === "blocked" && withBlocks(context.db, { ...task, ...set, state: "open" }).state === "open";
  return { set, tell: ready ? [handOver(move, task.owner, `It is no longer blocked.\n${text}`)] : [] };
};

export const done: Step = (move) => {
  const { task, from } = move;
  if (task.review && from !== OPERATOR) {
    const now = waitsFor(task) || `needs another round: aipass task review ${task.id}`;
    refuse(`Work that has gone to review ends when the operator merges it. ${task.id} ${now}.`);
  }
  if (!manages(move)) requireClaimable(move);
  if (task.state === "blocked") refuseWaiting(task);
  return { set: { state: "done", owner: task.owner ?? from }, tell: [news(move, "Done")] };
};

export const cancel: Step = (move) => {
  const { id, lead } = move.task;
  if (!manages(move))
    refuse(`Only @${lead}, a manager or the operator can cancel ${id}. Release it, or write to them.`);
  return { set: { state: "cancelled" }, tell: [news(move, "Cancelled")] };
};

export const set: Step = (move) => {
  const { task, from, title = task.title, priority = task.priority } = move;
  if (!move.title && !move.priority) refuse("Give --title or --priority. Nothing was changed.");
  if (!manages(move)) refuse(`Only @${task.lead}, a manager or the operator can change ${task.id}. Write to them.`);
  const retitled = title !== task.title;
  // Trust is judged by who created the task, so no other agent may put words in it.
  if (retitled && from !== task.creator && from !== OPERATOR) {
    refuse(`Only @${task.creator} or the operator can change ${task.id}'s title. Nothing was changed.`);
  }
  const changes = [retitled && "title", priority !== task.priority && `priority ${priority}`].filter(Boolean);
  return changes.length ? { set: { title, priority }, detail: changes.join(", ") } : undefined;
};

export const comment: Step = (move) => {
  if (!move.text) refuse("The comment is empty. Give its text, or --body-file.");
  const told = news(move, "Comment on", false);
  // The lead can read it there; only those at work on the task need mail.
  return { set: {}, tell: [{ ...told, to: told.to.slice(1), kind: "comment" }] };
};
