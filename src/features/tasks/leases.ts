// A lease is a claim on a task, or a lock. Any event of its holder's renews it, so staying alive costs no commit.

import { pastTime } from "../../base/time";
import type { Committed } from "../../events/event";
import { type Context, type Db, defineEvent, type Timed } from "../../events/feature";
import { elsewhere, machineBoard } from "../../team/machines";
import { OPERATOR, SYSTEM } from "../../team/names";

/** A holder's last event is kept once, and not in each of its leases. */
export const LEASE_TABLES = `
  CREATE TABLE taken (kind TEXT, name TEXT, holder TEXT, since TEXT, at TEXT, PRIMARY KEY (kind, name));
  CREATE INDEX taken_by_holder ON taken (holder);
  CREATE TABLE holders (holder TEXT PRIMARY KEY, active TEXT) WITHOUT ROWID;
  CREATE VIEW leases AS SELECT kind, name, holder, since, max(at, active) AS at FROM taken JOIN holders USING (holder);`;

export const LEASE_TIMES: Timed[] = [
  { table: "taken", at: "at" },
  { table: "holders", at: "active" },
];

export interface Lease {
  kind: "task" | "lock";
  name: string;
  holder: string;
  since: string;
  /** Of the holder's last event. */
  at: string;
}

export function leaseOn(db: Db, kind: Lease["kind"], name: string): Lease | undefined {
  return db.get<Lease>("SELECT * FROM leases WHERE kind = ? AND name = ?", kind, name);
}

/** With no holder, it ends. */
export function setLease(db: Db, kind: Lease["kind"], name: string, holder: string | null, at: string): void {
  db.run("DELETE FROM taken WHERE kind = ? AND name = ?", kind, name);
  if (!holder) return;
  db.run("INSERT INTO taken VALUES (?, ?, ?, ?, ?)", kind, name, holder, at, at);
  db.run("INSERT OR IGNORE INTO holders VALUES (?, ?)", holder, at);
}

/** For a holder that is at work but has caused no event for a whole lease. */
export const renewEvent = defineEvent<{ agent: string }>({
  type: "renew",
  describe: ({ agent }) => `${agent} is still at work`,
});

export function followActivity(db: Db, { type, actor, at, data }: Committed): void {
  const onItsBehalf = type === renewEvent.type || type === "run-end";
  const member = onItsBehalf ? (data as { agent: string }).agent : actor;
  if (member !== SYSTEM && member !== OPERATOR) db.run("UPDATE holders SET active = ? WHERE holder = ?", at, member);
}

function lengthMs({ team }: Context): number {
  // A year, so that any setting gives a date.
  return Math.min(team.config.limits.leaseMinutes, 525_600) * 60_000;
}

/** None for the operator, who is a person and may take all day. */
export function leaseUntil(context: Context, { holder, at }: Lease): string | null {
  const length = lengthMs(context);
  return length && holder !== OPERATOR ? new Date(Date.parse(at) + length).toISOString() : null;
}

/** Those that may have run out: their holders have caused no event for a whole lease, or have left the team. */
export function doubtfulLeases(context: Context): Pick<Lease, "kind" | "name">[] {
  const { db, team, now } = context;
  const length = lengthMs(context);
  const idle = length ? new Date(now.getTime() - length).toISOString() : "";
  return db
    .all<{ holder: string; active: string }>("SELECT * FROM holders WHERE holder != ?", OPERATOR)
    .filter(({ holder, active }) => active <= idle || !team.agents.has(holder))
    .flatMap(({ holder }) => db.all<Lease>("SELECT kind, name FROM taken WHERE holder = ?", holder));
}

function isAtWork(context: Context, agent: string): boolean {
  const { db, team, world, now } = context;
  if (elsewhere(team, agent)) return machineBoard(team).agents[agent]?.state === "working";
  return (
    db.get("SELECT 1 FROM runs WHERE ended IS NULL AND agent = ?", agent) !== undefined ||
    world
      .sessions(agent)
      .some(
        ({ activity, since }) =>
          activity === "working" || now.getTime() - pastTime(Date.parse(since)) < lengthMs(context),
      )
  );
}

/** Its wake is put off, or it waits for an answer or for a time. */
function willBeWoken({ db, world }: Context, agent: string): boolean {
  const sql = `SELECT 1 FROM wakes WHERE state != 'done' AND state IN ('pending', 'taken') AND agent = ? LIMIT 1`;
  return !world.sessions(agent).length && db.get(sql, agent) !== undefined;
}

/** `due`: its time is up, but its holder is at work. */
export function standingOf(context: Context, lease: Lease): "held" | "due" | "lapsed" {
  if (lease.holder !== OPERATOR && !context.team.agents.has(lease.holder)) return "lapsed";
  const until = leaseUntil(context, lease);
  if (!until || until > context.now.toISOString()) return "held";
  if (isAtWork(context, lease.holder) || (lease.kind === "task" && willBeWoken(context, lease.holder))) return "due";
  // While this machine was off or cut off, a holder on another could neither renew it nor hand it back.
  const { team, now } = context;
  return elsewhere(team, lease.holder) && now.getTime() > (machineBoard(team).sureUntil ?? 0) ? "held" : "lapsed";
}

/** Asking again for what one holds renews it, but a loop of that must not fill the audit. */
export function isFresh(context: Context, lease: Lease): boolean {
  return !leaseUntil(context, lease) || context.now.getTime() - Date.parse(lease.at) < lengthMs(context) / 10;
}
