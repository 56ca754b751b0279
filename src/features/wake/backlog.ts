// Beside the commit loop: gives ready tasks to free agents by their role, and wakes a manager whose plan has ended.

import type { Committed, Draft } from "../../events/event";
import type { Context, Writer } from "../../events/feature";
import type { Agent } from "../../team/team";
import { stepDrafts } from "../tasks/mail";
import { briefing } from "../tasks/passing";
import { loadOf, takersOf } from "../tasks/roles";
import { handOver } from "../tasks/steps";
import { selectTasks, type TaskData, taskEvent, withBlocks } from "../tasks/store";
import { byUrgency, roleOf, type Task } from "../tasks/task";
import { judgeFor } from "./deciding";
import { isAtWork } from "./moving";
import { endedPlans, planDrafts } from "./plans";
import { hasPending } from "./store";
import type { Verdict } from "./table";

const LOOK_MS = 1000;

const READY = `state = 'open' AND json ->> 'role' = ? AND json ->> 'owner' IS NULL AND json ->> 'reason' IS NULL
  AND NOT EXISTS (SELECT 1 FROM task_waits JOIN tasks waited ON waited.id = after
    WHERE task = tasks.id AND waited.state != 'done' AND waited.json ->> 'landed' IS NULL)`;

/** The task that the agent would get next: the most urgent, and of those the oldest. */
export function nextFor(context: Context, agent: Agent): Task | undefined {
  const role = roleOf(agent);
  const task = (role ? selectTasks(context.db, READY, role) : [])
    .sort(byUrgency)
    .find((it) => takersOf(context, it).includes(agent));
  return task && withBlocks(context.db, task);
}

/** What would come of a dispatch to it now. */
export function verdictFor(context: Context, agent: string): Verdict {
  return judgeFor(context, agent)({ message: "", agent, cause: "dispatch", depth: 1 });
}

/** A task is not left with an agent that a limit holds, since another may be free sooner. */
function isFree(context: Context, { name }: Agent): boolean {
  if (loadOf(context, name)) return false;
  const { outcome, limit } = verdictFor(context, name);
  return outcome !== "queued" && !limit;
}

/** Each is applied before the next is chosen. */
function* giveDrafts(context: Context): Iterable<Draft> {
  for (const agent of context.team.agents.values()) {
    const { name } = agent;
    const task = roleOf(agent) && !isAtWork(context, name) && !hasPending(context.db, name) && nextFor(context, agent);
    if (!task || !isFree(context, agent)) continue;
    const tell = [handOver({ context, task }, name, briefing(context, task, name))];
    yield* stepDrafts(context, task, "give", { set: { state: "open", owner: name }, detail: `to @${name}`, tell });
  }
}

/** So that `task add` can say who has got it. */
export function giveWhenAdded(context: Context, { type, data }: Committed): Iterable<Draft> {
  const isAdded = type === taskEvent.type && (data as TaskData).step === "add" && (data as TaskData).set.role;
  return isAdded ? giveDrafts(context) : [];
}

export class Backlog {
  private looked = { at: Number.NEGATIVE_INFINITY, facts: "" };

  constructor(private readonly writer: Writer) {}

  tick(): void {
    const { db } = this.writer.context();
    const facts = JSON.stringify(
      db.get(`SELECT (SELECT max(seq) FROM task_steps) AS step, (SELECT max(ended) FROM runs) AS run,
        (SELECT count(*) FROM pauses) AS paused`),
    );
    if (facts === this.looked.facts && performance.now() - this.looked.at < LOOK_MS) return;
    this.looked = { at: performance.now(), facts };
    this.writer.transact((context, record) => {
      for (const draft of giveDrafts(context)) record([draft]);
      for (const plan of endedPlans(context)) record(planDrafts(context, plan));
    });
  }
}
