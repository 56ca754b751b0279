// A plan is the tasks that a manager has made for one request of the operator's. Its end wakes the manager, once.

import { oneLine } from "../../base/text";
import type { Committed, Draft } from "../../events/event";
import type { Context, Db } from "../../events/feature";
import type { Header } from "../../message/format";
import { newId, shortId } from "../../message/id";
import { OPERATOR, SYSTEM } from "../../team/names";
import { closeEvent, mailDraft, PLAN_KIND, stateDraft } from "../mail/events";
import { messageById, OPEN_FOR, selectMessages } from "../mail/store";
import { mailOf } from "../tasks/mail";
import { selectTasks, type TaskData, taskEvent, withBlocks } from "../tasks/store";
import { isOver, type Task, waitsFor } from "../tasks/task";
import { depthInRun } from "./depth";
import { canMove, isAtWork, troubleOf } from "./moving";
import { activeRun, hasPending } from "./store";

/** `plans` has those whose manager has acted since it last heard. `moved`: someone else has taken a step since. */
export const PLAN_TABLES = `
  CREATE TABLE planned (task TEXT PRIMARY KEY, request TEXT, agent TEXT) WITHOUT ROWID;
  CREATE INDEX planned_by_request ON planned (request, agent);
  CREATE TABLE plans (request TEXT, agent TEXT, depth INTEGER, moved INTEGER, PRIMARY KEY (request, agent));`;

interface Plan {
  request: string;
  agent: string;
  depth: number;
}

const TASKS_LISTED = 30;

/** The operator's dispatch that the agent is at work on: the one that it names, or else its run's, or else the newest. */
function requestOf(db: Db, agent: string, link: string | null): string | undefined {
  const sql = `WITH own AS (SELECT id FROM messages WHERE thread IN (SELECT thread FROM threads WHERE run = ?2))
    SELECT message FROM wakes WHERE agent = ?1 AND sender = '${OPERATOR}' AND cause = 'dispatch' AND (state != 'pending' OR rung)
      AND message IN (SELECT id FROM own UNION SELECT message FROM owing WHERE sender = '${OPERATOR}')
    ORDER BY message IS ?3 DESC, message IN own DESC, rowid DESC LIMIT 1`;
  return db.get<{ message: string }>(sql, agent, activeRun(db, agent)?.id ?? "", link)?.message;
}

export function followPlans(db: Db, event: Committed): void {
  const { type, actor, data } = event;
  const header = mailOf(event)?.header;
  if (header?.from === SYSTEM && header.kind === PLAN_KIND)
    db.run("DELETE FROM plans WHERE request = ? AND agent = ?", header.in_reply_to ?? "", header.to[0] ?? "");
  if (type !== taskEvent.type) return;
  const { step, task, set } = data as TaskData;
  const request = step === "add" && actor !== OPERATOR && requestOf(db, actor, set.link ?? null);
  if (request) db.run("INSERT OR REPLACE INTO planned VALUES (?, ?, ?)", task, request, actor);
  const plan = db.get<Plan>("SELECT request, agent FROM planned WHERE task = ?", task);
  if (!plan) return;
  if (actor !== plan.agent) {
    // Work that lands starts a new chain.
    const sql = "UPDATE plans SET moved = 1, depth = iif(?, 1, depth) WHERE request = ? AND agent = ?";
    db.run(sql, set.landed ? 1 : 0, plan.request, plan.agent);
  } else if (["add", "assign", "unblock"].includes(step))
    db.run("INSERT OR REPLACE INTO plans VALUES (?, ?, ?, 0)", plan.request, actor, depthInRun(db, actor));
}

function tasksOf(db: Db, { request, agent }: Plan): Task[] {
  const where = "id IN (SELECT task FROM planned WHERE request = ? AND agent = ?)";
  return selectTasks(db, where, request, agent).map((task) => withBlocks(db, task));
}

function moves(context: Context, plan: Plan): boolean {
  const known = new Map<string, boolean>();
  return tasksOf(context.db, plan).some((task) => canMove(context, task, known));
}

/** It is a manager that will be woken when one of its plans ends. */
export function awaitsPlan(context: Context, agent: string): boolean {
  const plans = context.db.all<Plan & { moved: number }>("SELECT * FROM plans WHERE agent = ?", agent);
  return Boolean(context.team.agents.get(agent)?.manager) && plans.some((plan) => plan.moved || moves(context, plan));
}

export function endedPlans(context: Context): Plan[] {
  const { db, team } = context;
  return [...team.agents.values()]
    .filter(({ name, manager }) => manager && !isAtWork(context, name) && !hasPending(db, name))
    .flatMap(({ name }) => db.all<Plan>("SELECT * FROM plans WHERE agent = ? AND moved", name))
    .filter((plan) => !moves(context, plan));
}

/** It holds nobody's words. */
function lineOf(context: Context, task: Task): string {
  const { id, state, landed } = task;
  if (landed || isOver(state)) return `- ${id} ${landed ? "has landed" : `is ${state}`}`;
  const [why, command] = troubleOf(context, task, 0) ?? [waitsFor(task) || "waits for someone to take it up"];
  return `- ${id} ${why}${command ? `: ${command}` : ""}`;
}

export function planDrafts(context: Context, plan: Plan): Draft[] {
  const { db, now } = context;
  const asked = messageById(db, plan.request)?.header as Header;
  const tasks = tasksOf(db, plan);
  const left = tasks.filter(({ state, landed }) => !landed && !["done", "cancelled", "approved"].includes(state));
  const listed = [...left, ...tasks.filter((task) => !left.includes(task))].slice(0, TASKS_LISTED);
  const id = newId();
  const body = [
    `The tasks that you made for ${shortId(plan.request)} have gone as far as they can.`,
    ...listed.map((task) => lineOf(context, task)),
    ...(tasks.length > listed.length ? ["- and more: aipass task list --all"] : []),
    `Report to the operator: \`aipass reply ${shortId(id)} "REPORT"\``,
    ...(left.length ? ["Or change the plan and end your turn; you are then woken again when it ends."] : []),
  ];
  const header: Header = {
    ...{ id, from: SYSTEM, to: [plan.agent], date: now.toISOString(), kind: PLAN_KIND, dispatch: true },
    subject: `${left.length ? "Stuck" : "Finished"}: ${oneLine(asked.subject, 200)}`,
    thread: asked.thread,
    in_reply_to: asked.id,
  };
  return [mailDraft(header, [Buffer.from(`${body.join("\n")}\n`)], { depth: plan.depth })];
}

/** One report answers both the request and the news of its plan. */
export function closeTogether({ db }: Context, event: Committed): Draft[] {
  const { header, closes } = mailOf(event) ?? {};
  const answered = closes && header?.in_reply_to && messageById(db, header.in_reply_to)?.header;
  if (!answered || ![OPERATOR, SYSTEM].includes(answered.from) || !answered.dispatch) return [];
  const request = answered.from === SYSTEM && answered.kind === PLAN_KIND ? (answered.in_reply_to ?? "") : answered.id;
  const where = `thread = ? AND ${OPEN_FOR} AND id != ?
    AND (id = ?4 OR (kind = '${PLAN_KIND}' AND sender = '${SYSTEM}' AND json ->> '$.header.in_reply_to' = ?4))`;
  return selectMessages(db, where, answered.thread, header.from, answered.id, request).map((it) =>
    stateDraft(closeEvent, header.from, it),
  );
}
