// What waits for the operator. It is worked out from the state, so each thing leaves the list by being dealt with.

import * as v from "valibot";
import { oneLine } from "../../base/text";
import { type Context, defineRule } from "../../events/feature";
import { shortId } from "../../message/id";
import type { Stop } from "../../sandbox/stopped";
import { openingCommand, STOP_KINDS, stopText } from "../../sandbox/stopped";
import { OPERATOR, SYSTEM } from "../../team/names";
import { activityOf } from "../../team/presence";
import { queueObstacle } from "../landing/branch";
import { NO_ANSWER, type NoticeData } from "../mail/events";
import { STOPS_KEPT_MS } from "../mail/guarding";
import { heldFor, heldMessages } from "../mail/holding";
import { messageById, type Stored, selectMessages } from "../mail/store";
import { TASK_KIND, type TaskMail } from "../tasks/mail";
import { findTask, historyOf, selectTasks } from "../tasks/store";
import { activeRun, after, before, selectWakes } from "../wake/store";
import { NEED_KINDS, type Need, type NeedKind } from "./entry";
import { STALL_HOURS, stuckTasks } from "./stuck";

export const NEEDS_TABLES = `CREATE INDEX copies_for_operator ON copies (id) WHERE member = '${OPERATOR}' AND state = 'new';`;

/** Of each source, the newest so many. */
const MOST = 200;

function ofMail({ id, header, task }: TaskMail & Stored, kind: NeedKind, more: Partial<Need> = {}): Need {
  const agent = header.from === SYSTEM ? null : header.from;
  const summary = `${agent ? `${agent}: ` : ""}${oneLine(header.subject, 150)}`;
  const command = `aipass view ${shortId(id)}`;
  return { id, kind, agent, date: header.date, summary, command, message: id, thread: header.thread, task, ...more };
}

function owesRefused(db: Context["db"], agent: string): boolean {
  const owed = "SELECT 1 FROM owing CROSS JOIN wakes USING (message) WHERE member = ? AND agent = member";
  return db.all(`${owed} AND outcome = 'refused' LIMIT 1`, agent).length > 0;
}

/** None for a notice of something that is listed in its own right, or has been dealt with. */
function ofNotice({ db }: Context, notice: Stored & NoticeData): Need | undefined {
  const { kind, subject, in_reply_to = "" } = notice.header;
  const { topic, agent } = notice.about ?? {};
  // Those of another machine are listed only there.
  if ((topic === "held" || topic === "proposal") && !notice.via) return undefined;
  if (kind === "escalation" || kind === "storm" || kind === "bug") return ofMail(notice, "escalation");
  const stalled = kind === NO_ANSWER || topic === "run-failed" || topic === "not-woken";
  const [wake] = agent ? selectWakes(db, "message = ? AND agent = ?", in_reply_to, agent) : [];
  // One notice stands for an hour of refusals, so it stays while any of them is unanswered.
  if (topic === "not-woken" && wake?.cause === "dispatch" && !owesRefused(db, wake.agent)) return undefined;
  const more = wake && { agent, summary: `${subject}: ${oneLine(wake.reason, 150)}` };
  return ofMail(notice, topic === "limit" ? "limit" : stalled ? "stalled" : "notice", more);
}

/** It tells of a step by which the task itself is listed. */
function repeatsTask({ db }: Context, { task, header }: TaskMail): boolean {
  const steps = task ? historyOf(db, task) : [];
  return steps.some(({ step, date }) => date === header.date && ["block", "approve", "lapse", "hold"].includes(step));
}

/** A question waits until it is closed; other mail, until it is read. */
function mail(context: Context): Need[] {
  const { db } = context;
  const newest = (ids: string): Stored[] =>
    selectMessages(db, `id IN (${ids} ORDER BY 1 DESC LIMIT ${MOST})`).filter(({ header }) => !header.imported);
  const asked = newest(`SELECT message FROM owing WHERE member = '${OPERATOR}' AND sender != '${SYSTEM}'`);
  const unread = newest(`SELECT id FROM copies WHERE member = '${OPERATOR}' AND state = 'new'`);
  return [
    ...asked.map((it) => ofMail(it, it.header.kind === TASK_KIND ? "review" : "question")),
    ...unread.flatMap((it) => {
      if (repeatsTask(context, it)) return [];
      return (it.header.from === SYSTEM ? ofNotice(context, it) : !it.header.dispatch && ofMail(it, "mail")) || [];
    }),
  ].filter(({ agent }) => agent !== OPERATOR);
}

/** Without its subject, as in every listing of held mail but `aipass held`. */
function held({ db }: Context): Need[] {
  return heldMessages(db)
    .slice(-MOST)
    .map((it) =>
      ofMail(it, "held", {
        id: `held-${it.id}`,
        summary: `Mail from ${it.header.from} to ${oneLine(heldFor(db, it.id).join(", "))} is held`,
        command: `aipass held ${shortId(it.id)}`,
      }),
    );
}

function tasks({ db, team }: Context): Need[] {
  const lapsed = "EXISTS (SELECT 1 FROM task_steps s WHERE task = tasks.id AND s.json ->> 'step' = 'lapse')";
  const where = `state = 'approved' OR (state = 'open' AND (json ->> 'reason' IS NOT NULL OR ${lapsed}))`;
  return selectTasks(db, where).flatMap(({ id, state, title, owner, reason, landed }) => {
    const isApproved = state === "approved";
    if (isApproved && !landed && reason === null && !queueObstacle(team)) return [];
    const steps = historyOf(db, id).filter(({ step }) => step !== "comment");
    const blocked = state === "open" && reason !== null;
    const step =
      blocked || isApproved ? steps.findLast(({ step }) => step === (blocked ? "block" : "approve")) : steps.at(-1);
    if (!step || !(isApproved || (blocked && step.by !== OPERATOR) || step.step === "lapse")) return [];
    const toMerge = isApproved && reason === null;
    const stuck = isApproved ? "can't land" : blocked ? "is blocked" : "lost its owner";
    const what = toMerge ? `${landed ? "has landed, and " : ""}waits for your merge` : stuck;
    return {
      id: `${id}-${Date.parse(step.date)}${landed ? "-landed" : ""}`,
      kind: toMerge ? "review" : "stalled",
      agent: owner,
      date: step.date,
      summary: `${id} ${what}: ${oneLine(title, 80)}${reason === null ? "" : ` (${oneLine(reason, 80)})`}`,
      command: `aipass task ${toMerge ? "merge" : "show"} ${landed ? "--all" : id}`,
      task: id,
    };
  });
}

function proposals({ db }: Context): Need[] {
  const of = (table: string, noun: string, verb: string): Need[] =>
    db
      .all<{ id: string; agent: string; date: string }>(
        `SELECT id, coalesce(json ->> 'author', json ->> 'agent') AS agent, json ->> 'date' AS date FROM ${table}
          WHERE state = 'proposed'`,
      )
      .map((it) => ({
        ...it,
        kind: "review",
        summary: `${it.agent} proposes ${noun}`,
        command: `aipass ${verb} show ${shortId(it.id)}`,
      }));
  return [...of("lessons", "a lesson", "lesson"), ...of("role_changes", "a change to its role", "role")];
}

/** Dispatches that an agent has heard of and left, of which no notice would tell. A task has its lease. */
function forgotten({ db, team, now, world }: Context): Need[] {
  // CROSS keeps SQLite from starting with all the wakes there have been.
  const owed = db.all<{ message: string; member: string; at: string }>(
    `SELECT message, member, o.at FROM owing o CROSS JOIN wakes w USING (message) WHERE agent = member AND o.at < ?
      AND state = 'done' AND outcome IN ('woken', 'queued') ORDER BY o.at DESC LIMIT ${MOST}`,
    before(now, STALL_HOURS),
  );
  return owed.flatMap(({ message, member, at }) => {
    const dispatch = messageById(db, message);
    if (!dispatch || dispatch.header.kind === TASK_KIND || !team.agents.has(member)) return [];
    if (activeRun(db, member) || activityOf(world.sessions(member)) === "working") return [];
    return ofMail(dispatch, "stalled", {
      id: `${message}-${member}`,
      agent: member,
      date: after(at, STALL_HOURS * 3600),
      summary: `${member} hasn't answered ${dispatch.header.from}: ${oneLine(dispatch.header.subject, 120)}`,
      command: `aipass thread ${shortId(message)}`,
    });
  });
}

/** Until it is opened, or for a day. */
function sandboxStops({ db, team, now }: Context): Need[] {
  const sql = "SELECT * FROM sandbox_stops WHERE at > ? ORDER BY at DESC LIMIT 20";
  const stops = db.all<Stop & { agent: string; at: string }>(
    sql,
    new Date(now.getTime() - STOPS_KEPT_MS).toISOString(),
  );
  return stops.flatMap((stop) => {
    const agent = STOP_KINDS.includes(stop.kind) && team.agents.get(stop.agent);
    const command = agent && openingCommand(team, agent, process.env, stop);
    const summary = `The sandbox stopped ${stop.agent} at ${stopText(team, stop)}`;
    const id = `sandbox-${stop.agent}-${stop.kind}-${stop.target}-${Date.parse(stop.at)}`;
    return command ? { id, kind: "notice", agent: stop.agent, date: stop.at, summary, command } : [];
  });
}

function prompts({ team, world }: Context): Need[] {
  return [...team.agents.keys()].flatMap((agent) =>
    world
      .sessions(agent)
      .filter(({ activity }) => activity === "waiting")
      .map(({ since, process }) => ({
        id: `prompt-${agent}-${process.pid}-${Date.parse(since)}`,
        kind: "prompt",
        agent,
        date: since,
        summary: `${agent}'s session waits at a permission prompt`,
        command: null,
      })),
  );
}

/** The most pressing kind first, and in each kind the oldest. */
export function needsOf(context: Context): Need[] {
  const needs = [prompts, mail, held, tasks, proposals, forgotten, sandboxStops].flatMap((source) => source(context));
  const stuck = stuckTasks(context).filter(({ id }) => !needs.some((it) => it.id === id));
  // A notice that a task's mail went unanswered says less than the task's own item.
  const threads = new Set(stuck.map(({ task = "" }) => findTask(context.db, task).thread));
  return [...needs.filter(({ kind, thread }) => !(kind === "stalled" && thread && threads.has(thread))), ...stuck].sort(
    (a, b) => NEED_KINDS.indexOf(a.kind) - NEED_KINDS.indexOf(b.kind) || a.date.localeCompare(b.date),
  );
}

export const needsRule = defineRule({ type: "needs", operatorOnly: true, schema: v.object({}), answer: needsOf });
