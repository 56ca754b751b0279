// The mail that a task's steps send and close. It is ordinary mail, so holds, wakes and their limits apply.

import type { Committed, Draft } from "../../events/event";
import type { Context, Db } from "../../events/feature";
import type { Header } from "../../message/format";
import { newId } from "../../message/id";
import { OPERATOR, SYSTEM } from "../../team/names";
import { closeEvent, isMail, mailDraft, readEvent, stateDraft } from "../mail/events";
import { heldAmong, heldNotice } from "../mail/holding";
import { type MailData, OPEN_FOR, type Stored, selectMessages, stateOf } from "../mail/store";
import { agentsWithRole, REVIEWER } from "./roles";
import type { Plan } from "./steps";
import {
  current,
  dependentsOf,
  findTask,
  type StoredTask,
  type TaskData,
  taskDraft,
  taskEvent,
  updateTask,
} from "./store";

/** The kind of all a task's mail, but for comments. */
export const TASK_KIND = "task";

export interface TaskMail extends MailData {
  task?: string;
}

export interface TaskMessage {
  /** The sender, and anyone who has left the team, is left out. */
  to: (string | null | undefined)[];
  subject: string;
  body: string;
  dispatch?: true;
  /** It is the answer to a recipient's open dispatch about the task, and so wakes them. */
  answers?: boolean;
  kind?: string;
  /** The message whose chain of wakes it continues. */
  follows?: string;
}

type About = Pick<StoredTask, "id" | "thread" | "priority">;

function openMail(db: Db, { thread }: About, member: string): Stored[] {
  return selectMessages(db, `thread = ? AND kind = '${TASK_KIND}' AND ${OPEN_FOR} ORDER BY seq`, thread ?? "", member);
}

export function lastDispatch(db: Db, { thread }: About, to?: string): string | undefined {
  const mail = selectMessages(db, `thread = ? AND kind = '${TASK_KIND}' ORDER BY seq DESC LIMIT 50`, thread ?? "");
  return mail.find(({ header }) => header.dispatch && (!to || header.to.includes(to)))?.id;
}

export function tellDrafts(context: Context, from: string, task: About, messages: TaskMessage[]): Draft[] {
  const { db, team, now } = context;
  let thread = task.thread;
  return messages.flatMap(({ subject, body, dispatch, answers, follows, kind = TASK_KIND, ...message }) => {
    const to = [...new Set(message.to)].filter(
      (name): name is string => name !== from && (name === OPERATOR || team.agents.has(name ?? "")),
    );
    if (!to.length) return [];
    const open = answers ? openMail(db, task, from) : [];
    const asked = open.findLast(({ header }) => header.dispatch && to.includes(header.from));
    const id = newId();
    thread ??= id;
    const header: Header = {
      ...{ id, from, to, subject, date: now.toISOString(), thread, in_reply_to: asked?.id ?? follows, kind, dispatch },
      priority: dispatch && task.priority !== "normal" ? task.priority : undefined,
    };
    const held = heldAmong(context, [from], to);
    const more: Partial<TaskMail> = { task: task.id, closes: asked && true, held: held.length ? held : undefined };
    const mail = mailDraft(header, [Buffer.from(`${body.trim()}\n`)], more);
    return held.length ? [mail, heldNotice(context, header, held, false)] : mail;
  });
}

/** Whoever acts on a task is done with its mail. A claim only reads a dispatch, which stays owed until the work ends. */
export function closeDrafts(db: Db, member: string, task: About, claims: boolean): Draft[] {
  return openMail(db, task, member).flatMap((message) => {
    if (!claims || !message.header.dispatch) return stateDraft(closeEvent, member, message);
    return stateOf(db, message.id, member) === "new" ? stateDraft(readEvent, member, message) : [];
  });
}

export function startHelp({ team }: Context, id: string): string {
  const reviewer = agentsWithRole(team, REVIEWER).length ? "" : " @REVIEWER";
  return `Begin with \`aipass task claim ${id}\`, which shows it whole. End with \`aipass task review ${id}${reviewer}\`, or \`aipass task done ${id}\` if it needs no review.`;
}

// The system's notices hold nobody's words: those would pass for the system's, and get round a hold.

/** A step that the system takes. */
export function stepDrafts(context: Context, task: StoredTask, step: string, plan: Plan, text?: string): Draft[] {
  const data = { task: task.id, step, detail: plan.detail, text, set: plan.set };
  // So that a loop, as of red checks, is a chain of wakes, which has its limit.
  const follows = lastDispatch(context.db, task);
  const tell = (plan.tell ?? []).map((message) => ({ ...message, follows }));
  return [taskDraft(SYSTEM, data), ...tellDrafts(context, SYSTEM, task, tell)];
}

export function lapseNotice(context: Context, task: StoredTask): Draft[] {
  const { id, owner, lead } = task;
  const body = `${owner} has been inactive for a whole lease, or has left the team, so ${id} is no longer theirs. See \`aipass task show ${id}\`.`;
  return tellDrafts(context, SYSTEM, task, [{ to: [owner, lead], subject: `${owner}'s claim on ${id} ran out`, body }]);
}

/** Wakes the owner of each task that has become ready. Where there is none, it only leaves word. */
export function* tellUnblocked(context: Context, event: Committed): Iterable<Draft> {
  const data = event.data as TaskData;
  if (event.type !== taskEvent.type || (data.set.state !== "done" && !data.set.landed)) return;
  if (!data.set.landed && findTask(context.db, data.task).landed) return;
  for (const stored of dependentsOf(context.db, data.task)) {
    const task = current(context, stored);
    const { id, owner, lead, state } = task;
    if (state !== "open" || (!owner && (lead === event.actor || task.role))) continue;
    // As when the team's branch is rebuilt.
    if (
      data.set.landed &&
      owner &&
      openMail(context.db, task, owner).some(
        ({ header }) =>
          header.dispatch && header.from === SYSTEM && header.subject.startsWith(`${id} is ready: ${data.task} `),
      )
    )
      continue;
    const subject = `${id} is ready: ${data.task} ${data.set.landed ? "has landed" : "is done"}`;
    yield* tellDrafts(context, SYSTEM, task, [
      owner
        ? { to: [owner], subject, body: startHelp(context, id), dispatch: true }
        : { to: [lead], subject, body: `Nobody owns it. To hand it out: \`aipass task assign ${id} @NAME\`.` },
    ]);
  }
}

/** The mail that an event holds, if it does. */
export function mailOf({ type, data }: Committed): TaskMail | undefined {
  return isMail({ type }) ? (data as TaskMail) : undefined;
}

export function followThread(db: Db, event: Committed): void {
  const mail = mailOf(event);
  // The task itself is only on the home machine.
  if (mail?.task && !mail.via && mail.header.id === mail.header.thread)
    updateTask(db, mail.task, { thread: mail.header.id });
}
