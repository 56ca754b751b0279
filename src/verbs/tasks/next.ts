// What to do now, as `aipass next` and the start of a session both say it.

import { messageOf } from "../../base/errors";
import { upTo } from "../../base/limit";
import { inQuotes, oneLine } from "../../base/text";
import type { Caller } from "../../client/caller";
import { ask } from "../../client/link";
import { type Task, waitsFor } from "../../features/tasks/task";
import type { Next, NextItem, nextMailRule, nextRule } from "../../features/wake/next";
import { shortId } from "../../message/id";
import { isAwayFromHome } from "../../team/machines";
import { OPERATOR } from "../../team/names";

function advice(task: Task, member: string): string {
  const { id, state, owner, review, reason } = task;
  if (state === "open") return `${owner ? "yours, and ready" : "ready"}: aipass task claim ${id}`;
  if (state === "claimed")
    return `yours${review ? ", back from review" : ""}: aipass task ${review ? "claim" : "show"} ${id}`;
  if (state === "review" && review?.reviewer === member) return `yours to review: aipass task show ${id}`;
  if (state === "approved" && member === OPERATOR) {
    if (task.landed) return "landed: aipass task merge --all";
    return reason || task.check ? `${waitsFor(task)}: aipass task show ${id}` : `approved: aipass task merge ${id}`;
  }
  return reason === null || state === "approved"
    ? `yours, ${waitsFor(task)}`
    : `blocked by ${inQuotes(reason, 100)}: aipass task unblock ${id}`;
}

function lineOf(item: NextItem, member: string): string {
  const urgency = item.priority === "normal" ? "" : ` (${item.priority})`;
  if ("title" in item) return `- ${item.id}${urgency} ${inQuotes(item.title, 100)}, ${advice(item, member)}`;
  const what = item.kind === "waiting" ? `@${item.from} is waiting for your reply` : `dispatch from @${item.from}`;
  return `- ${what}${urgency}, ${inQuotes(item.subject, 100)}: aipass view ${shortId(item.id)}`;
}

function linesOfNext({ member, items, more, partial }: Next): string[] {
  const notes = [more ? `${more} more: aipass next --limit 0` : "", oneLine(partial ?? "", 300)].filter(Boolean);
  return [...items.map((item) => lineOf(item, member)), ...notes.map((note) => `[${note}]`)];
}

export function nextText(found: Next): string {
  // Proposals, held mail and stalled work wait for the operator too, and are not on this list.
  const none =
    found.member === OPERATOR
      ? "No dispatch or task waits for you. `aipass digest` shows what else does."
      : `Nothing waits for ${found.member}, and no task is ready.`;
  return linesOfNext(found).join("\n") || none;
}

/** Holds no time of day. Throws if the writer can't be reached. */
export async function nextLines(caller: Caller): Promise<string[]> {
  return linesOfNext(await next(caller));
}

export const NEXT_LIMIT = 10;

export async function next(caller: Caller, limit = NEXT_LIMIT): Promise<Next> {
  const mail = isAwayFromHome(caller.team) ? await ask<typeof nextMailRule>(caller, "next-mail", {}) : undefined;
  return ask<typeof nextRule>(caller, "next", { limit, mail }).catch((error) => {
    if (!mail) throw error;
    const items = upTo(mail, limit).map(({ item }) => item);
    return { member: caller.name, items, more: mail.length - items.length, partial: messageOf(error) };
  });
}
