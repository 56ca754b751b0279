// Tasks in the writer's state, and the one event that changes them.

import path from "node:path";
import { refuse } from "../../base/errors";
import type { Committed, Draft } from "../../events/event";
import { type Context, type Db, defineEvent, type SqlValue } from "../../events/feature";
import { fileNameOf, type Header } from "../../message/format";
import { OPERATOR } from "../../team/names";
import { checkLog, teamPaths } from "../../team/paths";
import { stepsFile } from "./history";
import { leaseOn, leaseUntil, setLease, standingOf } from "./leases";
import { type Task, type TaskDetails, type TaskStep, taskId } from "./task";

export const TASK_TABLES = `
  CREATE TABLE tasks (id TEXT PRIMARY KEY, state TEXT, changed TEXT, json TEXT);
  CREATE INDEX tasks_by_state ON tasks (state);
  CREATE INDEX tasks_by_role ON tasks (json ->> 'role') WHERE state = 'open';
  CREATE TABLE task_waits (after TEXT, task TEXT, PRIMARY KEY (after, task)) WITHOUT ROWID;
  CREATE INDEX task_waits_by_task ON task_waits (task);
  CREATE TABLE task_steps (seq INTEGER PRIMARY KEY, task TEXT, step TEXT, number INTEGER, end INTEGER,
    oid TEXT UNIQUE, json TEXT);
  CREATE INDEX task_steps_by_task ON task_steps (task);
  CREATE INDEX task_steps_by_step ON task_steps (task, step);`;

export const UNFINISHED = "state IN ('open', 'claimed', 'review', 'approved')";

/** A blocked task is stored as open. */
export type StoredTask = Omit<Task, "blockedBy" | "leaseUntil">;

export interface TaskData extends Pick<TaskStep, "step" | "detail" | "text"> {
  task: string;
  /** The fields that change. */
  set: Partial<StoredTask>;
}

export function selectTasks(db: Db, where: string, ...values: SqlValue[]): StoredTask[] {
  const rows = db.all<{ json: string }>(`SELECT json FROM tasks WHERE ${where} ORDER BY rowid`, ...values);
  return rows.map(({ json }) => {
    const task = JSON.parse(json) as StoredTask;
    // Format 1 has none of these.
    const { role = null, tried = [], check = null, landed = null } = task as Partial<StoredTask>;
    return { ...task, role, tried, check, landed };
  });
}

export function findTask(db: Db, typed: string): StoredTask {
  const id = taskId(typed);
  return selectTasks(db, "id = ?", id)[0] ?? refuse(`There is no task ${id}. \`aipass task list --all\` shows them.`);
}

export function dependentsOf(db: Db, id: string): StoredTask[] {
  return selectTasks(db, "+state = 'open' AND id IN (SELECT task FROM task_waits WHERE after = ?)", id);
}

export function updateTask(db: Db, id: string, set: Partial<StoredTask>): StoredTask {
  const task = { id, ...selectTasks(db, "id = ?", id)[0], ...set } as StoredTask;
  const sql = `INSERT INTO tasks VALUES (?1, ?2, ?3, ?4)
    ON CONFLICT (id) DO UPDATE SET state = ?2, changed = coalesce(?3, changed), json = ?4`;
  db.run(sql, id, task.state, set.updated ?? null, JSON.stringify(task));
  if (set.after) db.run("DELETE FROM task_waits WHERE task = ?", id);
  for (const after of set.after ?? []) db.run("INSERT OR IGNORE INTO task_waits VALUES (?, ?)", after, id);
  return task;
}

/** `number` counts from 0, for the step that added the task. `end` is where it ends in the file of the task's steps. */
export function lastStep(db: Db, id: string): { seq: number; number: number; end: number } | undefined {
  return db.get("SELECT seq, number, end FROM task_steps WHERE task = ? ORDER BY seq DESC LIMIT 1", id);
}

function lineOf({ actor, at, data: { step, detail, text } }: Committed<TaskData>): string {
  return `${JSON.stringify({ step, by: actor, date: at, detail, text } satisfies TaskStep)}\n`;
}

export const taskEvent = defineEvent<TaskData>({
  type: "task",
  describe: ({ task, step, detail, set }, actor) =>
    `${actor}: ${step} ${task}${detail ? ` ${detail}` : ""}${set.title ? `: ${set.title}` : ""}`,
  apply(db, event) {
    const { at, data } = event;
    const { task: id, set } = data;
    const { state, owner } = updateTask(db, id, { ...set, updated: at });
    if (set.state) setLease(db, "task", id, state === "claimed" ? owner : null, at);
    const line = lineOf(event);
    const last = lastStep(db, id);
    db.run(
      "INSERT INTO task_steps (task, step, number, end, oid, json) VALUES (?, ?, ?, ?, ?, ?)",
      ...[id, data.step, last ? last.number + 1 : 0, (last?.end ?? 0) + Buffer.byteLength(line), event.commit, line],
    );
  },
  views(db, root, event) {
    const part = lineOf(event);
    const end = db.get<{ end: number }>("SELECT end FROM task_steps WHERE oid = ?", event.commit)?.end ?? 0;
    return [{ path: stepsFile(teamPaths(root), event.data.task), part, offset: end - Buffer.byteLength(part) }];
  },
});

export function taskDraft(actor: string, data: TaskData): Draft {
  return taskEvent.draft(actor, data, { trailers: { Task: data.task } });
}

export const FREED = { state: "open", owner: null } as const;

/** `ahead` is the number of tasks that are drafted and not yet applied. */
export function newTask(
  { db, now }: Context,
  given: Pick<Task, "title" | "priority" | "creator"> & Partial<StoredTask>,
  ahead = 0,
): StoredTask {
  const id = `t${(db.get<{ n: number }>("SELECT max(rowid) AS n FROM tasks")?.n ?? 0) + ahead + 1}`;
  const [{ title, priority, creator }, at] = [given, now.toISOString()];
  return {
    ...{ id, title, ...FREED, priority, creator, lead: creator, role: null, tried: [], created: at, updated: at },
    ...{ after: [], link: null, reason: null, thread: null, review: null, check: null, landed: null },
    ...given,
  };
}

/** Its owner's lease has run out, or its owner has left the team. */
export function isAbandoned(context: Context, { id, state, owner }: StoredTask): boolean {
  if (state === "open") return owner !== null && owner !== OPERATOR && !context.team.agents.has(owner);
  const lease = state === "claimed" && leaseOn(context.db, "task", id);
  return Boolean(lease && standingOf(context, lease) === "lapsed");
}

export function withBlocks(db: Db, task: StoredTask): Task {
  const isThere = "SELECT 1 FROM tasks WHERE id = ? AND (state = 'done' OR json ->> 'landed' IS NOT NULL)";
  const blockedBy = task.after.filter((id) => !db.get(isThere, id));
  const blocked = task.state === "open" && (blockedBy.length > 0 || task.reason !== null);
  return { ...task, state: blocked ? "blocked" : task.state, blockedBy, leaseUntil: null };
}

/** As it stands now, whether or not the end of its lease has been committed yet. */
export function current(context: Context, stored: StoredTask): Task {
  const task = withBlocks(context.db, isAbandoned(context, stored) ? { ...stored, ...FREED } : stored);
  if (task.check?.digest) task.check = { ...task.check, log: checkLog(context.team.paths, task.check.digest) };
  const lease = task.state === "claimed" && leaseOn(context.db, "task", task.id);
  return lease ? { ...task, leaseUntil: leaseUntil(context, lease) } : task;
}

export function selectSteps(db: Db, id: string, where: string, ...values: SqlValue[]): TaskStep[] {
  const rows = db.all<{ json: string }>(`SELECT json FROM task_steps WHERE task = ? AND ${where}`, id, ...values);
  return rows.map(({ json }) => JSON.parse(json) as TaskStep);
}

export function historyOf(db: Db, id: string): TaskStep[] {
  return selectSteps(db, id, "1 ORDER BY seq");
}

/** Its history holds only the steps after `since`, if that is given. */
export function detailsOf({ db, team }: Context, task: Task, since = 0): TaskDetails {
  const [added] = selectSteps(db, task.id, "1 ORDER BY seq LIMIT 1");
  const history = selectSteps(db, task.id, "seq > ? AND number > 0 ORDER BY seq", since);
  const file = fileNameOf({ id: task.id, from: task.creator, subject: task.title } as Header);
  return { ...task, body: added?.text ?? "", history, path: path.join(team.paths.tasks, file) };
}
