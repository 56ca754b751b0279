// From a delivery to a wake: gathers the facts for the table, and drafts what it decides.

import type { Committed, Draft } from "../../events/event";
import type { Context, Db } from "../../events/feature";
import { shortId } from "../../message/id";
import { elsewhere } from "../../team/machines";
import { OPERATOR, SYSTEM } from "../../team/names";
import { activityOf } from "../../team/presence";
import { limitsOf } from "../../team/team";
import { closeEvent, mailEvent, NO_ANSWER, noticeDraft, PLAN_KIND } from "../mail/events";
import { approveEvent } from "../mail/holding";
import { endsReport } from "../mail/reports";
import { type MailData, messageById, type Stored } from "../mail/store";
import { TASK_KIND, type TaskMail } from "../tasks/mail";
import { isMetered, reserved, spent } from "./budget";
import { depthOf } from "./depth";
import { type WakeData, wakeEvent } from "./events";
import { outageFor, outageText } from "./outages";
import { activeRun, after, before, isAwaited, isPaused, PROMISED, RUNG } from "./store";
import { isMadeUp, type Verdict, type WakeFacts, wakeVerdict } from "./table";
import { awaitsNewsOf, closedInSilence, owesAnswer } from "./unanswered";

/** How long an `ask` gets to take its answer before the asker is woken for it. */
const ASK_GRACE_S = 10;

export type WakeRequest = Pick<WakeData, "message" | "agent" | "cause" | "depth"> & {
  notBefore?: string | null;
  attempts?: number;
  /** Who asks for it, if that is not the message's sender. */
  sender?: string;
};

/** Runs that use up a place. One that waits in `ask` doesn't, or a full house could never be answered. */
export function runsUnderWay({ db, now }: Context): number {
  const sql =
    "SELECT count(*) AS n FROM runs WHERE ended IS NULL AND agent NOT IN (SELECT asker FROM asks WHERE until > ?)";
  return db.get<{ n: number }>(sql, now.toISOString())?.n ?? 0;
}

/** Judges wake requests on one agent. `promised` is the number of other agents whose runs are about to start. */
export function judgeFor(context: Context, name: string, promised = 0): (request: WakeRequest) => Verdict {
  const { db, team, now, world } = context;
  const agent = team.agents.get(name);
  const later = (time?: string | null): string | undefined => (time && time > now.toISOString() ? time : undefined);
  const woken = db.get<{ n: number }>(
    "SELECT count(*) AS n FROM wakings WHERE agent = ? AND at > ?",
    name,
    before(now, 1),
  );
  const outage = agent && outageFor(db, agent);
  const standing = {
    agent,
    session: activityOf(world.sessions(name).filter(({ run }) => !run)),
    running: activeRun(db, name) !== undefined,
    rung: db.get(`SELECT 1 FROM wakes WHERE ${RUNG} AND agent = ? LIMIT 1`, name) !== undefined,
    paused: isPaused(db),
    wakesThisHour: woken?.n ?? 0,
    runsNow: runsUnderWay(context) + promised,
    spent: spent(db, now, name),
    teamSpent: spent(db, now, null),
    limits: limitsOf(team, agent),
    reserved: isMetered(agent) ? reserved(db) : undefined,
    outage: outage && later(outage.until) && `${outageText(outage)}, and is tried again at ${outage.until}`,
  };
  return ({ message, cause, depth, notBefore, attempts, sender }) => {
    const { from, kind } = messageById(db, message)?.header ?? {};
    const wakesManager =
      sender === OPERATOR || from === OPERATOR || from === name || (from === SYSTEM && kind === PLAN_KIND);
    const delay =
      later(notBefore) && (attempts ? `it is tried again at ${notBefore}` : "it is already waiting for this answer");
    const facts: WakeFacts = { ...standing, cause, depth, wakesManager, delay };
    // Looking for the runtime costs I/O, so it is done only when it matters.
    const verdict = wakeVerdict(facts);
    return agent && verdict.action === "start" ? wakeVerdict({ ...facts, obstacle: world.obstacle(agent) }) : verdict;
  };
}

/** The decision and, for a refusal, one notice an hour to the sender and the operator. */
export function wakeDrafts(context: Context, request: WakeRequest, verdict: Verdict): Draft[] {
  const { outcome, reason, limit } = verdict;
  const { db, now, team } = context;
  const { message, agent, cause, depth, sender } = request;
  const decided = wakeEvent.draft(SYSTEM, {
    message,
    agent,
    sender: sender === OPERATOR ? sender : undefined,
    cause,
    depth,
    outcome,
    reason,
    notBefore: request.notBefore ?? undefined,
    pending: isMadeUp(verdict) || undefined,
  });
  const mail: TaskMail | undefined = messageById(db, message);
  if (outcome !== "refused" || !mail) return [decided];
  const { header } = mail;
  const recent = `SELECT 1 FROM wakes WHERE agent = ? AND outcome = 'refused' AND reason = ? AND at > ?
    AND sender = coalesce(?, sender) ORDER BY at DESC LIMIT 1`;
  const wasRefused = (sender: string | null): unknown => db.get(recent, agent, reason, before(now, 1), sender);
  const to = [
    ...(wasRefused(null) ? [] : [OPERATOR]),
    ...(team.agents.has(header.from) && !wasRefused(header.from) ? [header.from] : []),
  ];
  const again = mail.task
    ? `repeat \`aipass task assign\` or \`review\` for ${mail.task}, with some text`
    : `dispatch again, or have the operator run \`aipass wake ${shortId(message)}\``;
  const next = isMadeUp(verdict)
    ? "It is woken by itself once that limit allows."
    : `The wake is not made up later: once it can be woken, ${again}.`;
  const body = `${shortId(message)} from @${header.from} is in ${agent}'s inbox, but ${agent} was not woken: ${reason}.\n${next}\nFor the next hour, only the output of a dispatch says so again.\n`;
  const about = { topic: limit ? "limit" : "not-woken", agent } as const;
  const more = { thread: header.thread, in_reply_to: message, about };
  return to.length ? [decided, noticeDraft(context, to, `${agent} was not woken`, body, more)] : [decided];
}

function wakeRequestOf(context: Context, message: Stored & TaskMail, agent: string): WakeRequest | undefined {
  const { db, now } = context;
  const { header } = message;
  const original = message.closes && header.in_reply_to ? messageById(db, header.in_reply_to)?.header : undefined;
  const answers =
    (original?.dispatch && original.from === agent && agent !== header.from) ||
    endsReport(db, header, agent) ||
    (header.from === SYSTEM && header.kind === NO_ANSWER && owesAnswer(db, agent)) ||
    (header.kind === TASK_KIND && !header.dispatch && awaitsNewsOf(db, agent, message.task));
  if (!answers && !header.dispatch) return undefined;
  const notBefore = answers && isAwaited(db, original?.id ?? "", now) ? after(now, ASK_GRACE_S) : undefined;
  return {
    message: header.id,
    agent,
    cause: answers ? "answer" : "dispatch",
    depth: depthOf(context, message),
    notBefore,
  };
}

/** The number of other agents whose runs are about to start. It takes one step for each, however many wakes that has. */
function othersPromised(db: Db, agent: string): number {
  const sql = `WITH RECURSIVE promised (name) AS (SELECT '' UNION ALL
      SELECT (SELECT min(agent) FROM wakes WHERE ${PROMISED} AND agent > name) FROM promised WHERE name IS NOT NULL)
    SELECT count(*) AS n FROM promised WHERE name NOT IN ('', ?)`;
  return db.get<{ n: number }>(sql, agent)?.n ?? 0;
}

/** Follows each delivery with the wakes that it calls for, one at a time, so that each sees the one before. */
export function* react(context: Context, event: Committed): Iterable<Draft> {
  const { db } = context;
  if (event.type === closeEvent.type) return yield* closedInSilence(context, event as Committed<{ id: string }>);
  let delivered: { id: string; members: string[] };
  if (event.type === approveEvent.type) delivered = event.data as typeof delivered;
  else if (event.type === mailEvent.type) {
    const { header, held = [], closes } = event.data as MailData;
    if (!header.dispatch && !closes && !header.kind) return;
    delivered = { id: header.id, members: header.to.filter((member) => !held.includes(member)) };
  } else return;

  const message = messageById(db, delivered.id);
  for (const member of delivered.members) {
    if (elsewhere(context.team, member)) continue;
    if (message?.via?.handled?.includes(member)) continue;
    const request = message && wakeRequestOf(context, message, member);
    if (!request) continue;
    yield* wakeDrafts(context, request, judgeFor(context, member, othersPromised(db, member))(request));
  }
}
