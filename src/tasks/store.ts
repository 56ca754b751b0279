// Tasks in the writer's state, and the one event that changes them.
import path from "node:path";
import { type Context, type Db, defineEvent, type SqlValue } from "../events/feature";
import { fileNameOf, type Header } from "../message/format";
import { refuse } from "../team/errors";
import { OPERATOR } from "../team/names";
import { leaseOn, leaseUntil, setLease, standingOf } from "./leases";
import { type Task, type TaskDetails, type TaskStep, taskId } from "./task";

export const TASK_TABLES = `
  CREATE TABLE tasks (id TEXT PRIMARY KEY, state TEXT, json TEXT);
  CREATE INDEX tasks_by_state ON tasks (state);
  CREATE TABLE task_steps (seq INTEGER PRIMARY KEY, task TEXT, json TEXT);
  CREATE INDEX task_steps_by_task ON task_steps (task);`;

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
  return rows.map(({ json }) => JSON.parse(json) as StoredTask);
}

export function findTask(db: Db, typed: string): StoredTask {
  const id = taskId(typed);
  return selectTasks(db, "id = ?", id)[0] ?? refuse(`There is no task ${id}. \`aipass task list --all\` shows them.`);
}

export function dependentsOf(db: Db, id: string): StoredTask[] {
  return selectTasks(db, "state = 'open' AND ? IN (SELECT value FROM json_each(tasks.json, '$.after'))", id);
}

export function updateTask(db: Db, id: string, set: Partial<StoredTask>): StoredTask {
  const task = { id, ...selectTasks(db, "id = ?", id)[0], ...set } as StoredTask;
  const sql = "INSERT INTO tasks VALUES (?1, ?2, ?3) ON CONFLICT (id) DO UPDATE SET state = ?2, json = ?3";
  db.run(sql, id, task.state, JSON.stringify(task));
  return task;
}

export const taskEvent = defineEvent<TaskData>({
  type: "task",
  describe: ({ task, step, detail, set }, actor) =>
    `${actor}: ${step} ${task}${detail ? ` ${detail}` : ""}${set.title ? `: ${set.title}` : ""}`,
  apply(db, { actor, at, data: { task: id, set, step, detail, text } }) {
    const { state, owner } = updateTask(db, id, { ...set, updated: at });
    if (set.state) setLease(db, "task", id, state === "claimed" ? owner : null, at);
    const entry: TaskStep = { step, by: actor, date: at, detail, text };
    db.run("INSERT INTO task_steps (task, json) VALUES (?, ?)", id, JSON.stringify(entry));
  },
});

export const FREED = { state: "open", owner: null } as const;

/** Its owner's lease has run out, or its owner has left the team. */
export function isAbandoned(context: Context, { id, state, owner }: StoredTask): boolean {
  if (state === "open") return owner !== null && owner !== OPERATOR && !context.team.agents.has(owner);
  const lease = state === "claimed" && leaseOn(context.db, "task", id);
  return Boolean(lease && standingOf(context, lease) === "lapsed");
}

export function withBlocks(db: Db, task: StoredTask): Task {
  const blockedBy = task.after.filter((id) => !db.get("SELECT 1 FROM tasks WHERE id = ? AND state = 'done'", id));
  const blocked = task.state === "open" && (blockedBy.length > 0 || task.reason !== null);
  return { ...task, state: blocked ? "blocked" : task.state, blockedBy, leaseUntil: null };
}

/** As it stands now, whether or not the end of its lease has been committed yet. */
export function current(context: Context, stored: StoredTask): Task {
  const task = withBlocks(context.db, isAbandoned(context, stored) ? { ...stored, ...FREED } : stored);
  const lease = task.state === "claimed" && leaseOn(context.db, "task", task.id);
  return lease ? { ...task, leaseUntil: leaseUntil(context, lease) } : task;
}

export function historyOf(db: Db, id: string): TaskStep[] {
  const rows = db.all<{ json: string }>("SELECT json FROM task_steps WHERE task = ? ORDER BY seq", id);
  return rows.map(({ json }) => JSON.parse(json) as TaskStep);
}

export function detailsOf({ db, team }: Context, task: Task): TaskDetails {
  const [added, ...history] = historyOf(db, task.id);
  const file = fileNameOf({ id: task.id, from: task.creator, subject: task.title } as Header);
  return { ...task, body: added?.text ?? "", history, path: path.join(team.paths.tasks, file) };
}
