// What a task is. Clients load this too.

import { refuse } from "../../base/errors";
import { oneLine } from "../../base/text";
import { PRIORITIES, type Priority } from "../../message/format";
import { NAME } from "../../team/names";
import type { Agent } from "../../team/team";
import type { TaskCost } from "./cost";

export const TASK_STATES = ["open", "blocked", "claimed", "review", "approved", "done", "cancelled"] as const;
export type TaskState = (typeof TASK_STATES)[number];

export interface Review {
  commit: string;
  /** Where the commit was when the review was asked for. It may have moved since. */
  branch: string | null;
  author: string;
  /** Who was asked, or who gave the verdict. */
  reviewer: string;
  round: number;
  verdict: "approved" | "rejected" | null;
}

export interface Check {
  status: "running" | "passed" | "failed";
  commit: string;
  command: string;
  /** When it began. */
  date: string;
  seconds?: number;
  /** It passed only at the second try. */
  flaky?: true;
  /** Its log's file, and the SHA-256 of that. */
  log?: string;
  digest?: string;
}

export function runningCheck(commit: string, command: string, now: Date): Check {
  return { status: "running", commit, command, date: now.toISOString() };
}

export interface Task {
  /** `t1`, `t2` and so on. */
  id: string;
  title: string;
  state: TaskState;
  /** Who works on it or, while it is open or blocked, who it is kept for. */
  owner: string | null;
  /** While it has no owner, a free agent with this role gets it. */
  role: string | null;
  /** Those who gave it up or made no progress, since it was last handed out or reviewed. */
  tried: string[];
  priority: Priority;
  creator: string;
  /** Who hears how it goes: whoever last assigned it, or else its creator. */
  lead: string;
  created: string;
  updated: string;
  /** The tasks that must be done first. */
  after: string[];
  /** Those of them that aren't. */
  blockedBy: string[];
  /** What else blocks it or, once it is approved, why it can't land. */
  reason: string | null;
  /** The message or bug report that it is about. */
  link: string | null;
  /** The thread of its own mail. */
  thread: string | null;
  /** The latest. */
  review: Review | null;
  /** The latest. */
  check: Check | null;
  /** The commit that brought it onto the team's branch. */
  landed: string | null;
  /** When the claim runs out, unless its owner does something first. */
  leaseUntil: string | null;
}

/** One thing that happened to a task. */
export interface TaskStep {
  step: string;
  by: string;
  date: string;
  /** The particulars, in a few words. */
  detail?: string;
  text?: string;
}

export interface TaskDetails extends Task {
  body: string;
  history: TaskStep[];
  /** Its Markdown file. */
  path: string;
  /** Given by `task show`. */
  cost?: TaskCost;
}

export function taskId(typed: string): string {
  const number = /^[t#]?(\d{1,9})$/i.exec(typed.trim())?.[1];
  return number
    ? `t${Number(number)}`
    : refuse(`"${oneLine(typed, 40)}" is not a task's id, such as t1. \`aipass task list\` shows them.`);
}

export function isOver(state: TaskState | undefined): boolean {
  return state === "done" || state === "cancelled";
}

/** The most urgent first. */
export function byUrgency(a: { priority: Priority }, b: { priority: Priority }): number {
  return PRIORITIES.indexOf(b.priority) - PRIORITIES.indexOf(a.priority);
}

/** The name of an agent's role folder, or else its description if that is one word. */
export function roleOf(agent: Agent | undefined): string | undefined {
  const word = agent?.role.trim().toLowerCase() ?? "";
  return agent?.roleName ?? (NAME.test(word) ? word : undefined);
}

export function shortCommit(commit: string): string {
  return commit.slice(0, 10);
}

export function checkTextSize(size: number): void {
  if (size > 32 * 1024) refuse("The text is over the limit of 32 KiB. Send it by mail, or give its path.");
}

/** What a task waits for, with none of its users' words. */
export function waitsFor({ state, blockedBy, review, check, landed, reason }: Task): string {
  if (state === "blocked")
    return blockedBy.length ? `waits for ${oneLine(blockedBy.join(", "))}` : "waits to be unblocked";
  if (state === "review")
    return check?.status === "running" ? "waits for its check" : `waits for @${review?.reviewer}'s review`;
  if (state !== "approved") return "";
  if (landed) return "has landed, and waits for the operator's merge";
  return reason ? "can't land" : check ? "waits to land" : "waits for the operator's merge";
}

/** `seen` is the commit that whoever acts was looking at, or empty if the task had none. */
export function checkSeen({ id, review }: Pick<Task, "id" | "review">, seen: string | undefined): void {
  if (seen !== undefined && seen !== (review?.commit ?? ""))
    refuse(`${id} has a newer commit than the one that you saw. Nothing was changed. Look at it again.`);
}

export function approvedReview({ id, state, review }: Task): Review {
  if (state === "approved" && review) return review;
  return refuse(
    `${id} is ${state === "review" ? "still in review" : state}, and only an approved task can be merged. See \`aipass task show ${id}\`.`,
  );
}

/** Who must act for it to go on, unless that is a check, the landing queue or another task. */
export function turnOf({ state, owner, review, check }: Task): string | undefined {
  if (state === "review") return check?.status === "running" ? undefined : review?.reviewer;
  return state === "open" || state === "claimed" ? (owner ?? undefined) : undefined;
}

export const awaitedRole = ({ state, owner, role }: Task): string =>
  state === "open" && !owner && role ? `waits for a free ${role}` : "";

/** As `waitsFor`, with the reason that someone gave. */
export function nowOf(task: Task): string {
  if (awaitedRole(task)) return awaitedRole(task);
  if (task.reason !== null && task.state === "approved") return `${waitsFor(task)}: ${oneLine(task.reason, 400)}`;
  if (task.reason === null || task.state !== "blocked") return waitsFor(task);
  return [task.blockedBy.length ? waitsFor(task) : "", JSON.stringify(oneLine(task.reason))].filter(Boolean).join("; ");
}
