import * as v from "valibot";
import { refuse } from "../../base/errors";
import { upTo } from "../../base/limit";
import type { Committed, Draft } from "../../events/event";
import { type Context, defineRule, LimitSchema, type SentMail } from "../../events/feature";
import { checkPace } from "../../events/pace";
import { PRIORITIES } from "../../message/format";
import { normalName } from "../../team/names";
import { memberNamed } from "../../team/team";
import { refuseSecrets, TextSchema } from "../mail/admit";
import type { WakeReport } from "../mail/send";
import { findMessage } from "../mail/store";
import { costOfTask } from "./cost";
import { LONG_HISTORY } from "./history";
import { closeDrafts, lapseNotice, mailOf, tellDrafts } from "./mail";
import { approve, conflict, merge, reject, review } from "./reviews";
import { roleNamed } from "./roles";
import { assign, block, cancel, claim, comment, set as correct, done, type Plan, release, unblock } from "./steps";
import * as store from "./store";
import { byUrgency, checkSeen, checkTextSize, isOver, TASK_STATES, type Task, type TaskDetails } from "./task";

const { current, findTask, taskDraft, taskEvent } = store;

const TitleSchema = v.pipe(
  TextSchema,
  v.trim(),
  v.nonEmpty("must not be empty"),
  v.maxLength(200, "must be 200 characters at most"),
);
const PrioritySchema = v.picklist(PRIORITIES, `must be one of ${PRIORITIES.join(", ")}`);
const ids = v.optional(v.pipe(v.array(v.string()), v.maxLength(100, "must be 100 tasks at most")), []);

export function checkStepPace(context: Context, type: string, from: string): void {
  const refusal = (limit: number): string =>
    `${from} has taken ${limit} ${type} steps in a minute (limits.mailPerMinute). Wait, then try again.`;
  checkPace(context, [type], from, refusal);
}

function admit(context: Context, from: string, ...texts: string[]): void {
  checkStepPace(context, taskEvent.type, from);
  for (const it of texts) checkTextSize(Buffer.byteLength(it));
  refuseSecrets(texts);
}

export interface TaskResult extends TaskDetails {
  /** False if it was so already. */
  changed: boolean;
  /** The tasks that waited for this one, if it has just ended. */
  dependents: Task[];
  /** What the step's mail did to wake anyone. */
  wake: WakeReport[];
}

/** In a receipt, a long history is left out. It is then the first so many bytes of the file of the task's steps. */
export interface Abridged {
  historyBytes?: number;
}

function stepped(context: Context, id: string, events: Committed[]): TaskResult & Abridged {
  const task = current(context, findTask(context.db, id));
  const ended = events.length && isOver(task.state);
  const dependents = ended ? store.dependentsOf(context.db, task.id).map((it) => current(context, it)) : [];
  const last = store.lastStep(context.db, task.id);
  // Another machine has no such file.
  const long = last && last.number > LONG_HISTORY && !context.world.asker ? last : undefined;
  const details = store.detailsOf(context, task, long?.seq);
  return { ...details, changed: events.length > 0, dependents, wake: [], historyBytes: long?.end };
}

function mailSent(_: TaskResult & Abridged, events: Committed[]): SentMail[] {
  return events.flatMap((event) => mailOf(event) ?? []).map(({ header, held }) => ({ id: header.id, held }));
}

export const addRule = defineRule({
  type: "task-add",
  atHome: true,
  schema: v.strictObject({
    title: TitleSchema,
    body: v.optional(TextSchema, ""),
    owner: v.optional(v.string()),
    role: v.optional(v.string()),
    priority: v.optional(PrioritySchema, "normal"),
    after: ids,
    link: v.optional(v.string()),
  }),
  decide(context, { from, input: { title, body, owner, role, priority, after, link } }): Draft[] {
    const { db, team } = context;
    admit(context, from, title, body);
    if (owner !== undefined && role !== undefined) refuse("Give --owner or --role, not both. Nothing was added.");
    const stored = store.newTask(context, {
      ...{ title, priority, creator: from },
      role: role === undefined ? null : roleNamed(team, role),
      after: [...new Set(after.map((typed) => findTask(db, typed).id))],
      link: link === undefined ? null : findMessage(db, link).id,
    });
    const move = { context, from, task: store.withBlocks(db, stored), text: body, on: [] };
    const plan = owner === undefined ? undefined : assign({ ...move, to: memberNamed(team, owner) });
    const set = { ...stored, ...plan?.set };
    return [
      taskDraft(from, { task: stored.id, step: "add", text: body, set }),
      ...tellDrafts(context, from, stored, plan?.tell ?? []),
    ];
  },
  answer: (context, _, events) => stepped(context, (events[0]?.data as store.TaskData | undefined)?.task ?? "", events),
  sent: mailSent,
});

const STEPS = {
  ...{ claim, assign, release, block, unblock, done, cancel, comment, set: correct },
  ...{ review, approve, reject, merge, conflict },
};
export type StepName = keyof typeof STEPS;

/** A task that moves on, or back, is no longer the landing queue's. */
function leavingQueue({ id, state, landed, check, reason }: Task, step: StepName, { set }: Plan): Plan["set"] {
  if (!set.state || step === "approve") return {};
  if (landed && !["reject", "cancel", "merge", "conflict"].includes(step))
    refuse(`${id} has landed, and is done once the operator merges it. For more work, add another task.`);
  return {
    ...(landed && step !== "merge" && { landed: null }),
    ...(check?.status === "running" && { check: null }),
    ...(state === "approved" && reason !== null && { reason: null }),
  };
}

export const stepRule = defineRule({
  type: "task-step",
  atHome: true,
  schema: v.strictObject({
    step: v.picklist(Object.keys(STEPS) as StepName[]),
    id: v.string(),
    text: v.optional(TextSchema, ""),
    to: v.optional(v.string()),
    on: ids,
    title: v.optional(TitleSchema),
    priority: v.optional(PrioritySchema),
    commit: v.optional(v.string()),
    seen: v.optional(v.string()),
    branch: v.optional(v.pipe(TextSchema, v.regex(/^[^\s\p{C}]{1,250}$/u, "must be the name of a branch"))),
  }),
  decide(context, { from, input: { step, id, seen, ...input } }): Draft[] {
    const { db } = context;
    admit(context, from, input.text, input.title ?? "");
    const stored = findTask(db, id);
    checkSeen(stored, seen);
    // An owner that turns up before anyone has noticed its absence is in time.
    const lapsed = stored.owner !== from && store.isAbandoned(context, stored);
    const task = store.withBlocks(db, lapsed ? { ...stored, ...store.FREED } : stored);
    const talks = step === "comment";
    if (!talks && isOver(task.state)) {
      refuse(`${task.id} is already ${task.state}. For more work, add another task.`);
    }
    const text = input.text.trim() ? input.text : "";
    const plan: Plan | undefined = STEPS[step]({ context, from, task, ...input, text });
    if (!plan) return [];
    const startsAnew = task.tried.length > 0 && ["assign", "review", "reject"].includes(step);
    const set = {
      ...(lapsed && store.FREED),
      ...(startsAnew && { tried: [] }),
      ...leavingQueue(task, step, plan),
      ...plan.set,
    };
    return [
      taskDraft(from, { task: task.id, step, detail: plan.detail, text: text || undefined, set }),
      ...tellDrafts(context, from, task, plan.tell ?? []),
      ...(talks || step === "set" ? [] : closeDrafts(db, from, task, step === "claim")),
      ...(lapsed ? lapseNotice(context, stored) : []),
    ];
  },
  answer: (context, { input }, events) => stepped(context, input.id, events),
  sent: mailSent,
});

export const showRule = defineRule({
  type: "task-show",
  atHome: true,
  schema: v.object({ id: v.string() }),
  answer(context, { input }): TaskDetails {
    const task = current(context, findTask(context.db, input.id));
    return { ...store.detailsOf(context, task), cost: costOfTask(context.db, task.id) };
  },
});

/** The most urgent first, and of those the oldest. */
export function unfinishedTasks(context: Context): Task[] {
  return store
    .selectTasks(context.db, store.UNFINISHED)
    .map((task) => current(context, task))
    .sort(byUrgency);
}

export const listRule = defineRule({
  type: "task-list",
  atHome: true,
  schema: v.object({
    owner: v.optional(v.string()),
    state: v.optional(v.picklist(TASK_STATES, `must be one of ${TASK_STATES.join(", ")}`)),
    all: v.optional(v.boolean()),
    limit: LimitSchema,
  }),
  answer(context, { input: { owner, state, all, limit } }): Task[] {
    const { db, team } = context;
    // Someone who has left the team still owns what they finished.
    const known = owner && store.selectTasks(db, "json ->> 'owner' = ?", normalName(owner)).length;
    const name = owner && (known ? normalName(owner) : memberNamed(team, owner));
    const ended = all || isOver(state) ? store.selectTasks(db, `NOT ${store.UNFINISHED}`) : [];
    const places = new Map(ended.map(({ id }) => [id, store.lastStep(db, id)?.seq ?? 0]));
    ended.sort((a, b) => (places.get(b.id) ?? 0) - (places.get(a.id) ?? 0));
    const found = [...unfinishedTasks(context), ...ended.map((task) => current(context, task))].filter(
      (task) => (!name || task.owner === name) && (!state || task.state === state),
    );
    return upTo(found, limit);
  },
});
