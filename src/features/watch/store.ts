// Errors in the writer's state, and the events that change them.

import { count } from "../../base/text";
import type { Committed } from "../../events/event";
import { type Db, defineEvent, type SqlValue, type Timed } from "../../events/feature";
import { type Resolution, resolveEvent } from "../mail/reports";
import { FORMER_TABLE, noteFormer } from "./former";

export const MAX_VARIANTS = 10;

export const WATCH_TABLES = `
  CREATE TABLE errors (id TEXT PRIMARY KEY, fingerprint TEXT, owner TEXT, source TEXT, message TEXT, sample TEXT,
    file TEXT, log TEXT, state TEXT DEFAULT 'new', count INTEGER, first TEXT, last TEXT, report TEXT,
    told TEXT, toldCount INTEGER, reminders INTEGER DEFAULT 0, reminded TEXT, resolved TEXT,
    reopenings INTEGER DEFAULT 0, reopened TEXT);
  CREATE TABLE error_variants (error TEXT, message TEXT, source TEXT, UNIQUE (error, message));
  CREATE TABLE error_notices (error TEXT, step TEXT, member TEXT, date TEXT, message TEXT);
  CREATE INDEX error_notices_by_error ON error_notices (error);
  ${FORMER_TABLE}
  CREATE INDEX errors_by_report ON errors (report);
  CREATE INDEX errors_by_owner ON errors (owner, told);
  CREATE TABLE cursors (agent TEXT PRIMARY KEY, json TEXT);
  CREATE TABLE storms (owner TEXT PRIMARY KEY, until TEXT, at TEXT);`;

export const WATCH_TIMES: Timed[] = [
  ...["first", "last", "told", "reminded", "resolved", "reopened"].map((at) => ({ table: "errors", at })),
  { table: "storms", at: "at", until: "until" },
];

/** What an error is, apart from how often it came. */
export interface ErrorIdentity {
  /** Of its wording, its owner and its place: the same words from elsewhere are another error. */
  id: string;
  fingerprint: string;
  /** Who is responsible. */
  owner: string;
  /** Whose log or report it came from. */
  source: string;
  message: string;
  sample: string;
  /** The innermost file of its stack that a member owns. */
  file: string | null;
  log: string | null;
}

export interface ErrorEntry extends ErrorIdentity {
  /** `new`: its owner hasn't been told, or not since it came back. */
  state: "new" | "told" | "escalated" | "muted" | "resolved";
  count: number;
  first: string;
  last: string;
  /** The id of the latest report of it. */
  report: string | null;
  /** When it came back after being resolved, until it is resolved again. */
  reopened: string | null;
}

export interface ErrorNotice {
  step: "tell" | "remind" | "escalate";
  to: string;
  date: string;
  /** The id of the mail, if it was the report. */
  message: string | null;
}

export interface ErrorDetails extends ErrorEntry {
  /** The first ten of its messages that differ in more than numbers. */
  variants: string[];
  /** Who was told, oldest first. */
  notices: ErrorNotice[];
}

export interface Tracked extends ErrorEntry {
  told: string | null;
  toldCount: number | null;
  reminders: number;
  reminded: string | null;
  resolved: string | null;
  reopenings: number;
}

export function selectErrors(db: Db, where: string, ...values: SqlValue[]): Tracked[] {
  return db.all<Tracked>(`SELECT * FROM errors WHERE ${where}`, ...values);
}

export function variantsOf(db: Db, id: string): { message: string; source: string }[] {
  return db.all("SELECT message, source FROM error_variants WHERE error = ? ORDER BY rowid", id);
}

export function noticesOf(db: Db, id: string): ErrorNotice[] {
  return db.all('SELECT step, member AS "to", date, message FROM error_notices WHERE error = ? ORDER BY rowid', id);
}

/** How far a file is dealt with. */
export interface Cursor {
  path: string;
  inode: string;
  offset: number;
  /** A hash of the bytes before the offset, by which a truncated or replaced file is known. */
  mark: string;
}

export interface Position {
  globs: string[];
  cursors: Cursor[];
  /** When the files were last listed, in milliseconds. */
  looked: number;
}

export interface Sighting {
  id: string;
  count: number;
  last: string;
  /** For an error that is new. */
  identity?: ErrorIdentity;
  /** Messages that it had not come with before. Format 1 has none, even for a new error. */
  variants?: string[];
}

/** Counts and the place in the logs are one event, so that a restart counts nothing twice. */
export const errorsEvent = defineEvent<{ source: string; position?: Position; seen: Sighting[] }>({
  type: "errors",
  describe: ({ source, seen, position }) =>
    seen.length
      ? `${count(
          seen.reduce((sum, it) => sum + it.count, 0),
          "error",
        )} of ${count(seen.length, "kind")} from ${source}`
      : `${source}: watching ${count(position?.cursors.length ?? 0, "log")}`,
  apply(db, { data: { source, position, seen } }) {
    if (position) db.run("INSERT OR REPLACE INTO cursors VALUES (?, ?)", source, JSON.stringify(position));
    for (const { id, count: times, last, identity: it, variants } of seen) {
      const sql =
        "INSERT OR IGNORE INTO errors (id, fingerprint, owner, source, message, sample, file, log, count, first) VALUES (?, ?, ?, ?, ?, ?, ?, ?, 0, ?)";
      if (it) db.run(sql, id, it.fingerprint, it.owner, it.source, it.message, it.sample, it.file, it.log, last);
      if (it && !variants) noteFormer(db, it);
      for (const message of variants ?? (it ? [it.message] : []))
        db.run("INSERT OR IGNORE INTO error_variants VALUES (?, ?, ?)", id, message, source);
      db.run("UPDATE errors SET count = count + ?, last = ? WHERE id = ?", times, last, id);
      db.run(
        "UPDATE errors SET state = 'new', reopenings = reopenings + 1, reopened = ?2 WHERE id = ?1 AND state = 'resolved' AND resolved < ?2",
        id,
        last,
      );
    }
  },
});

export type Step = "tell" | "remind" | "escalate" | "mute" | "unmute" | "resolve";

const STEPS: Record<Step, string> = {
  tell: "state = 'told', told = ?1, toldCount = count, reminders = 0, reminded = ?1",
  remind: "reminders = reminders + 1, reminded = ?1",
  escalate: "state = 'escalated'",
  mute: "state = 'muted'",
  unmute: "state = 'new', reopenings = 0",
  resolve: "state = 'resolved', resolved = ?1, reopened = NULL",
};

function takeStep(db: Db, step: Step, id: string, at: string): void {
  db.run(`UPDATE errors SET ${STEPS[step]} WHERE id = ?2 AND ?1 IS NOT NULL`, at, id);
}

/** `to` is who was told. */
export const errorEvent = defineEvent<{ id: string; step: Step; report?: string; to?: string }>({
  type: "error",
  describe: ({ id, step }) => `${step} ${id}`,
  apply(db, { at, data: { id, step, report = null, to = null } }) {
    takeStep(db, step, id, at);
    if (report) db.run("UPDATE errors SET report = ? WHERE id = ?", report, id);
    const told = "INSERT INTO error_notices SELECT id, ?, coalesce(?, owner), ?, ? FROM errors WHERE id = ?";
    if (to || step === "tell" || step === "remind") db.run(told, step, to, at, report, id);
  },
});

export const stormEvent = defineEvent<{ owner: string; until: string | null }>({
  type: "storm",
  describe: ({ owner, until }) => (until ? `${owner}'s errors make no dispatch until ${until}` : `${owner}'s is over`),
  apply: (db, { at, data }) => db.run("INSERT OR REPLACE INTO storms VALUES (?, ?, ?)", data.owner, data.until, at),
});

/** Ending an error's report ends the error too. */
export function follow(db: Db, { type, at, data }: Committed): void {
  if (type !== resolveEvent.type) return;
  const { report, as } = data as Resolution;
  for (const { id } of selectErrors(db, "report = ? AND state NOT IN ('muted', 'resolved')", report))
    takeStep(db, as === "fixed" ? "resolve" : "mute", id, at);
}

export function positionOf(db: Db, agent: string): Position | undefined {
  const json = db.get<{ json: string }>("SELECT json FROM cursors WHERE agent = ?", agent)?.json;
  return json ? (JSON.parse(json) as Position) : undefined;
}
