// The tasks that a run has left unfinished: each is continued while there is progress, and passed on when there is none.

import type { Draft } from "../../events/event";
import type { Context } from "../../events/feature";
import { shortId } from "../../message/id";
import { stepDrafts } from "../tasks/mail";
import { latestSteps, passDrafts } from "../tasks/passing";
import { handOver, reviewMail } from "../tasks/steps";
import { selectTasks, withBlocks } from "../tasks/store";
import { type Task, turnOf } from "../tasks/task";
import type { Run, RunEnd, Wake } from "./store";

const MOST_IN_A_ROW = { stall: 2, remind: 5 };

export interface Unfinished {
  task: Task;
  /** Those of the run's wakes that are about it. */
  wakes: Wake[];
}

/** The run's tasks that still wait for its agent, less those for which it will be woken anyway. */
export function unfinishedBy({ db }: Context, { id, agent }: Run): Unfinished[] {
  return selectTasks(db, "id IN (SELECT task FROM task_runs WHERE run = ?)", id).flatMap((stored) => {
    const task = withBlocks(db, stored);
    if (turnOf(task) !== agent || (task.state === "review" && task.tried.includes(agent))) return [];
    const sql =
      "SELECT wakes.* FROM dispatches JOIN wakes ON message = id AND agent = member WHERE task = ? AND member = ?";
    const wakes = db.all<Wake>(sql, task.id, agent);
    return wakes.some(({ state }) => state === "pending")
      ? []
      : { task, wakes: wakes.filter(({ state }) => state === "taken") };
  });
}

/** `remind`: its agent made commits, and then chose to stop. `stall`: it made no progress. `wait`: through no fault of its own. */
export type Fate = "continue" | "remind" | "stall" | "pass" | "stop" | "wait";

/** Whether so many runs in a row have ended in this way that the task is passed on. */
export function isLastTry({ db }: Context, { id }: Task, fate: Fate): boolean {
  return (fate === "remind" || fate === "stall") && latestSteps(db, id, fate).length + 1 >= MOST_IN_A_ROW[fate];
}

/** Notes in the task's history how the run ended, and asks again where no wake is left to repeat. */
export function fateDrafts(
  context: Context,
  { task, wakes }: Unfinished,
  fate: Fate,
  end: RunEnd,
  lastWords: string,
): Draft[] {
  const { id, agent, reason } = end;
  const detail = `after @${agent}'s run ${shortId(id)}: ${reason ?? (task.state === "review" ? "it gave no verdict" : "it left the task unfinished")}`;
  if (fate === "pass")
    return [...stepDrafts(context, task, "stall", { set: {}, detail }), ...passDrafts(context, task, agent, lastWords)];
  const words = "Your last run left this unfinished.";
  const mail =
    task.state === "review" && task.review
      ? reviewMail(task, task.review, words)
      : handOver({ context, task }, agent, words);
  const tell = wakes.length || fate === "stop" ? [] : [mail];
  // A task that only waited its turn in a run that went well has nothing to note.
  const isNews =
    fate === "wait" ? false : fate !== "continue" || reason || latestSteps(context.db, task.id, "stall").length;
  return isNews || tell.length
    ? stepDrafts(context, task, fate === "wait" ? "continue" : fate, { set: {}, detail, tell })
    : [];
}
