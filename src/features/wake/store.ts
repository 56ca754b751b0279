// Wakes and runs in the writer's state.
import { type Cost, totalCost } from "../../base/cost";
import type { Db, SqlValue, Timed } from "../../events/feature";
import type { Limits, Trust } from "../../team/config";
import type { Outage } from "./outages";
import type { Spend, WakeFacts, WakeOutcome } from "./table";

/** Spelt out so that SQLite uses the partial indexes. */
export const PENDING = "state != 'done' AND state = 'pending'";
export const TAKEN = "state != 'done' AND state = 'taken'";
export const RUNG = "state = 'pending' AND rung = 1";
/** A run is about to start for it. */
export const PROMISED = "state = 'pending' AND outcome = 'woken' AND rung = 0 AND attempts = 0";

/** `changed_wakes` names the agents whose pending wakes have changed since the waker last read them. */
export const WAKE_TABLES = `
  CREATE TABLE wakes (message TEXT, agent TEXT, sender TEXT, cause TEXT, depth INTEGER, outcome TEXT, reason TEXT,
    at TEXT, state TEXT, notBefore TEXT, delayed TEXT, attempts INTEGER DEFAULT 0, rung INTEGER DEFAULT 0, run TEXT,
    PRIMARY KEY (message, agent));
  CREATE INDEX wakes_open ON wakes (state, agent, depth, at) WHERE state != 'done';
  CREATE INDEX wakes_rung ON wakes (agent) WHERE ${RUNG};
  CREATE INDEX wakes_promised ON wakes (agent) WHERE ${PROMISED};
  CREATE INDEX wakes_refused ON wakes (agent, reason, at) WHERE outcome = 'refused';
  CREATE TABLE changed_wakes (agent TEXT);
  ${["INSERT", "UPDATE"]
    .map(
      (change) => `CREATE TRIGGER wakes_${change} AFTER ${change} ON wakes
        WHEN new.agent NOT IN (SELECT agent FROM changed_wakes) BEGIN INSERT INTO changed_wakes VALUES (new.agent); END;`,
    )
    .join("\n")}
  CREATE TABLE runs (id TEXT PRIMARY KEY, agent TEXT, started TEXT, ended TEXT, began TEXT, counted TEXT,
    stopping INTEGER DEFAULT 0, dollars REAL DEFAULT 0, tokens INTEGER DEFAULT 0, estimated INTEGER DEFAULT 0,
    unpriced INTEGER DEFAULT 0, json TEXT);
  CREATE INDEX runs_by_end ON runs (ended);
  CREATE INDEX runs_by_agent ON runs (agent);
  CREATE INDEX runs_counted ON runs (counted);
  CREATE TABLE wakings (agent TEXT, at TEXT);
  CREATE INDEX wakings_by_agent ON wakings (agent, at);
  CREATE TABLE chains (agent TEXT PRIMARY KEY, depth INTEGER, at TEXT);
  CREATE TABLE owing (message TEXT, member TEXT, sender TEXT, at TEXT, PRIMARY KEY (message, member));
  CREATE INDEX owing_by_sender ON owing (sender, at);
  CREATE TABLE asks (message TEXT PRIMARY KEY, asker TEXT, until TEXT, at TEXT);
  CREATE TABLE threads (agent TEXT, thread TEXT, run TEXT, PRIMARY KEY (agent, thread, run));
  CREATE INDEX threads_by_run ON threads (run);
  CREATE TABLE pauses (at TEXT);`;

/** A run's `started` and `ended` stay as the clock showed them; `began` and `counted` are the same times, and move. */
export const WAKE_TIMES: Timed[] = [
  ...["wakes", "wakings", "chains", "owing"].map((table) => ({ table, at: "at" })),
  { table: "wakes", at: "delayed", until: "notBefore" },
  { table: "runs", at: "began" },
  { table: "runs", at: "counted" },
  { table: "asks", at: "at", until: "until" },
  { table: "outages", at: "at", until: "until" },
];

/** One message's claim on one agent's attention. */
export interface Wake {
  message: string;
  agent: string;
  /** Who asked for it: the message's sender, or the operator. */
  sender: string;
  cause: WakeFacts["cause"];
  /** How many wakes led to this one, itself included. */
  depth: number;
  outcome: WakeOutcome;
  reason: string;
  at: string;
  /** `pending`: the agent hasn't heard. `taken`: a run has, and owes an answer. */
  state: "pending" | "taken" | "done";
  notBefore: string | null;
  attempts: number;
  rung: 0 | 1;
  run: string | null;
}

export interface RunStart {
  id: string;
  agent: string;
  runtime: string;
  /** As its agent's settings name it. */
  model?: string;
  /** Those that woke it. */
  messages: string[];
  depth: number;
  trust: Trust;
  /** The runtime's session that it continues. */
  resumes?: string;
  /** A setting that could not be honoured. */
  note?: string;
  /** The most that it may spend. Runs beside it can't count on that. */
  reserved?: Partial<Spend>;
}

/** Why a run was ended early. */
export type Cut = "timeout" | "turns" | "budget" | "silent" | "stopped";

export interface RunEnd extends Cost {
  id: string;
  agent: string;
  outcome: "done" | "unanswered" | "failed" | "timeout" | "stopped" | "limited";
  reason?: string;
  turns: number;
  session?: string;
  /** The session's cost so far, where the runtime counts that way. */
  sessionDollars?: number;
  /** When the messages in `again` are tried again. */
  retryAt?: string;
  again: string[];
  /** Those that the next run goes on with at once, in the same session. */
  continued?: string[];
  cut?: Cut;
  /** It committed, or took a step in a task. */
  progress?: boolean;
  /** What keeps other runs from starting, until `retryAt`. Format 1 has none, and its limits bind the whole runtime. */
  outage?: Pick<Outage, "kind" | "model">;
  /** Dispatches that it still owes, while it waits for an answer of its own. */
  owed: string[];
}

export interface Run extends RunStart {
  started: string;
  ended: string | null;
  began: string;
  counted: string | null;
  stopping: 0 | 1;
  end?: RunEnd;
}

export function selectWakes(db: Db, where: string, ...values: SqlValue[]): Wake[] {
  return db.all<Wake>(`SELECT * FROM wakes WHERE ${where} ORDER BY rowid`, ...values);
}

export function pendingAmong(db: Db, agent: string, messages: string[]): Wake[] {
  const where = "message IN (SELECT value FROM json_each(?)) AND agent = ? AND state = 'pending'";
  return selectWakes(db, where, JSON.stringify(messages), agent);
}

export function selectRuns(db: Db, where: string, ...values: SqlValue[]): Run[] {
  const rows = db.all<Run & { json: string }>(
    `SELECT started, ended, began, counted, stopping, json FROM runs WHERE ${where}`,
    ...values,
  );
  return rows.map(({ json, ...row }) => ({ ...JSON.parse(json), ...row }) as Run);
}

export function activeRun(db: Db, agent: string): Run | undefined {
  return selectRuns(db, "ended IS NULL AND agent = ?", agent)[0];
}

export function before(now: Date, hours: number): string {
  return new Date(now.getTime() - hours * 3_600_000).toISOString();
}

export function after(now: Date | string, seconds: number): string {
  return new Date(new Date(now).getTime() + seconds * 1000).toISOString();
}

/** Each wait is four times the one before, and a day at most. */
export function retryTime(now: Date, { retrySeconds }: Limits, attempts: number): string {
  return after(now, Math.min(retrySeconds * 4 ** Math.min(attempts, 20), 86_400));
}

export function isPaused(db: Db): boolean {
  return db.get("SELECT 1 FROM pauses") !== undefined;
}

/** Its sender is in `ask` right now. */
export function isAwaited(db: Db, message: string, now: Date): boolean {
  return db.get("SELECT 1 FROM asks WHERE message = ? AND until > ?", message, now.toISOString()) !== undefined;
}

export function hasPending(db: Db, agent: string): boolean {
  return db.get(`SELECT 1 FROM wakes WHERE ${PENDING} AND agent = ? LIMIT 1`, agent) !== undefined;
}

/** A run's row as a `Cost`, summed over a group. */
export const COST_COLUMNS =
  "total(dollars) AS dollars, total(tokens) AS tokens, max(estimated) AS estimated, max(unpriced) AS unpriced";

/** What a run has cost is known only once it has ended. Format 1 gave an unknown cost as 0. */
export function costOfRun({ runtime, end }: Pick<Run, "runtime" | "end">): Cost {
  if (!end) return { dollars: 0, tokens: 0, unpriced: true };
  return totalCost([{ ...end, unpriced: end.unpriced || (!end.dollars && (end.tokens > 0 || runtime === "command")) }]);
}
