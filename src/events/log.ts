import * as v from "valibot";
import { parseCommit } from "../audit/commit";
import { oneLine } from "../base/text";
import { CLOCK_TABLES, clockEvent } from "./clock";
import { type Committed, eventOf } from "./event";
import { type Context, type Db, defineRule, type Feature } from "./feature";

/** An event, as `aipass log` lists it. */
export interface LogEntry {
  commit: string;
  date: string;
  event: string;
  actor: string;
  summary: string;
}

/** The fields by which events name a message and the members concerned. */
interface About {
  header?: { id: string; to: string[] };
  messages?: string[];
  members?: string[];
  [field: string]: unknown;
}

export function logEvent(db: Db, event: Committed, summary: string): void {
  const data = (event.data ?? {}) as About;
  const texts = (values: unknown[]): string[] => values.filter((value) => typeof value === "string");
  const [message = null] = texts([data.header?.id, data.message, data.messages?.[0], data.report, data.id]);
  const members = texts([
    event.actor,
    data.agent,
    data.member,
    data.owner,
    data.source,
    ...(data.header?.to ?? data.members ?? []),
  ]);
  db.run(
    `INSERT INTO events (oid, at, time, type, actor, summary, message, members, request)
      VALUES (?1, ?2, ?2, ?3, ?4, ?5, ?6, ?7, ?8)`,
    ...[event.commit, event.at, event.type, event.actor, oneLine(summary, 200), message, ` ${members.join(" ")} `],
    event.request?.key ?? null,
  );
}

export function lastCommit(db: Db): string | undefined {
  return db.get<{ oid: string }>("SELECT oid FROM events ORDER BY seq DESC LIMIT 1")?.oid;
}

/** Few requests are seen twice, so their events are read from the audit and not kept in the state. */
export function eventsOfRequest({ db, commit }: Context, key: string): Committed[] {
  const rows = db.all<{ oid: string }>("SELECT oid FROM events WHERE request = ? ORDER BY seq", key);
  return rows.map(({ oid }) => eventOf(oid, parseCommit(commit(oid)).message));
}

export function countSince(db: Db, type: string, actor: string, since: Date): number {
  const sql = "SELECT count(*) AS n FROM events WHERE type = ? AND actor = ? AND time > ?";
  return db.get<{ n: number }>(sql, type, actor, since.toISOString())?.n ?? 0;
}

export function countLastMinute({ db, now }: Context, type: string, actor: string): number {
  return countSince(db, type, actor, new Date(now.getTime() - 60_000));
}

/** Its receipt says that the writer has recovered and has taken up team.json. */
export const pingRule = defineRule({ type: "ping", schema: v.object({}), answer: (): null => null });

/** `at` is what the clock showed. `time` is the same, moved whenever the clock has been set back. */
export const logFeature: Feature = {
  tables: `
    CREATE TABLE events (seq INTEGER PRIMARY KEY, oid TEXT, at TEXT, time TEXT, type TEXT, actor TEXT, summary TEXT,
      message TEXT, members TEXT, request TEXT);
    CREATE INDEX events_by_message ON events (message);
    CREATE INDEX events_by_request ON events (request) WHERE request IS NOT NULL;
    CREATE INDEX events_by_actor ON events (type, actor, time);
    ${CLOCK_TABLES}`,
  events: [clockEvent],
  rules: [pingRule],
};
