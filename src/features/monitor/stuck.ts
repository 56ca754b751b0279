// Tasks that nobody is at work on, and that nothing will move by itself.

import { oneLine } from "../../base/text";
import type { Context } from "../../events/feature";
import { elsewhere } from "../../team/machines";
import { OPERATOR } from "../../team/names";
import { activityOf } from "../../team/presence";
import { findTask, selectTasks, withBlocks } from "../tasks/store";
import type { Task } from "../tasks/task";
import { activeRun, before, PENDING } from "../wake/store";
import type { Need } from "./entry";

/** How long work may lie where a person might still take it up. */
export const STALL_HOURS = 1;

/** It is at work, will be woken, or has asked someone and is woken by the answer. */
function willMove({ db, team, world }: Context, agent: string): boolean {
  return (
    Boolean(elsewhere(team, agent) || activeRun(db, agent)) ||
    ["working", "waiting"].includes(activityOf(world.sessions(agent))) ||
    db.get(`SELECT 1 FROM wakes WHERE ${PENDING} AND agent = ? LIMIT 1`, agent) !== undefined ||
    db.get(
      `SELECT 1 FROM owing JOIN messages ON id = message WHERE owing.sender = ? AND json ->> 'task' IS NULL LIMIT 1`,
      agent,
    ) !== undefined
  );
}

/** Why it is stuck, and the command that frees it. */
function trouble(context: Context, task: Task): [why: string, command: string] | undefined {
  const { db, team, world, now } = context;
  const { id, state, owner, review, check, blockedBy, updated } = task;
  const isOld = updated < before(now, STALL_HOURS);
  if (state === "blocked") {
    const cancelled = blockedBy.find((it) => findTask(db, it).state === "cancelled");
    return cancelled ? [`waits for ${cancelled}, which was cancelled`, `aipass task unblock ${id}`] : undefined;
  }
  const member = state === "review" ? review?.reviewer : owner;
  if (!member) return isOld ? ["has no owner", `aipass task assign ${id} @NAME`] : undefined;
  if (member === OPERATOR || check?.status === "running") return undefined;
  const agent = team.agents.get(member);
  const hasPerson = agent?.runtime === "none" || world.sessions(member).length > 0;
  if (agent && (willMove(context, member) || (hasPerson && !isOld))) return undefined;
  return state === "review"
    ? [`has no verdict from ${member}`, `aipass task assign ${id} @${owner} "Please give your verdict"`]
    : [`is ${member}'s, who has stopped`, `aipass task assign ${id} @${member} "Carry on"`];
}

export function stuckTasks(context: Context): Need[] {
  const { db } = context;
  return selectTasks(db, "state IN ('open', 'claimed', 'review') AND json ->> 'reason' IS NULL").flatMap((stored) => {
    const { id, title, owner, updated } = stored;
    const [why, command] = trouble(context, withBlocks(db, stored)) ?? [];
    const summary = `${id} ${why}: ${oneLine(title, 80)}`;
    const need = { id: `${id}-${Date.parse(updated)}`, agent: owner, date: updated, summary, task: id };
    return command ? { ...need, kind: "stalled", command } : [];
  });
}
