// The audit's events, as the monitor shows them.

import * as v from "valibot";
import { loggedText, oneLine } from "../../base/text";
import type { Committed } from "../../events/event";
import { type Db, defineRule } from "../../events/feature";
import { SYSTEM } from "../../team/names";
import type { RunEnd } from "../wake/store";
import type { Sighting } from "../watch/store";
import type { Concerns, FeedEntry, FeedKind } from "./entry";

/** What the log's own table doesn't keep. Plain mail needs no row here. */
export const FEED_TABLES = "CREATE TABLE feed_facts (oid TEXT PRIMARY KEY, json TEXT) WITHOUT ROWID;";

const KINDS: Record<string, FeedKind> = {
  ...{ mail: "mail", held: "mail", approve: "mail", run: "wake", ring: "wake", "run-end": "done" },
  ...{ guard: "refusal", refused: "refusal", reject: "refusal", task: "task", lock: "task" },
  ...{ errors: "error", storm: "error", tamper: "error", unheard: "error" },
};

type Facts = Concerns & { kind?: FeedKind; agents?: string[] };

function factsOf({ type, data }: Committed): Facts | undefined {
  const it = data as { id: string; task: string; outcome: string; step: string; seen: Sighting[] };
  switch (type) {
    case "run":
      return { run: it.id };
    case "run-end": {
      const { id, outcome } = data as RunEnd;
      return { run: id, kind: outcome === "done" ? "done" : outcome === "stopped" ? "other" : "error" };
    }
    case "wake":
      return { kind: it.outcome === "refused" ? "refusal" : it.outcome === "skipped" ? "other" : "wake" };
    case "task": {
      const { owner } = (data as { set: { owner?: string | null } }).set;
      return { task: it.task, agents: owner ? [owner] : [] };
    }
    case "errors":
      return it.seen.length ? { error: it.seen[0]?.id } : { kind: "other" };
    case "error":
      return { error: it.id, kind: it.step === "escalate" ? "error" : "other" };
    default:
      return undefined;
  }
}

export function noteFacts(db: Db, event: Committed): void {
  const facts = factsOf(event);
  if (facts) db.run("INSERT OR REPLACE INTO feed_facts VALUES (?, ?)", event.commit, JSON.stringify(facts));
}

interface Row extends Pick<FeedEntry, "date" | "event" | "summary" | "commit"> {
  seq: number;
  members: string;
  message: string | null;
  thread: string | null;
  facts: string | null;
}

function entryOf(db: Db, { date, event, summary, commit, members, message, thread, facts }: Row): FeedEntry {
  const { agents = [], kind = KINDS[event] ?? "other", ...ids } = JSON.parse(facts ?? "{}") as Facts;
  const error = ids.error
    ? db.get<{ owner: string; message: string }>("SELECT owner, message FROM errors WHERE id = ?", ids.error)
    : undefined;
  const named = [...members.trim().split(" "), ...agents, ...(error ? [error.owner] : [])];
  // The system signs for agents' runs and wakes, but they are the agents'.
  const about = [...new Set(named)].filter((name) => name !== SYSTEM || kind === "mail");
  return {
    ...{ date, event, kind, agents: about.length ? about : [SYSTEM] },
    summary: error ? `${summary}: ${loggedText(error.message, 120)}` : oneLine(summary, 200),
    commit,
    ...(message && thread ? { message, thread } : {}),
    ...ids,
  };
}

export function lastEvent(db: Db): number {
  return db.get<{ seq: number | null }>("SELECT max(seq) AS seq FROM events")?.seq ?? 0;
}

export interface FeedPage {
  entries: FeedEntry[];
  /** The number of the last of them. */
  seq: number;
  more: boolean;
}

/** The first `limit` events after number `after` or, with none, the newest. Oldest first. */
export function feedPage(db: Db, after: number | undefined, limit: number): FeedPage {
  const last = lastEvent(db);
  const from = Math.min(after ?? last - limit, last);
  const rows = db.all<Row>(
    `SELECT e.seq, e.oid AS "commit", at AS date, type AS event, summary, members, message, thread, f.json AS facts
      FROM events e LEFT JOIN messages m ON m.id = e.message LEFT JOIN feed_facts f ON f.oid = e.oid
      WHERE e.seq > ? ORDER BY e.seq LIMIT ?`,
    from,
    limit,
  );
  const seq = rows.at(-1)?.seq ?? Math.max(from, 0);
  return { entries: rows.map((row) => entryOf(db, row)), seq, more: seq < last };
}

const whole = v.pipe(v.number(), v.safeInteger(), v.minValue(0));

export const feedRule = defineRule({
  type: "feed",
  operatorOnly: true,
  schema: v.object({ after: v.optional(whole), limit: v.pipe(whole, v.maxValue(5000)) }),
  answer: ({ db }, { input }): FeedPage => feedPage(db, input.after, input.limit),
});
