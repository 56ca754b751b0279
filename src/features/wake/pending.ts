// Each agent's pending wakes, grouped by what the wake rules can tell apart, so that a group is judged only once.
import type { Db } from "../../events/feature";
import { OPERATOR } from "../../team/names";
import type { WakeRequest } from "./deciding";
import { PENDING } from "./store";

/** A long queue that keeps changing is read less often, so that reading it takes a fixed share of the writer's time. */
const SHORT_QUEUE = 100;
const REST_MS_A_WAKE = 0.1;

/** Its `message` is any one of the group's. */
export interface Group extends WakeRequest {
  messages: string[];
  /** A limit has refused them already. */
  refused: 0 | 1;
  /** When its first wake came, and its last. */
  first: string;
  last: string;
}

export interface Queue {
  /** The one with the latest wake is last. */
  groups: Group[];
  count: number;
  /** Of its oldest wake, among all wakes. */
  place: number;
  restUntil: number;
}

function readQueue(db: Db, agent: string): Queue | undefined {
  const rows = db.all<Omit<Group, "messages"> & { messages: string; place: number }>(
    `SELECT message, agent, sender, cause, depth, notBefore, attempts, outcome = 'refused' AS refused, json_group_array(message) AS messages,
      min(at) AS first, max(at) AS last, min(rowid) AS place FROM wakes WHERE ${PENDING} AND agent = ?
      GROUP BY cause, depth, sender = '${OPERATOR}', notBefore, attempts, refused ORDER BY max(rowid)`,
    agent,
  );
  if (!rows.length) return undefined;
  const groups = rows.map((row) => ({ ...row, messages: JSON.parse(row.messages) as string[] }));
  const count = groups.reduce((sum, { messages }) => sum + messages.length, 0);
  const place = rows.reduce((least, row) => Math.min(least, row.place), Number.POSITIVE_INFINITY);
  return { groups, count, place, restUntil: count > SHORT_QUEUE ? performance.now() + count * REST_MS_A_WAKE : 0 };
}

export class Pending {
  /** Only of agents that have pending wakes. */
  readonly queues = new Map<string, Queue>();
  /** The agents whose queues have changed, and are yet to be read again. */
  readonly stale = new Set<string>();
  private db: Db | undefined;

  /** Reads the queues that have changed, and returns their agents. */
  refresh(db: Db): string[] {
    const note = (sql: string): void => {
      for (const { agent } of db.all<{ agent: string }>(sql)) this.stale.add(agent);
    };
    if (db !== this.db) {
      for (const agent of this.queues.keys()) this.stale.add(agent);
      note(`SELECT DISTINCT agent FROM wakes WHERE ${PENDING}`);
      this.db = db;
    }
    if (db.get("SELECT 1 FROM changed_wakes LIMIT 1")) note("DELETE FROM changed_wakes RETURNING agent");
    const due = [...this.stale].filter((agent) => performance.now() >= (this.queues.get(agent)?.restUntil ?? 0));
    for (const agent of due) {
      const queue = readQueue(db, agent);
      if (queue) this.queues.set(agent, queue);
      else this.queues.delete(agent);
      this.stale.delete(agent);
    }
    return due;
  }
}
