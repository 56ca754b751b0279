// What a member should do now, from its open dispatches and the tasks.

import * as v from "valibot";
import { upTo } from "../../base/limit";
import { type Context, defineRule, LimitSchema } from "../../events/feature";
import { PRIORITIES, type Priority } from "../../message/format";
import { OPERATOR } from "../../team/names";
import { crossesTrust } from "../mail/holding";
import { type Stored, selectMessages, stateOf } from "../mail/store";
import type { TaskMail } from "../tasks/mail";
import * as tasks from "../tasks/rules";
import { byUrgency, type Task, turnOf } from "../tasks/task";
import { isAwaited } from "./store";

export type NextItem =
  /** `waiting`: its sender is in `ask` right now. */
  | { kind: "waiting" | "dispatch"; id: string; from: string; subject: string; priority: Priority }
  /** `own`: the caller's to work on, review, merge or unblock; last, those of its own that wait for someone else. */
  | ({ kind: "own" | "ready" } & Task);

export interface Next {
  member: string;
  items: NextItem[];
  /** How many more there are. */
  more: number;
  /** Why tasks are left out: the home machine can't be reached. */
  partial?: string;
}

const MailSchema = v.object({
  item: v.object({
    kind: v.picklist(["waiting", "dispatch"]),
    ...{ id: v.string(), from: v.string(), subject: v.string(), priority: v.picklist(PRIORITIES) },
  }),
  task: v.optional(v.string()),
  unread: v.boolean(),
});

function mailItems({ db, now }: Context, member: string): v.InferOutput<typeof MailSchema>[] {
  const where = "id IN (SELECT id FROM dispatches JOIN copies USING (id, member) WHERE member = ?) ORDER BY seq";
  const open: (Stored & TaskMail)[] = selectMessages(db, where, member);
  return open
    .map(({ task, header: { id, from, subject, priority = "normal" } }) => {
      const item = { kind: isAwaited(db, id, now) ? "waiting" : "dispatch", id, from, subject, priority } as const;
      return { task, item, unread: stateOf(db, id, member) === "new" };
    })
    .sort((a, b) => byUrgency(a.item, b.item));
}

function moverOf(task: Task): string | undefined {
  const { state, reason, lead, check } = task;
  if (state === "blocked") return reason === null ? undefined : lead;
  return state === "approved" && check?.status !== "running" ? OPERATOR : turnOf(task);
}

/** A member's mail is on its own machine, and the tasks are on the home machine. So one away from home asks twice. */
export const nextMailRule = defineRule({
  type: "next-mail",
  schema: v.object({}),
  answer: (context, { from }) => mailItems(context, from).slice(0, 50),
});

export const nextRule = defineRule({
  type: "next",
  atHome: true,
  schema: v.object({ limit: LimitSchema, mail: v.optional(v.array(MailSchema)) }),
  answer(context, { from, input: { limit, mail: brought } }): Next {
    const all = tasks
      .unfinishedTasks(context)
      .filter(({ creator, owner }) => owner === from || !crossesTrust(context, creator, from));
    const begun = new Set(all.flatMap(({ id, state, owner }) => (state === "claimed" && owner === from ? id : [])));
    // Once a task is under way and its mail is read, the task says more than that mail.
    const mail = (brought ?? mailItems(context, from)).filter(({ unread, task = "" }) => !begun.has(task) || unread);
    const dispatched = new Set(mail.map(({ task }) => task));
    const unsaid = all.filter(({ id }) => !dispatched.has(id));
    const as = (kind: "own" | "ready", wanted: (task: Task) => boolean): NextItem[] =>
      unsaid.filter(wanted).map((task) => ({ kind, ...task }));
    const items = [
      ...["waiting", "dispatch"].flatMap((kind) => mail.flatMap(({ item }) => (item.kind === kind ? item : []))),
      ...as("own", (task) => begun.has(task.id)),
      ...as("own", (task) => moverOf(task) === from && !begun.has(task.id)),
      ...as("own", (task) => task.owner === from && moverOf(task) !== from),
      ...as("ready", ({ state, owner, role }) => state === "open" && !owner && (!role || from === OPERATOR)),
    ];
    const shown = upTo(items, limit);
    return { member: from, items: shown, more: items.length - shown.length };
  },
});
