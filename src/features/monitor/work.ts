// What each agent is on, and what its runs have cost.

import * as v from "valibot";
import { type Cost, totalCost } from "../../base/cost";
import { oneLine } from "../../base/text";
import { defineRule } from "../../events/feature";
import { messageById } from "../mail/store";
import { costOfTask, type TaskCost } from "../tasks/cost";
import { selectSteps, selectTasks, withBlocks } from "../tasks/store";
import type { Task, TaskStep } from "../tasks/task";
import { type RunEntry, runsRule } from "../wake/rules";
import { COST_COLUMNS, selectRuns } from "../wake/store";

export interface Work extends Cost {
  agent: string;
  /** The subject of the mail that started its run. */
  cause: string | null;
  task: { id: string; title: string } | null;
}

export const workRule = defineRule({
  type: "work",
  operatorOnly: true,
  schema: v.object({ since: v.string() }),
  answer({ db, team }, { input }): Work[] {
    const spend = db.all<Cost & { agent: string }>(
      `SELECT agent, ${COST_COLUMNS} FROM runs WHERE ended >= ? GROUP BY agent`,
      input.since,
    );
    const [runs, claimed] = [selectRuns(db, "ended IS NULL"), selectTasks(db, "state = 'claimed'")];
    return [...team.agents.keys()].map((agent) => {
      const cause = messageById(db, runs.find((run) => run.agent === agent)?.messages[0] ?? "");
      const task = claimed.findLast(({ owner }) => owner === agent);
      return {
        agent,
        ...totalCost(spend.filter((it) => it.agent === agent)),
        cause: cause ? oneLine(cause.header.subject) : null,
        task: task ? { id: task.id, title: oneLine(task.title) } : null,
      };
    });
  },
});

/** The runs that have been under way at any time since, oldest first. */
export const runsSinceRule = defineRule({
  type: "runs-since",
  operatorOnly: true,
  schema: workRule.schema,
  answer(context, asked): RunEntry[] {
    const { since } = asked.input;
    // The plus makes SQLite use the index, instead of walking from the oldest run.
    const sql = `SELECT (SELECT max(rowid) FROM runs) - min(+rowid) + 1 AS n FROM runs WHERE ended IS NULL OR ended >= ?`;
    const limit = context.db.get<{ n: number | null }>(sql, since)?.n;
    const newest = limit ? runsRule.answer(context, { ...asked, input: { limit } }, []) : [];
    return newest.filter(({ ended }) => ended === null || ended >= since).reverse();
  },
});

export interface TaskNews extends Pick<Task, "id" | "title" | "state" | "owner" | "landed"> {
  /** Whether it has landed, or was finished in another way, in that time. */
  finished: boolean;
  /** Each time that it went back to its author. */
  sentBack: Pick<TaskStep, "step" | "by" | "date" | "text">[];
  /** Of all its runs, also the earlier ones. */
  cost: TaskCost;
}

const BACK = ["reject", "red", "conflict", "return"];

/** The tasks in which anything has happened since. */
export const tasksSinceRule = defineRule({
  type: "tasks-since",
  operatorOnly: true,
  schema: workRule.schema,
  answer: ({ db }, { input: { since } }): TaskNews[] =>
    selectTasks(db, "json ->> 'updated' >= ?", since).map((stored) => {
      const { id, title, state, owner, landed } = withBlocks(db, stored);
      const steps = selectSteps(db, id, "json ->> 'date' >= ? ORDER BY seq", since);
      const finished = steps.some(({ step }) => (landed ? step === "land" : step === "done" || step === "merge"));
      const sentBack = steps
        .filter(({ step }) => BACK.includes(step))
        .map(({ step, by, date, text }) => ({ step, by, date, text: oneLine(text ?? "", 200) }));
      return { id, title, state, owner, landed, finished, sentBack, cost: costOfTask(db, id) };
    }),
});
