// What this machine owes to others: one row for each commit and machine, until that machine's receipt and after.
import type { Db } from "../../events/feature";
import { holdsOf, type Stored } from "./store";

export const CROSSING_TABLES = `
  CREATE TABLE crossings (seq INTEGER PRIMARY KEY, oid TEXT, machine TEXT, type TEXT, message TEXT, members TEXT,
    relayed INTEGER DEFAULT 0, result TEXT);
  CREATE UNIQUE INDEX crossings_by_commit ON crossings (oid, machine);
  CREATE INDEX crossings_by_message ON crossings (message) WHERE message IS NOT NULL;
  CREATE INDEX crossings_open ON crossings (machine, relayed, seq) WHERE result IS NULL;`;

/** What the other machine did with a commit. */
export interface Result {
  commit: string;
  /** Why it took none of it. */
  refusal?: string;
  holds?: Record<string, "held" | "rejected">;
  wake?: { agent: string; outcome: "woken" | "queued" | "skipped" | "refused"; reason: string }[];
}

/** How far a message has come, for one recipient on another machine. */
export interface RelayProgress {
  machine: string;
  /** `queued`: committed here. `relayed`: the relay has it. `delivered`: committed there. */
  state: "queued" | "relayed" | "delivered" | "held" | "rejected" | "refused";
  /** Why it was refused. */
  reason?: string;
}

interface Row {
  machine: string;
  members: string;
  relayed: number;
  result: string | null;
}

function rowsOf(db: Db, id: string): { machine: string; members: string[]; relayed: number; result?: Result }[] {
  return db.all<Row>("SELECT machine, members, relayed, result FROM crossings WHERE message = ?", id).map((row) => ({
    ...row,
    members: JSON.parse(row.members),
    result: JSON.parse(row.result ?? "null") ?? undefined,
  }));
}

export function relayProgressOf(db: Db, id: string): Record<string, RelayProgress> {
  const entries = rowsOf(db, id).flatMap(({ machine, members, relayed, result }) =>
    members.map((member): [string, RelayProgress] => {
      if (!result) return [member, { machine, state: relayed ? "relayed" : "queued" }];
      if (result.refusal) return [member, { machine, state: "refused", reason: result.refusal }];
      return [member, { machine, state: result.holds?.[member] ?? "delivered" }];
    }),
  );
  return Object.fromEntries(entries);
}

/** The recipients who don't have it, here or on another machine, and why. */
export function undelivered(db: Db, id: string): Record<string, Exclude<RelayProgress["state"], "delivered">> {
  const underWay = Object.entries(relayProgressOf(db, id)).flatMap(([member, { state }]) =>
    state === "delivered" ? [] : [[member, state] as const],
  );
  return { ...holdsOf(db, id), ...Object.fromEntries(underWay) };
}

/** What the recipients' machines decided; for one that has yet to, that it will. */
export function wakesElsewhere(db: Db, { id, header, closes }: Stored): NonNullable<Result["wake"]> {
  if (!header.dispatch && !closes) return [];
  return rowsOf(db, id).flatMap(({ machine, members, result }) =>
    result
      ? (result.wake ?? [])
      : (header.dispatch ? members : []).map((agent) => ({
          agent,
          outcome: "queued" as const,
          reason: `${machine} decides when it arrives`,
        })),
  );
}
