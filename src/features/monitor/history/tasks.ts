// A task's evidence, and the landing queue, as the operator reviews them.

import * as v from "valibot";
import type { Committed } from "../../../events/event";
import { type Db, defineRule } from "../../../events/feature";
import { queueObstacle } from "../../landing/branch";
import { queuedTasks } from "../../landing/planning";
import { landedTasks, lastLanding } from "../../landing/store";
import { costOfTask, type TaskCost } from "../../tasks/cost";
import { current, findTask, selectTasks, type TaskData, taskEvent } from "../../tasks/store";
import type { Check, Task } from "../../tasks/task";
import { selectRuns } from "../../wake/store";
import { brief, type ChainRun } from "./chain";

export const CHECK_TABLES = `
  CREATE TABLE task_checks (task TEXT, date TEXT, json TEXT, PRIMARY KEY (task, date)) WITHOUT ROWID;`;

/** Of checks, and of runs. */
const MOST = 50;

export function followChecks(db: Db, { type, data }: Committed): void {
  const check = type === taskEvent.type ? (data as TaskData).set.check : undefined;
  if (check?.digest)
    db.run("REPLACE INTO task_checks VALUES (?, ?, ?)", (data as TaskData).task, check.date, JSON.stringify(check));
}

export const evidenceRule = defineRule({
  type: "history-task",
  operatorOnly: true,
  atHome: true,
  schema: v.object({ id: v.string() }),
  answer({ db }, { input }): { checks: Check[]; runs: ChainRun[] } {
    const { id } = findTask(db, input.id);
    const checks = db.all<{ json: string }>(
      `SELECT json FROM task_checks WHERE task = ? ORDER BY date DESC LIMIT ${MOST}`,
      id,
    );
    const runs = selectRuns(
      db,
      `id IN (SELECT run FROM task_runs WHERE task = ?) ORDER BY rowid DESC LIMIT ${MOST}`,
      id,
    );
    return { checks: checks.map(({ json }) => JSON.parse(json) as Check), runs: runs.map(brief) };
  },
});

export interface LandingState {
  /** What waits for a check or to land, the next first. */
  queue: Task[];
  /** What the operator's merge would take, in its order. */
  toMerge: (Task & { cost: TaskCost })[];
  /** The team's branch, while it has work that the base lacks. */
  tip: string | null;
  /** Why nothing lands by itself. */
  obstacle: string | null;
}

export const landingStateRule = defineRule({
  type: "history-landing",
  operatorOnly: true,
  atHome: true,
  schema: v.object({}),
  answer(context): LandingState {
    const { db, team } = context;
    const obstacle = queueObstacle(team) ?? null;
    const landed = landedTasks(db);
    const approved = obstacle ? selectTasks(db, "state = 'approved' AND json ->> 'landed' IS NULL") : [];
    return {
      queue: obstacle ? [] : queuedTasks(context).map((task) => current(context, task)),
      toMerge: [...landed, ...approved].map((task) => ({ ...current(context, task), cost: costOfTask(db, task.id) })),
      tip: (landed.length && lastLanding(db)?.tip) || null,
      obstacle,
    };
  },
});
