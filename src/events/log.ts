import * as v from "valibot";
import { oneLine } from "../team/text";
import type { Committed } from "./event";
import { type Db, defineRule, type Feature, LimitSchema, sqlLimit } from "./feature";

/** An event, as `aipass log` lists it. */
export interface LogEntry {
  commit: string;
  date: string;
  event: string;
  actor: string;
  summary: string;
}

export function logEvent(db: Db, event: Committed, summary: string): void {
  db.run(
    "INSERT INTO events (oid, at, type, actor, summary, request, json) VALUES (?, ?, ?, ?, ?, ?, ?)",
    event.commit,
    event.at,
    event.type,
    event.actor,
    oneLine(summary, 200),
    event.request?.key ?? null,
    JSON.stringify(event),
  );
}

export function eventsOfRequest(db: Db, key: string): Committed[] {
  const rows = db.all<{ json: string }>("SELECT json FROM events WHERE request = ? ORDER BY seq", key);
  return rows.map(({ json }) => JSON.parse(json) as Committed);
}

export function countSince(db: Db, type: string, actor: string, since: Date): number {
  const sql = "SELECT count(*) AS n FROM events WHERE type = ? AND actor = ? AND at > ?";
  return db.get<{ n: number }>(sql, type, actor, since.toISOString())?.n ?? 0;
}

export const logRule = defineRule({
  type: "log",
  schema: v.object({ limit: LimitSchema }),
  answer: ({ db }, { input }): LogEntry[] =>
    db.all<LogEntry>(
      `SELECT oid AS "commit", at AS date, type AS event, actor, summary FROM events ORDER BY seq DESC LIMIT ?`,
      sqlLimit(input.limit),
    ),
});

/** Its receipt says that the writer has recovered and has taken up team.json. */
export const pingRule = defineRule({ type: "ping", schema: v.object({}), answer: (): null => null });

export const logFeature: Feature = {
  tables: `
    CREATE TABLE events (seq INTEGER PRIMARY KEY, oid TEXT, at TEXT, type TEXT, actor TEXT, summary TEXT,
      request TEXT, json TEXT);
    CREATE INDEX events_by_request ON events (request) WHERE request IS NOT NULL;
    CREATE INDEX events_by_actor ON events (type, actor, at);`,
  events: [],
  rules: [logRule, pingRule],
};
