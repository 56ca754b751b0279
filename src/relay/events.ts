import { defineEvent } from "../events/feature";
import type { Result } from "../mail/crossings";
import { shortId } from "../message/id";
import { count } from "../team/text";

/** The other machines' commits that have been dealt with here. */
export const ARRIVAL_TABLES = "CREATE TABLE arrivals (oid TEXT PRIMARY KEY, message TEXT, refusal TEXT) WITHOUT ROWID;";

/** Another machine's word on what it did with commits from here. */
export const receiptEvent = defineEvent<{ machine: string; results: Result[] }>({
  type: "relay-receipt",
  describe: ({ machine, results }) => `${machine} answers for ${count(results.length, "commit")}`,
  apply(db, { data: { machine, results } }) {
    const sql = "UPDATE crossings SET result = ? WHERE oid = ? AND machine = ?";
    for (const result of results) db.run(sql, JSON.stringify(result), result.commit, machine);
  },
});

/** With a commit, that one is settled for good. Without, `machine` is only what the envelope claimed. */
export const refusedEvent = defineEvent<{ machine: string; reason: string; commit?: string }>({
  type: "relay-refused",
  describe: ({ machine, reason }) => `from ${machine}: ${reason}`,
  apply(db, { data: { commit, reason } }) {
    if (commit) db.run("INSERT OR IGNORE INTO arrivals (oid, refusal) VALUES (?, ?)", commit, reason);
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
