// Search, and the filtered log.

import * as v from "valibot";
import { refuse } from "../../base/errors";
import { upTo } from "../../base/limit";
import {
  type Context,
  type Db,
  defineRule,
  type Feature,
  LimitSchema,
  type SqlValue,
  sqlLimit,
} from "../../events/feature";
import type { LogEntry } from "../../events/log";
import type { Entry } from "../../message/entry";
import { SHORT } from "../../message/id";
import { excerpt, spaced } from "../../message/words";
import { bodyOf, entryFor, findMessage, type Stored, selectMessages } from "./store";

/** How long a search may spend bringing the index up to date. */
const CATCH_UP_MS = 3000;

function indexedUpTo(db: Db): number {
  return db.get<{ seq: number }>("SELECT seq FROM indexed")?.seq ?? 0;
}

export function lastMessage(db: Db): number {
  return db.get<{ seq: number | null }>("SELECT max(seq) AS seq FROM messages")?.seq ?? 0;
}

export function indexIsBehind(db: Db): boolean {
  return indexedUpTo(db) < lastMessage(db);
}

/** The index lags delivery, which it would slow by a third. True once it is whole. */
export function extendIndex(context: Context, ms: number): boolean {
  const { db } = context;
  const until = performance.now() + ms;
  const last = lastMessage(db);
  let seq = indexedUpTo(db);
  if (seq >= last) return true;
  while (seq < last && performance.now() < until) {
    for (const message of selectMessages(db, "seq = ?", ++seq)) {
      const { subject, attachments = [] } = message.header;
      const heading = [subject, ...attachments.map(({ name }) => name)].join("\n");
      db.run(
        "INSERT INTO words (rowid, heading, body) VALUES (?, ?, ?)",
        seq,
        spaced(heading),
        spaced(bodyOf(context, message)).replaceAll("\0", " "),
      );
    }
  }
  db.run("INSERT OR REPLACE INTO indexed VALUES (1, ?)", seq);
  return seq >= last;
}

/** Each term is quoted, so that nothing in it is FTS5's syntax. A `*` at its end matches any ending. */
function matchOf(terms: string[]): string {
  const usable = terms.filter((term) => /[\p{L}\p{N}]/u.test(term));
  if (!usable.length) refuse("Search finds words and numbers, and that has none. Add a word.");
  return usable.map((term) => `"${spaced(term).replace(/["\0]/g, " ")}"${term.endsWith("*") ? "*" : ""}`).join(" ");
}

/** The conditions whose value is given. */
function conditions(all: [sql: string, value: SqlValue | undefined][]): { sql: string; values: SqlValue[] } {
  const given = all.filter(([, value]) => value !== undefined);
  return { sql: ["1", ...given.map(([sql]) => sql)].join(" AND "), values: given.map(([, value]) => value ?? null) };
}

interface FoundMail extends Entry {
  excerpt: string;
}

/** A note or a lesson. Clients find these, as the writer reads nobody's memory. */
export interface FoundText {
  /** For a note that was written by hand, its path in the memory folder. */
  id: string;
  kind: "memory" | "lesson";
  from: string;
  /** Its first words. */
  subject: string;
  date: string;
  path: string;
  excerpt: string;
}

export type Found = FoundMail | FoundText;

const optional = v.optional(v.string());

export const searchRule = defineRule({
  type: "search",
  schema: v.object({
    terms: v.pipe(v.array(v.pipe(v.string(), v.maxLength(500))), v.maxLength(20)),
    ...{ from: optional, to: optional, since: optional, kind: optional, limit: LimitSchema },
  }),
  answer(context, { from: viewer, input }): { found: FoundMail[]; complete: boolean } {
    const { db, team } = context;
    const { terms, kind } = input;
    const complete = !terms.length || extendIndex(context, CATCH_UP_MS);
    const { sql, values } = conditions([
      ["sender = ?", input.from],
      ["EXISTS (SELECT 1 FROM copies WHERE id = m.id AND member = ?)", input.to],
      ["json_extract(json, '$.header.date') >= ?", input.since],
      [
        "? IN (coalesce(json_extract(json, '$.header.kind'), 'mail'), iif(json_extract(json, '$.header.dispatch'), 'dispatch', 'email'))",
        kind,
      ],
      [
        "EXISTS (SELECT 1 FROM copies WHERE id = m.id) AND NOT EXISTS (SELECT 1 FROM holds WHERE id = m.id AND member = ?)",
        viewer,
      ],
    ]);
    const newest = (source: string, order: string, ...given: SqlValue[]): { json: string }[] =>
      db.all(
        `SELECT json FROM ${source} AND ${sql} ORDER BY ${order} DESC LIMIT ?`,
        ...given,
        ...values,
        sqlLimit(input.limit),
      );
    const id = terms.length === 1 ? (terms[0] ?? "").toLowerCase() : "";
    const byId = newest("messages m WHERE short = ? AND instr(id, ?)", "seq", id.slice(-SHORT), id);
    const byWords = terms.length
      ? newest("words CROSS JOIN messages m ON m.seq = words.rowid WHERE words MATCH ?", "words.rowid", matchOf(terms))
      : newest("messages m WHERE 1", "seq");
    const rows = upTo([...new Set([...byId, ...byWords].map(({ json }) => json))], input.limit);
    const found = rows.flatMap((json) => {
      const message = JSON.parse(json) as Stored;
      const entry = entryFor(db, team.paths, message, viewer);
      return entry ? { ...entry, excerpt: excerpt(bodyOf(context, message), terms) } : [];
    });
    return { found, complete };
  },
});

export const logRule = defineRule({
  type: "log",
  schema: v.object({
    agent: optional,
    thread: optional,
    event: optional,
    since: optional,
    until: optional,
    limit: LimitSchema,
  }),
  answer({ db }, { input }): LogEntry[] {
    const { sql, values } = conditions([
      ["instr(members, ?)", input.agent && ` ${input.agent} `],
      [
        "message IN (SELECT id FROM messages WHERE thread = ?)",
        input.thread && findMessage(db, input.thread).header.thread,
      ],
      // The plus keeps SQLite walking back from the newest, instead of sorting all events of the type.
      ["+type = ?", input.event],
      ["at >= ?", input.since],
      ["at < ?", input.until],
    ]);
    const columns = `oid AS "commit", at AS date, type AS event, actor, summary`;
    return db.all<LogEntry>(
      `SELECT ${columns} FROM events WHERE ${sql} ORDER BY seq DESC LIMIT ?`,
      ...values,
      sqlLimit(input.limit),
    );
  },
});

export const eventTypesRule = defineRule({
  type: "event-types",
  schema: v.object({}),
  answer: ({ db }): string[] =>
    db.all<{ type: string }>("SELECT DISTINCT type FROM events ORDER BY type").map(({ type }) => type),
});

export const findingFeature: Feature = {
  tables: `
    CREATE VIRTUAL TABLE words USING fts5 (heading, body, content = '', columnsize = 0, tokenize = 'unicode61 remove_diacritics 2');
    CREATE TABLE indexed (one INTEGER PRIMARY KEY, seq INTEGER);`,
  events: [],
  rules: [searchRule, logRule, eventTypesRule],
};
