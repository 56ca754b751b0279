import { count } from "../../base/text";
import type { Committed } from "../../events/event";
import { type Db, defineEvent } from "../../events/feature";
import { shortId } from "../../message/id";
import { SYSTEM } from "../../team/names";
import { closeEvent, isMail, readEvent } from "../mail/events";
import { type Decision, rejectEvent } from "../mail/holding";
import { type MailData, messageById } from "../mail/store";
import { noteOutage } from "./outages";
import {
  activeRun,
  after,
  costOfRun,
  PENDING,
  type RunEnd,
  type RunStart,
  selectRuns,
  selectWakes,
  TAKEN,
  type Wake,
} from "./store";

export type WakeData = Pick<Wake, "message" | "agent" | "cause" | "depth" | "outcome" | "reason"> & {
  notBefore?: string;
  /** The operator, where that asks for it and may not be the message's sender. */
  sender?: string;
  /** It is refused only for now. */
  pending?: true;
};

export const wakeEvent = defineEvent<WakeData>({
  type: "wake",
  describe: ({ agent, message, outcome, reason }) => `${agent} ${outcome} for ${shortId(message)}: ${reason}`,
  apply(db, { at, data: { message, agent, cause, depth, outcome, reason, notBefore = null, pending, sender = null } }) {
    const state = outcome === "woken" || outcome === "queued" || pending ? "pending" : "done";
    const sql = `INSERT OR REPLACE INTO wakes (message, agent, cause, depth, outcome, reason, at, state, notBefore, delayed, sender)
      VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?7, coalesce(?10, (SELECT sender FROM messages WHERE id = ?1)))`;
    db.run(sql, message, agent, cause, depth, outcome, reason, at, state, notBefore, sender);
  },
});

export const ringEvent = defineEvent<{ agent: string; messages: string[] }>({
  type: "ring",
  describe: ({ agent, messages }) => `${agent}'s idle session, for ${count(messages.length, "message")}`,
  apply(db, { at, data: { agent, messages } }) {
    db.run("INSERT INTO wakings VALUES (?, ?)", agent, at);
    for (const id of messages) db.run("UPDATE wakes SET rung = 1 WHERE message = ? AND agent = ?", id, agent);
  },
});

/** No answer from this member is expected any more. */
function settle(db: Db, message: string, member: string): void {
  db.run("DELETE FROM owing WHERE message = ? AND member = ?", message, member);
  db.run("DELETE FROM asks WHERE message = ?", message);
}

export function endWake(db: Db, message: string, member: string): void {
  db.run("UPDATE wakes SET state = 'done' WHERE message = ? AND agent = ?", message, member);
  settle(db, message, member);
}

/** A session's turn failed before the model had its chance. With no `retryAt`, these are given up. */
export const unheardEvent = defineEvent<{ messages: string[]; retryAt?: string }>({
  type: "unheard",
  describe: ({ messages, retryAt }, actor) =>
    `${actor}'s turn failed for ${count(messages.length, "message")}${retryAt ? `; again at ${retryAt}` : ""}`,
  apply(db, { actor, at, data: { messages, retryAt = null } }) {
    const sql =
      "UPDATE wakes SET state = ?, notBefore = ?, delayed = ?, attempts = attempts + 1, rung = 0 WHERE message = ? AND agent = ?";
    for (const id of messages) {
      db.run(sql, retryAt ? "pending" : "done", retryAt, at, id, actor);
      if (!retryAt) settle(db, id, actor);
    }
  },
});

function joinThread(db: Db, agent: string, message: string, run: string): void {
  const thread = messageById(db, message)?.header.thread;
  if (thread) db.run("INSERT OR IGNORE INTO threads VALUES (?, ?, ?)", agent, thread, run);
}

/** The agent has a message before it: no wake is needed for it any more, and a run now owes the answer. */
function take(db: Db, agent: string, message: string, at: string): void {
  const [wake] = selectWakes(db, "message = ? AND agent = ? AND state = 'pending'", message, agent);
  if (!wake) return;
  const run = activeRun(db, agent)?.id ?? null;
  db.run(
    "UPDATE wakes SET state = ?, run = ? WHERE message = ? AND agent = ?",
    run ? "taken" : "done",
    run,
    message,
    agent,
  );
  db.run(
    "INSERT INTO chains VALUES (?, ?, ?) ON CONFLICT (agent) DO UPDATE SET depth = iif(?, max(depth, excluded.depth), excluded.depth), at = excluded.at",
    ...[agent, wake.depth, at, run ? 1 : 0],
  );
  if (run) joinThread(db, agent, message, run);
}

export const heardEvent = defineEvent<{ messages: string[] }>({
  type: "heard",
  describe: ({ messages }, actor) => `${actor}: ${messages.slice(0, 10).map(shortId).join(", ")}`,
  apply(db, { actor, at, data }) {
    for (const id of data.messages) take(db, actor, id, at);
  },
});

export const runEvent = defineEvent<RunStart>({
  type: "run",
  describe: ({ id, agent, runtime, trust, messages }) =>
    `${agent} starts ${shortId(id)} (${runtime === "command" ? runtime : `${runtime}, ${trust}`}) for ${count(messages.length, "message")}`,
  apply(db, { at, data }) {
    db.run(
      "INSERT INTO runs (id, agent, started, began, json) VALUES (?1, ?2, ?3, ?3, ?4)",
      data.id,
      data.agent,
      at,
      JSON.stringify(data),
    );
    db.run("INSERT INTO wakings VALUES (?, ?)", data.agent, at);
    db.run("DELETE FROM chains WHERE agent = ?", data.agent);
    for (const id of data.messages) take(db, data.agent, id, at);
  },
});

export const runEndEvent = defineEvent<RunEnd>({
  type: "run-end",
  describe: ({ id, agent, outcome, reason }) => `${agent}'s ${shortId(id)} ${outcome}${reason ? `: ${reason}` : ""}`,
  apply(db, { at, data }) {
    const { id, agent, retryAt = null } = data;
    const { runtime = "", model = "" } = selectRuns(db, "id = ?", id)[0] ?? {};
    const { dollars, tokens, estimated, unpriced } = costOfRun({ runtime, end: data });
    const sql = `UPDATE runs SET ended = ?1, counted = ?1, dollars = ?2, tokens = ?3, estimated = ?4, unpriced = ?5,
      json = json_set(json, '$.end', json(?6)) WHERE id = ?7`;
    db.run(sql, at, dollars, tokens, estimated ? 1 : 0, unpriced ? 1 : 0, JSON.stringify(data), id);
    const outage = data.outage ?? (data.outcome === "limited" ? ({ kind: "limit", model: "" } as const) : undefined);
    const [again, continued, owed] = [new Set(data.again), new Set(data.continued), new Set(data.owed)];
    for (const { message, attempts } of selectWakes(db, `${TAKEN} AND agent = ?`, agent)) {
      const isRetry = again.has(message) && !outage;
      const state = again.has(message) || continued.has(message) ? "pending" : owed.has(message) ? "taken" : "done";
      const tries = (continued.has(message) || data.progress ? 0 : attempts) + (isRetry ? 1 : 0);
      const update =
        "UPDATE wakes SET state = ?, notBefore = ?, delayed = ?, attempts = ?, rung = 0 WHERE message = ? AND agent = ?";
      db.run(update, state, isRetry ? retryAt : null, at, tries, message, agent);
      if (state === "done") settle(db, message, agent);
    }
    db.run("DELETE FROM asks WHERE asker = ?", agent);
    if (outage) noteOutage(db, { ...outage, runtime, until: retryAt ?? at }, at);
    else db.run("DELETE FROM outages WHERE runtime = ? AND model IN ('', ?) AND until <= ?", runtime, model, at);
  },
});

export const stopEvent = defineEvent<{ agent: string; run: string | null; dropped: number }>({
  type: "stop",
  describe: ({ agent, run, dropped }) =>
    `${agent}'s ${run ? `run ${shortId(run)} and ` : ""}${count(dropped, "pending wake")}`,
  apply(db, { at, data: { agent, run } }) {
    db.run("UPDATE runs SET stopping = 1 WHERE id = ?", run);
    // Or the next run would start at once.
    for (const { message } of selectWakes(db, `${PENDING} AND agent = ?`, agent)) take(db, agent, message, at);
  },
});

export const pauseEvent = defineEvent<null>({
  type: "pause",
  describe: () => "no wakes until resume",
  apply: (db, { at }) => db.run("INSERT INTO pauses VALUES (?)", at),
});

export const resumeEvent = defineEvent<null>({
  type: "resume",
  describe: () => "wakes go on",
  apply(db) {
    db.run("DELETE FROM pauses");
    // The operator may know that a limit has been lifted, or has logged in again.
    db.run("DELETE FROM outages");
  },
});

function followMail(db: Db, { at, data: { header } }: Committed<MailData>): void {
  const run = activeRun(db, header.from);
  if (run) joinThread(db, header.from, header.id, run.id);
  for (const member of header.dispatch ? header.to : [])
    db.run("INSERT INTO owing VALUES (?, ?, ?, ?)", header.id, member, header.from, at);
  // An `ask` ends on the system's word, or when its asker is asked in turn.
  if (header.from === SYSTEM && header.in_reply_to) db.run("DELETE FROM asks WHERE message = ?", header.in_reply_to);
  if (header.waits) {
    db.run("DELETE FROM asks WHERE until < ? OR asker = ?", at, header.to[0] ?? "");
    db.run("INSERT INTO asks VALUES (?, ?, ?, ?)", header.id, header.from, after(at, header.waits), at);
  }
  const asked = header.in_reply_to ? messageById(db, header.in_reply_to)?.header : undefined;
  if (asked?.waits && header.keeps_open) {
    db.run(
      "UPDATE asks SET until = max(until, ?), at = ? WHERE message = ?",
      after(at, header.more_time ?? asked.waits),
      at,
      asked.id,
    );
  }
}

/** What mail's events mean for wakes. */
export function follow(db: Db, event: Committed): void {
  const { type, actor, at } = event;
  if (isMail(event)) followMail(db, event as Committed<MailData>);
  if (type === rejectEvent.type) {
    const { id, members } = event.data as Decision;
    for (const member of members) settle(db, id, member);
  }
  if (type !== readEvent.type && type !== closeEvent.type) return;
  const { id } = event.data as { id: string };
  take(db, actor, id, at);
  if (type === closeEvent.type) endWake(db, id, actor);
}
