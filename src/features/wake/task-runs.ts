// Which tasks a run was for, and so what each task has cost.

import type { Committed } from "../../events/event";
import type { Db } from "../../events/feature";
import { readEvent } from "../mail/events";
import { type TaskData, taskEvent } from "../tasks/store";
import { heardEvent, runEvent, stopEvent } from "./events";
import { activeRun, TAKEN } from "./store";

/** `run_steps` has the kinds of step that a run's agent took in it. */
export const TASK_RUN_TABLES = `
  CREATE TABLE task_runs (task TEXT, run TEXT, PRIMARY KEY (task, run)) WITHOUT ROWID;
  CREATE INDEX task_runs_by_run ON task_runs (run);
  CREATE TABLE run_steps (run TEXT, step TEXT, PRIMARY KEY (run, step)) WITHOUT ROWID;`;

/** Work on the task itself, as against handing it out or talking of it. */
const WORK = ["claim", "review", "approve", "reject", "done"];

export function followTaskRuns(db: Db, { type, actor, data }: Committed): void {
  const isStep = type === taskEvent.type;
  if (!isStep && ![runEvent, heardEvent, readEvent, stopEvent].some((it) => it.type === type)) return;
  const { agent = actor, id, messages = [id] } = data as { agent?: string; id: string; messages?: string[] };
  const run = activeRun(db, agent)?.id;
  if (!run) return;
  if (isStep) {
    const { task, step } = data as TaskData;
    db.run("INSERT OR IGNORE INTO run_steps VALUES (?, ?)", run, step);
    if (WORK.includes(step)) db.run("INSERT OR IGNORE INTO task_runs VALUES (?, ?)", task, run);
    return;
  }
  // At its start, a run also takes over what earlier runs still owe.
  const among = type === runEvent.type || type === stopEvent.type ? null : JSON.stringify(messages);
  const sql = `INSERT OR IGNORE INTO task_runs SELECT json ->> 'task', ?1 FROM wakes CROSS JOIN messages ON id = message
    WHERE ${among ? "message IN (SELECT value FROM json_each(?3)) AND +state = 'taken'" : `${TAKEN} AND ?3 IS NULL`}
    AND agent = ?2 AND json ->> 'task' IS NOT NULL`;
  db.run(sql, run, agent, among);
}
