import { type Cost, totalCost } from "../../base/cost";
import type { Db } from "../../events/feature";

export interface TaskCost extends Cost {
  /** The ids of the runs that worked on it, oldest first. */
  runs: string[];
}

/** A run that was for several tasks is shared out evenly. */
export function costOfTask(db: Db, task: string): TaskCost {
  const runs = db.all<Cost & { id: string }>(
    `SELECT id, dollars / n AS dollars, tokens / n AS tokens, estimated, unpriced OR ended IS NULL AS unpriced
      FROM (SELECT run, (SELECT count(*) FROM task_runs WHERE run = own.run) AS n FROM task_runs own WHERE task = ?)
      JOIN runs ON id = run ORDER BY runs.rowid`,
    task,
  );
  return { ...totalCost(runs), runs: runs.map(({ id }) => id) };
}
