// The two halves of a crossing: an envelope of commits, and the receipt for them.
// Each commit names the one before it, so order and "exactly once" don't depend on the relay.

import * as v from "valibot";
import { objectId } from "../../audit/object";
import { fail, isDamage, isDiskError, messageOf, refuse } from "../../base/errors";
import { count, oneLine } from "../../base/text";
import type { Draft } from "../../events/event";
import { type Context, checkInput, type Recorder } from "../../events/feature";
import { countSince } from "../../events/log";
import { shortId } from "../../message/id";
import { OPERATOR, SYSTEM } from "../../team/names";
import type { Result } from "../mail/crossings";
import { NO_ANSWER, noticeDraft } from "../mail/events";
import { holdsOf, messageById, statesOf } from "../mail/store";
import { selectWakes } from "../wake/store";
import { arrivalDrafts, isFromNewer, type Marks, MarksSchema } from "./arriving";
import { commitBefore, firstLacking, LackSchema } from "./backups";
import { NEWER } from "./envelope";
import { receiptEvent, refusedEvent, skippedEvent } from "./events";
import { isOwnKey, machineListEvent, type Peer, standingOf } from "./machine-list";
import { orRefusal, type Received } from "./receiving";
import type { Outgoing } from "./sealing";

const BATCH = 64;
const BATCH_BYTES = 512 * 1024;
/** Anyone who reaches the relay can send rubbish, and must not fill the audit with it. */
const RECORDED_A_MINUTE = 20;

const CommitsSchema = v.pipe(
  v.array(
    v.object({
      after: v.nullable(v.string()),
      files: v.pipe(v.number(), v.integer(), v.minValue(1)),
      marks: v.optional(MarksSchema),
    }),
  ),
  v.maxLength(1000),
);
const text = v.pipe(
  v.string(),
  v.transform((said) => oneLine(said, 300)),
);
const ResultsSchema = v.array(
  v.object({
    commit: v.string(),
    refusal: v.optional(text),
    holds: v.optional(v.record(text, v.picklist(["held", "rejected"]))),
    wake: v.optional(
      v.array(v.object({ agent: text, outcome: v.picklist(["woken", "queued", "skipped", "refused"]), reason: text })),
    ),
  }),
);
const ReceiptSchema = v.object({ results: ResultsSchema, lacks: v.optional(LackSchema) });

/** Commits that passed every check and yet could not be applied. Each is refused when it comes again, or it would block the rest. */
const unappliable = new Map<string, string>();

interface Crossing {
  seq: number;
  oid: string;
  message: string | null;
  members: string;
}

/** None unless that machine has asked for it again. */
function marksOf({ db }: Context, machine: string, { seq, message, members }: Crossing): Marks | undefined {
  if (!message || !db.get("SELECT 1 FROM resends WHERE machine = ? AND last >= ?", machine, seq)) return undefined;
  const there: string[] = JSON.parse(members);
  const states = Object.entries(statesOf(db, message));
  return Object.fromEntries(states.filter(([member, state]) => there.includes(member) && state !== "new")) as Marks;
}

/** The next commits for a machine that the relay doesn't have yet. A revoked machine is told only that. */
export function nextEnvelope(context: Context, peer: Peer): (Outgoing & { commits: string[] }) | undefined {
  const { db, commit, blob } = context;
  const waiting = db.all<Crossing>(
    `SELECT seq, oid, message, members FROM crossings WHERE machine = ? AND relayed = 0 AND result IS NULL
      AND type = coalesce(?, type) ORDER BY seq LIMIT ${BATCH}`,
    ...[peer.name, peer.revoked ? machineListEvent.type : null],
  );
  const commits: string[] = [];
  const body: v.InferOutput<typeof CommitsSchema> = [];
  const files: Buffer[] = [];
  let size = 0;
  for (const crossing of waiting) {
    if (size > BATCH_BYTES) break;
    const { seq, oid, message } = crossing;
    const own = [commit(oid), ...(messageById(db, message ?? "")?.blobs ?? []).map(blob)];
    const after = peer.revoked ? (commits.at(-1) ?? null) : commitBefore(db, peer.name, seq);
    body.push({ after, files: own.length, marks: marksOf(context, peer.name, crossing) });
    commits.push(oid);
    files.push(...own);
    size += own.reduce((sum, { length }) => sum + length, 0);
  }
  return commits.length ? { to: peer, purpose: "commits", body, files, commits } : undefined;
}

/** The operator hears of the first in an hour. */
export function refusalDrafts(context: Context, claimed: string, said: string, commit?: string): Draft[] {
  const { db, now } = context;
  const since = (ms: number): number => countSince(db, refusedEvent.type, SYSTEM, new Date(now.getTime() - ms));
  if (!commit && since(60_000) >= RECORDED_A_MINUTE) return [];
  const [machine, reason] = [oneLine(claimed, 64), oneLine(said, 300).replace(/\.$/, "")];
  const refused = refusedEvent.draft(SYSTEM, { machine, reason, commit });
  const told = db.get(
    `SELECT 1 FROM events CROSS JOIN messages m ON m.id = message
      WHERE type = 'mail' AND actor = ? AND at > ? AND m.json ->> '$.about.topic' = 'relay-refused'`,
    ...[SYSTEM, new Date(now.getTime() - 3_600_000).toISOString()],
  );
  // What the envelope said stays out of the notice, where it would pass for the system's words.
  const body = `${context.team.machine} refused something that came through the relay. For this and any more, run there: aipass log --event ${refusedEvent.type}\n`;
  const about = { topic: "relay-refused" } as const;
  return told ? [refused] : [refused, noticeDraft(context, [OPERATOR], "Refused from the relay", body, { about })];
}

function resultOf({ db }: Context, commit: string): Result | undefined {
  const row = db.get<{ message: string | null; refusal: string | null }>(
    "SELECT * FROM arrivals WHERE oid = ?",
    commit,
  );
  if (!row?.message) return row && { commit, refusal: row.refusal ?? undefined };
  const wake = selectWakes(db, "message = ?", row.message).map(({ agent, outcome, reason }) => ({
    agent,
    outcome,
    reason,
  }));
  const holds = holdsOf(db, row.message);
  return { commit, holds: Object.keys(holds).length ? holds : undefined, wake: wake.length ? wake : undefined };
}

function takeCommits(
  context: Context,
  record: Recorder,
  envelope: Received,
  list: v.InferOutput<typeof CommitsSchema>,
): Result[] {
  const machine = envelope.peer.name;
  const results: Result[] = [];
  let repeats = 0;
  for (const { after, files, marks = {} } of list) {
    const own = envelope.inside?.files.splice(0, files) ?? [];
    const bytes = own[0] ?? Buffer.alloc(0);
    const commit = objectId({ type: "commit", bytes });
    if (resultOf(context, commit)) repeats++;
    // One before it was lost on the way. With no receipt, its sender sends both again.
    else if (after !== null && !resultOf(context, after)) break;
    else if (isFromNewer(bytes)) {
      // Not refused for good: it may be a revocation, which must still count after the upgrade.
      record(refusalDrafts(context, machine, NEWER));
      break;
    } else {
      const drafts = orRefusal(
        () =>
          unappliable.has(commit)
            ? fail(unappliable.get(commit) ?? "")
            : arrivalDrafts(context, envelope, commit, own, marks),
        (reason) => refusalDrafts(context, machine, reason, commit),
      );
      try {
        record(drafts.length ? drafts : [{ ...skippedEvent.draft(SYSTEM, null), origin: { machine, commit } }]);
      } catch (error) {
        if (!isDiskError(error) && !isDamage(error))
          unappliable.set(commit, `the writer failed on it: ${messageOf(error)}`);
        throw error;
      }
    }
    results.push(resultOf(context, commit) as Result);
  }
  // A crash or a lost receipt causes this too, so it is no cause for a notice.
  const replayed = `${count(repeats, "commit")} that had come before`;
  if (repeats) record(refusalDrafts(context, machine, replayed).slice(0, 1));
  return results;
}

function receiptDrafts(context: Context, machine: string, all: Result[]): Draft[] {
  const { db } = context;
  const sql = "SELECT message, members FROM crossings WHERE oid = ? AND machine = ? AND result IS NULL";
  const notices: Draft[] = [];
  const results = [...new Map(all.map((result) => [result.commit, result])).values()].filter(({ commit, refusal }) => {
    const row = db.get<{ message: string | null; members: string }>(sql, commit, machine);
    const header = refusal && messageById(db, row?.message ?? "")?.header;
    if (header && header.from !== SYSTEM) {
      const body = `${machine} refused ${shortId(header.id)}, so ${JSON.parse(row?.members ?? "[]").join(", ")} won't get it. It says:\n> ${refusal}\n`;
      const more = { thread: header.thread, in_reply_to: header.id, kind: header.dispatch ? NO_ANSWER : "notice" };
      notices.push(noticeDraft(context, [header.from], `Not delivered: ${oneLine(header.subject)}`, body, more));
    }
    return row;
  });
  return results.length ? [receiptEvent.draft(SYSTEM, { machine, results }), ...notices] : [];
}

/** With no results, it still tells that machine of this one's key, and of what this one lacks. */
export function receiptFor(context: Context, { peer, lacks }: Received, results: Result[] = []): Outgoing | undefined {
  // A revoked machine's receipt would only be refused, and the operator told of that.
  return standingOf(context) === "revoked" ? undefined : { to: peer, purpose: "receipt", body: { results, lacks } };
}

/** Deals with one envelope from the stream. What it returns is to be published before that one is acknowledged. */
export function takeEnvelope(
  context: Context,
  record: Recorder,
  claimed: string,
  envelope: Received | string,
): Outgoing | undefined {
  const take = orRefusal(
    () => {
      if (typeof envelope === "string") refuse(envelope);
      const { peer, inside, key = "" } = envelope;
      // Its sender sends it again: sealed, or to the key that the receipt shows.
      if (!inside) return () => (isOwnKey(context.db, key) ? receiptFor(context, envelope) : undefined);
      const { purpose, body } = inside;
      if (purpose !== "commits" && purpose !== "receipt") refuse("it doesn't belong in the stream");
      const list = purpose === "commits" ? checkInput(CommitsSchema, body) : [];
      const receipt = purpose === "receipt" ? checkInput(ReceiptSchema, body) : undefined;
      return () => {
        record(receiptDrafts(context, peer.name, receipt?.results ?? []));
        const lacks = receipt?.lacks && firstLacking(context.db, peer.name, receipt.lacks);
        if (lacks) record([receiptEvent.draft(SYSTEM, { machine: peer.name, results: [], lacks })]);
        const results = takeCommits(context, record, envelope, list);
        // Two machines that both lack commits must not answer each other's requests for ever.
        const asks = envelope.lacks && !receipt?.lacks;
        return results.length || asks ? receiptFor(context, envelope, results) : undefined;
      };
    },
    (reason) => () => void record(refusalDrafts(context, claimed, reason)),
  );
  return take();
}
