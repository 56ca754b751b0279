// What waits for the operator. It is worked out from the state, so each thing leaves the list by being dealt with.

import * as v from "valibot";
import { oneLine } from "../../base/text";
import { type Context, type Db, defineRule } from "../../events/feature";
import { shortId } from "../../message/id";
import { openingCommand, STOP_KINDS, type Stop, stopText } from "../../sandbox/stopped";
import { OPERATOR, SYSTEM } from "../../team/names";
import { queueObstacle } from "../landing/branch";
import { NO_ANSWER, type NoticeData } from "../mail/events";
import { STOPS_KEPT_MS } from "../mail/guarding";
import { heldFor, heldMessages } from "../mail/holding";
import { type Stored, selectMessages } from "../mail/store";
import { TASK_KIND, type TaskMail } from "../tasks/mail";
import { historyOf, selectSteps, selectTasks } from "../tasks/store";
import { selectWakes } from "../wake/store";
import { NEED_KINDS, type Need, type NeedKind } from "./entry";
import { limitsReached, stuckDispatches, stuckTasks } from "./stuck";

export const NEEDS_TABLES = `CREATE INDEX copies_for_operator ON copies (id) WHERE member = '${OPERATOR}' AND state = 'new';`;

/** Of each source, the newest so many. */
const MOST = 200;

function ofMail({ id, header, task }: TaskMail & Stored, kind: NeedKind, more: Partial<Need> = {}): Need {
  const agent = header.from === SYSTEM ? null : header.from;
  const summary = `${agent ? `${agent}: ` : ""}${oneLine(header.subject, 150)}`;
  const command = `aipass view ${shortId(id)}`;
  return { id, kind, agent, date: header.date, summary, command, message: id, thread: header.thread, task, ...more };
}

/** None for a notice of something that is listed in its own right, or has been dealt with. */
function ofNotice({ db }: Context, notice: Stored & NoticeData): Need | undefined {
  const { kind } = notice.header;
  const { topic } = notice.about ?? {};
  if (kind === "escalation" || kind === "storm" || kind === "bug") return ofMail(notice, "escalation");
  const stalled = kind === NO_ANSWER || topic === "not-woken";
  // Those of another machine are listed in their own right only there.
  if (!notice.via && (topic === "held" || topic === "proposal")) return undefined;
  if (!notice.via && (stalled || topic === "limit") && !isAboutAnswer(db, notice)) return undefined;
  return ofMail(notice, topic === "limit" ? "limit" : stalled || topic === "run-failed" ? "stalled" : "notice");
}

/** A wake for an answer that was refused for good leaves no open dispatch to list. */
function isAboutAnswer(db: Db, { header, about }: NoticeData): boolean {
  const where = "message = ? AND agent = ? AND cause = 'answer' AND state = 'done' AND run IS NULL";
  return selectWakes(db, where, header.in_reply_to ?? "", about?.agent ?? "").length > 0;
}

/** It tells of a step by which the task itself is listed. */
function repeatsTask({ db }: Context, { task, header }: TaskMail): boolean {
  const steps = task ? historyOf(db, task) : [];
  return steps.some(
    ({ step, date }) => date === header.date && ["block", "approve", "lapse", "hold", "pass"].includes(step),
  );
}

/** A question waits until it is closed; other mail, until it is read. */
function mail(context: Context): Need[] {
  const { db } = context;
  const newest = (ids: string): Stored[] =>
    selectMessages(db, `id IN (${ids} ORDER BY 1 DESC LIMIT ${MOST})`).filter(({ header }) => !header.imported);
  const asked = newest(`SELECT message FROM owing WHERE member = '${OPERATOR}' AND sender != '${SYSTEM}'`);
  const unread = newest(`SELECT id FROM copies WHERE member = '${OPERATOR}' AND state = 'new'`);
  const sql = `SELECT id FROM copies WHERE member = '${OPERATOR}' AND state = 'new' ORDER BY 1 DESC LIMIT 1 OFFSET ${MOST}`;
  const [last] = selectMessages(db, `id IN (${sql})`).filter(({ header }) => !header.imported);
  const rest = {
    id: "older-mail",
    agent: null,
    summary: "You have older unread mail too",
    command: "aipass inbox --limit 0",
  };
  return [
    ...(last ? [ofMail(last, "mail", rest)] : []),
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

function toMerge({ db, team }: Context): Need[] {
  return selectTasks(db, "state = 'approved' AND json ->> 'reason' IS NULL").flatMap(({ id, title, owner, landed }) => {
    const [step] = selectSteps(db, id, "step = 'approve' ORDER BY seq DESC LIMIT 1");
    if (!step || !(landed || queueObstacle(team))) return [];
    return {
      id: `${id}-${Date.parse(step.date)}${landed ? "-landed" : ""}`,
      kind: "review",
      agent: owner,
      date: step.date,
      summary: `${id} ${landed ? "has landed, and " : ""}waits for your merge: ${oneLine(title, 80)}`,
      command: `aipass task merge ${landed ? "--all" : id}`,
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
  const sources = [prompts, mail, held, toMerge, proposals, limitsReached, stuckTasks, stuckDispatches, sandboxStops];
  return sources
    .flatMap((source) => source(context))
    .sort((a, b) => NEED_KINDS.indexOf(a.kind) - NEED_KINDS.indexOf(b.kind) || a.date.localeCompare(b.date));
}

export const needsRule = defineRule({ type: "needs", operatorOnly: true, schema: v.object({}), answer: needsOf });
