import { count } from "../../base/text";
import type { Committed } from "../../events/event";
import { type Db, defineEvent } from "../../events/feature";
import { shortId } from "../../message/id";
import type { Result } from "../mail/crossings";

/** The other machines' commits that have been dealt with here, and the last crossing that each has asked for again. */
export const ARRIVAL_TABLES = `
  CREATE TABLE arrivals (seq INTEGER PRIMARY KEY, oid TEXT UNIQUE, machine TEXT, at TEXT, message TEXT, refusal TEXT);
  CREATE TABLE resends (machine TEXT PRIMARY KEY, last INTEGER) WITHOUT ROWID;`;

export function noteArrival(
  db: Db,
  { at }: Committed,
  arrival: { machine: string; commit: string; message?: string | null; refusal?: string },
): void {
  const { machine, commit, message = null, refusal = null } = arrival;
  db.run("INSERT OR IGNORE INTO arrivals VALUES (NULL, ?, ?, ?, ?, ?)", commit, machine, at, message, refusal);
}

function sendAgain(db: Db, machine: string, first: string): void {
  const last = "SELECT ?1, max(seq) FROM crossings WHERE machine = ?1 AND result IS NOT NULL";
  db.run(`INSERT INTO resends ${last} ON CONFLICT DO UPDATE SET last = max(last, excluded.last)`, machine);
  db.run(
    `UPDATE crossings SET result = NULL, relayed = 0 WHERE machine = ?1 AND result ->> '$.refusal' IS NULL
      AND seq >= (SELECT seq FROM crossings WHERE oid = ?2 AND machine = ?1)`,
    ...[machine, first],
  );
}

/** Another machine's word on what it did with commits from here. It has lost the commit `lacks`, and those after it. */
export const receiptEvent = defineEvent<{ machine: string; results: Result[]; lacks?: string }>({
  type: "relay-receipt",
  describe: ({ machine, results, lacks }) =>
    lacks
      ? `${machine} asks again for ${lacks} and what follows`
      : `${machine} answers for ${count(results.length, "commit")}`,
  apply(db, { data: { machine, results, lacks } }) {
    const sql = "UPDATE crossings SET result = ? WHERE oid = ? AND machine = ?";
    for (const result of results) db.run(sql, JSON.stringify(result), result.commit, machine);
    if (lacks) sendAgain(db, machine, lacks);
  },
});

/** With a commit, that one is settled for good. Without, `machine` is only what the envelope claimed. */
export const refusedEvent = defineEvent<{ machine: string; reason: string; commit?: string }>({
  type: "relay-refused",
  describe: ({ machine, reason }) => `from ${machine}: ${reason}`,
  apply(db, event) {
    const { machine, commit, reason } = event.data;
    if (commit) noteArrival(db, event, { machine, commit, refusal: reason });
  },
});

/** A commit that changes nothing here, recorded so that the one after it can follow. */
export const skippedEvent = defineEvent<null>({ type: "relay-skipped", describe: () => "nothing to do here" });

/** The operator of another machine has decided on mail from here that was held there. */
export const decidedEvent = defineEvent<{ id: string; members: string[]; machine: string; approved: boolean }>({
  type: "relay-decided",
  describe: ({ id, machine, approved }) => `${shortId(id)} was ${approved ? "approved" : "rejected"} on ${machine}`,
  apply(db, { data: { id, members, machine, approved } }) {
    const holds = approved ? {} : Object.fromEntries(members.map((member) => [member, "rejected"]));
    const sql = "UPDATE crossings SET result = json_set(result, '$.holds', json(?)) WHERE message = ? AND machine = ?";
    db.run(sql, JSON.stringify(holds), id, machine);
  },
});
