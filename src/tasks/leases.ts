// A lease is a claim on a task, or a lock. Any event of its holder's renews it, so staying alive costs no commit.
import type { Committed } from "../events/event";
import { type Context, type Db, defineEvent } from "../events/feature";
import { elsewhere, machineBoard } from "../team/machines";
import { OPERATOR, SYSTEM } from "../team/names";

export const LEASE_TABLES = `
  CREATE TABLE leases (kind TEXT, name TEXT, holder TEXT, since TEXT, at TEXT, PRIMARY KEY (kind, name));
  CREATE INDEX leases_by_holder ON leases (holder);`;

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
  if (holder) db.run("INSERT OR REPLACE INTO leases VALUES (?, ?, ?, ?, ?)", kind, name, holder, at, at);
  else db.run("DELETE FROM leases WHERE kind = ? AND name = ?", kind, name);
}

/** For a holder that is at work but has caused no event for a whole lease. */
export const renewEvent = defineEvent<{ agent: string }>({
  type: "renew",
  describe: ({ agent }) => `${agent} is still at work`,
});

export function followActivity(db: Db, { type, actor, at, data }: Committed): void {
  const onItsBehalf = type === renewEvent.type || type === "run-end";
  const member = onItsBehalf ? (data as { agent: string }).agent : actor;
  if (member !== SYSTEM && member !== OPERATOR) db.run("UPDATE leases SET at = ? WHERE holder = ?", at, member);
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

function isAtWork(context: Context, agent: string): boolean {
  const { db, team, world, now } = context;
  if (elsewhere(team, agent)) return machineBoard(team).agents[agent]?.state === "working";
  return (
    db.get("SELECT 1 FROM runs WHERE ended IS NULL AND agent = ?", agent) !== undefined ||
    world
      .sessions(agent)
      .some(({ activity, since }) => activity === "working" || now.getTime() - Date.parse(since) < lengthMs(context))
  );
}

/** `due`: its time is up, but its holder is at work. */
export function standingOf(context: Context, lease: Lease): "held" | "due" | "lapsed" {
  if (lease.holder !== OPERATOR && !context.team.agents.has(lease.holder)) return "lapsed";
  const until = leaseUntil(context, lease);
  if (!until || until > context.now.toISOString()) return "held";
  if (isAtWork(context, lease.holder)) return "due";
  // While this machine was off or cut off, a holder on another could neither renew it nor hand it back.
  const { team, now } = context;
  return elsewhere(team, lease.holder) && now.getTime() > (machineBoard(team).sureUntil ?? 0) ? "held" : "lapsed";
}

/** Asking again for what one holds renews it, but a loop of that must not fill the audit. */
export function isFresh(context: Context, lease: Lease): boolean {
  return !leaseUntil(context, lease) || context.now.getTime() - Date.parse(lease.at) < lengthMs(context) / 10;
}
