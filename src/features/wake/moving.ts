// Whether a task is being worked on, or will be by itself; and if not, why, and what frees it.

import type { Context } from "../../events/feature";
import { elsewhere } from "../../team/machines";
import { OPERATOR } from "../../team/names";
import { activityOf } from "../../team/presence";
import { queueObstacle } from "../landing/branch";
import { latestSteps } from "../tasks/passing";
import { loadOf, takersOf } from "../tasks/roles";
import { findTask, historyOf, selectTasks, UNFINISHED, withBlocks } from "../tasks/store";
import { isOver, type Task, turnOf } from "../tasks/task";
import { activeRun, before, hasPending, PENDING, selectWakes, TAKEN } from "./store";

/** How long work may lie where a person might still take it up. */
export const STALL_HOURS = 1;

export function isAtWork({ db, world }: Context, agent: string): boolean {
  return activeRun(db, agent) !== undefined || ["working", "waiting"].includes(activityOf(world.sessions(agent)));
}

/** Of the unfinished tasks that it leads, those that are another's to do and have changed since. */
export function handedOut({ db }: Context, agent: string, since: string): Task[] {
  return selectTasks(db, `${UNFINISHED} AND json ->> 'lead' = ? AND changed >= ?`, agent, since)
    .filter(
      ({ state, owner, role, reason }) => (owner ?? role) && owner !== agent && state !== "approved" && reason === null,
    )
    .map((task) => withBlocks(db, task));
}

/**
 * It will be woken by an answer, by a task that it has handed out or at a time, so what it owes can wait for that run.
 * One task needn't wait for another's review. `waiting` are the agents that in turn wait for this one.
 */
export function awaitsAnother(
  context: Context,
  agent: string,
  since: string,
  owes: "task" | "answer",
  waiting: string[] = [],
): boolean {
  const { db } = context;
  const asked = `SELECT 1 FROM owing JOIN messages ON id = message WHERE owing.sender = ?1 AND member != ?1 AND at >= ?2
    ${owes === "task" ? "AND json ->> 'task' IS NULL" : ""} LIMIT 1`;
  const comesBack = "SELECT 1 FROM schedules WHERE maker = ?1 AND recipient = ?1 AND made >= ?2";
  const known = new Map<string, boolean>();
  return (
    [asked, comesBack].some((sql) => db.get(sql, agent, since)) ||
    db.get(`SELECT 1 FROM wakes WHERE ${PENDING} AND agent = ? AND cause = 'answer' LIMIT 1`, agent) !== undefined ||
    handedOut(context, agent, since).some((task) => canMove(context, task, known, [...waiting, agent]))
  );
}

function willMove(context: Context, agent: string, waiting: string[]): boolean {
  const { db, team } = context;
  if (waiting.includes(agent)) return false;
  if (elsewhere(team, agent) || isAtWork(context, agent) || hasPending(db, agent)) return true;
  const since = selectWakes(db, `${TAKEN} AND agent = ?`, agent)[0]?.at ?? before(context.now, 24);
  return awaitsAnother(context, agent, since, "task", waiting);
}

export type Trouble = [why: string, command: string];

function withNoOwner(context: Context, task: Task, isOld: boolean): Trouble | undefined {
  const { id, tried, role } = task;
  const command = `aipass task assign ${id} @NAME`;
  if (takersOf(context, task).length) return undefined;
  if (latestSteps(context.db, id, "lapse").length) return ["lost its owner", command];
  // The last of them has the newest work.
  const last = tried.findLast((name) => name !== task.lead && context.team.agents.has(name)) ?? "NAME";
  if (tried.length) return [`got nowhere with ${tried.join(" and ")}`, `aipass task assign ${id} @${last} "Carry on"`];
  if (role) return [`has no ${role} who may take it and whose runs get anywhere`, command];
  return isOld ? ["has no owner", command] : undefined;
}

/** None while it moves, or waits only for other tasks. `patience`: a person may take it up within that many hours. */
export function troubleOf(
  context: Context,
  task: Task,
  patience = STALL_HOURS,
  waiting: string[] = [],
): Trouble | undefined {
  const { db, team, world, now } = context;
  const { id, state, owner, blockedBy, reason, updated, tried } = task;
  const isOld = updated <= before(now, patience);
  if (state === "approved")
    return reason === null
      ? undefined
      : ["can't land", task.check ? `aipass task show ${id}` : `aipass task reject ${id} "WHAT TO CHANGE"`];
  if (state === "blocked") {
    const cancelled = blockedBy.find((it) => findTask(db, it).state === "cancelled");
    const isNews =
      reason !== null && (isOld || historyOf(db, id).findLast(({ step }) => step === "block")?.by !== OPERATOR);
    if (!cancelled && !isNews) return undefined;
    return [isNews ? "is blocked" : `waits for ${cancelled}, which was cancelled`, `aipass task unblock ${id}`];
  }
  if (state === "open" && !owner) return withNoOwner(context, task, isOld);
  const member = turnOf(task);
  const hasDispatch = (to: string): unknown => db.get("SELECT 1 FROM dispatches WHERE task = ? AND member = ?", id, to);
  if (member === OPERATOR && state !== "review" && isOld && !hasDispatch(OPERATOR))
    return ["is yours", `aipass task done ${id}`];
  if (!member || member === OPERATOR) return undefined;
  const agent = team.agents.get(member);
  const hasPerson = agent?.runtime === "none" || world.sessions(member).length > 0;
  const wasPassed = state === "review" && tried.includes(member);
  const mover = wasPassed ? task.lead : member;
  const isAsked = !wasPassed || hasDispatch(mover);
  if (agent && isAsked && (willMove(context, mover, waiting) || (hasPerson && updated > before(now, STALL_HOURS))))
    return undefined;
  return state === "review"
    ? [`has no verdict from ${member}`, `aipass task assign ${id} @${owner} "Please give your verdict"`]
    : [`is ${member}'s, who has stopped`, `aipass task assign ${id} @${member} "Carry on"`];
}

/** Whether it will get further with no help from its lead or the operator. `known` keeps the answers so far. */
export function canMove(
  context: Context,
  task: Task,
  known = new Map<string, boolean>(),
  waiting: string[] = [],
): boolean {
  const { db, team } = context;
  const { id, state, landed, owner, blockedBy } = task;
  const byId = (other: string): boolean => canMove(context, withBlocks(db, findTask(db, other)), known, waiting);
  const find = (): boolean => {
    if (isOver(state) || landed || troubleOf(context, task, 0, waiting)) return false;
    if (state === "approved") return !queueObstacle(team);
    if (state === "blocked") return blockedBy.some(byId);
    if (state !== "open" || owner) return turnOf(task) !== OPERATOR;
    return takersOf(context, task).some(
      ({ name }) =>
        !loadOf(context, name) || willMove(context, name, waiting) || team.agents.get(name)?.runtime === "none",
    );
  };
  if (!known.has(id)) known.set(id, find());
  return known.get(id) ?? false;
}
