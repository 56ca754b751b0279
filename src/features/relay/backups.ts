// A machine that was put back from a backup can't tell by itself. So every envelope says how far its sender remembers
// the recipient to have come, and the recipient compares that with its audit.

import * as v from "valibot";
import type { Context, Db, Recorder } from "../../events/feature";
import { isAwayFromHome } from "../../team/machines";
import { OPERATOR } from "../../team/names";
import { noticeDraft } from "../mail/events";
import { WholeSchema } from "./envelope";
import { type Peer, replacedAt } from "./machine-list";

/** Like `relayed`, `heads` is not in the audit: presence alone must cause no commit. */
export const BACKUP_TABLES = `
  CREATE TABLE heads (machine TEXT, writer TEXT, seq INTEGER, oid TEXT, at TEXT, UNIQUE (machine, writer));
  CREATE INDEX crossings_by_machine ON crossings (machine, seq);
  CREATE INDEX crossings_confirmed ON crossings (machine, seq) WHERE result IS NOT NULL;`;

/** One head is kept for each start of a writer, so that its first word after a restore doesn't replace the proof. */
const WRITERS_KEPT = 8;
/** Starts the request key of the notice. No request's id has a space. */
const TOLD = "put-back ";

const oid = v.pipe(v.string(), v.regex(/^[0-9a-f]{40}$/));
/** The newest commit of an audit: its number, id and time. */
const AuditHeadSchema = v.object({
  writer: v.pipe(v.string(), v.regex(/^\w{1,40}$/)),
  seq: WholeSchema,
  oid,
  at: v.pipe(v.string(), v.isoTimestamp()),
});
type AuditHead = v.InferOutput<typeof AuditHeadSchema>;

export const ProgressSchema = v.object({
  mine: AuditHeadSchema,
  yours: v.pipe(v.array(AuditHeadSchema), v.maxLength(64)),
  /** The sender's last commit that the recipient took. */
  confirmed: v.nullable(oid),
});
export type Progress = v.InferOutput<typeof ProgressSchema>;

/** Asks for commits again. `has` is a sample, since the sender too may have lost the newest of them. */
export const LackSchema = v.object({ confirmed: oid, has: v.pipe(v.array(oid), v.maxLength(64)) });
export type Lack = v.InferOutput<typeof LackSchema>;

/** Of the commits that a machine must have. A refused one is never sent again, as its sender was told that it failed. */
function lastOwed(db: Db, machine: string, where: string, ...values: number[]): string | null {
  const sql = `SELECT oid FROM crossings WHERE machine = ? AND seq > ? AND result ->> '$.refusal' IS NULL AND ${where}
    ORDER BY seq DESC LIMIT 1`;
  return db.get<{ oid: string }>(sql, machine, replacedAt(db, machine), ...values)?.oid ?? null;
}

export function commitBefore(db: Db, machine: string, seq: number): string | null {
  return lastOwed(db, machine, "seq < ?", seq);
}

function lastConfirmed(db: Db, machine: string): string | null {
  return lastOwed(db, machine, "result IS NOT NULL");
}

export function progressFor(db: Db, writer: string, peer: Peer): Progress {
  return {
    mine: db.get("SELECT ? AS writer, seq, oid, at FROM events ORDER BY seq DESC LIMIT 1", writer) as AuditHead,
    yours: db.all<AuditHead>("SELECT writer, seq, oid, at FROM heads WHERE machine = ? ORDER BY rowid", peer.approved),
    confirmed: lastConfirmed(db, peer.name),
  };
}

function remember(db: Db, { approved }: Peer, { writer, seq, oid, at }: AuditHead): void {
  if (db.get("SELECT 1 FROM heads WHERE machine = ? AND writer = ? AND seq >= ?", approved, writer, seq)) return;
  db.run("INSERT OR REPLACE INTO heads VALUES (?, ?, ?, ?, ?)", approved, writer, seq, oid, at);
  const older = `SELECT rowid FROM heads WHERE machine = ? ORDER BY rowid DESC LIMIT -1 OFFSET ${WRITERS_KEPT}`;
  db.run(`DELETE FROM heads WHERE rowid IN (${older})`, approved);
}

function notices(db: Db): { request: string; at: string }[] {
  return db.all("SELECT request, at FROM events WHERE request > ? AND request < ?", TOLD, `${TOLD}~`);
}

export function wasPutBack(db: Db): boolean {
  return notices(db).length > 0;
}

/** Once, however many machines show the same loss: a notice covers all that was lost before it, by this machine's clock. */
function tellOnce(context: Context, record: Recorder, witness: string, proof: string, lostAt: string): void {
  const { db, team } = context;
  const key = TOLD + proof;
  if (notices(db).some(({ request, at }) => request === key || at > lostAt)) return;
  const kept = db.get<{ at: string | null }>("SELECT max(at) AS at FROM events WHERE at <= ?", lostAt)?.at;
  const atHome = [
    "- Changes to tasks, locks and lessons. A task's id may be given out again.",
    "- Approvals and revocations of machines and keys. Check `aipass machine list` and `aipass keys list`, and repeat them.",
  ];
  const lines = [
    `${witness} has seen commits of ${team.machine} that its audit lacks. It was put back from an older backup, or a copy of it ran under its name.`,
    "The mail that other machines had delivered to it comes again by itself. What they know to be closed wakes nobody.",
    `What happened on ${team.machine} itself${kept ? ` after ${kept}` : ""} and before it was put back is gone:`,
    "- Mail between its own members, and its copies of what they sent to other machines. Those machines keep theirs.",
    "- Its runs and their spend, its agents' notes, and its operator's decisions on held mail.",
    ...(isAwayFromHome(team) ? [] : atHome),
  ];
  const subject = `${team.machine} lacks part of its history`;
  record([noticeDraft(context, [OPERATOR], subject, `${lines.join("\n")}\n`)], { key, digest: "" });
}

/** Returns what to ask that machine for, if this one has lost commits that it had confirmed. */
export function compareProgress(context: Context, record: Recorder, peer: Peer, progress: Progress): Lack | undefined {
  const { db } = context;
  const { mine, yours, confirmed } = progress;
  remember(db, peer, mine);
  const lost = yours.findLast(({ seq, oid }) => !db.get("SELECT 1 FROM events WHERE seq = ? AND oid = ?", seq, oid));
  if (lost) tellOnce(context, record, peer.name, lost.writer, lost.at);
  if (!confirmed || db.get("SELECT 1 FROM arrivals WHERE oid = ?", confirmed)) return undefined;
  // The newest, the second newest, the fourth, the eighth and so on.
  const sample = db.all<{ oid: string; at: string }>(
    `SELECT oid, at FROM (SELECT oid, at, row_number() OVER (ORDER BY seq DESC) AS n FROM arrivals WHERE machine = ?)
      WHERE n & (n - 1) = 0 ORDER BY n`,
    peer.name,
  );
  if (!lost) tellOnce(context, record, peer.name, confirmed, sample[0]?.at ?? "");
  return { confirmed, has: sample.map(({ oid }) => oid) };
}

/** The first commit to send again. None if the request has been dealt with, or is played again later. */
export function firstLacking(db: Db, machine: string, { confirmed, has }: Lack): string | undefined {
  if (confirmed !== lastConfirmed(db, machine)) return undefined;
  const sql = `SELECT oid FROM crossings WHERE machine = ?1 AND seq > coalesce(
      (SELECT max(seq) FROM json_each(?2) CROSS JOIN crossings ON oid = value AND machine = ?1), ?3)
    ORDER BY seq LIMIT 1`;
  return db.get<{ oid: string }>(sql, machine, JSON.stringify(has), replacedAt(db, machine))?.oid;
}
