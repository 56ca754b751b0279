// What keeps runs from reaching their model, through no fault of the work: a usage limit, a login or the network.

import type { Db } from "../../events/feature";
import type { Agent } from "../../team/team";

export const OUTAGE_TABLES = `CREATE TABLE outages (runtime TEXT, model TEXT, kind TEXT, since TEXT, at TEXT, until TEXT,
  tries INTEGER, PRIMARY KEY (runtime, model));`;

export interface Outage {
  runtime: string;
  /** The setting of the agents that it binds. Empty for all of the runtime. */
  model: string;
  kind: "limit" | "login" | "network";
  since: string;
  /** When a run is tried again. The outage is over once one has got through. */
  until: string;
  tries: number;
}

export function modelOf({ model }: Pick<Agent, "model">): string {
  return model ?? "default";
}

/** Of those that bind the agent, the one that lasts longest. */
export function outageFor(db: Db, agent: { runtime: string; model?: string }): Outage | undefined {
  const sql = "SELECT * FROM outages WHERE runtime = ? AND model IN ('', ?) ORDER BY until DESC LIMIT 1";
  return db.get<Outage>(sql, agent.runtime, modelOf(agent));
}

export function noteOutage(db: Db, { runtime, model, kind, until }: Omit<Outage, "since" | "tries">, at: string): void {
  const sql = `INSERT INTO outages VALUES (?1, ?2, ?3, ?4, ?4, ?5, 1) ON CONFLICT DO UPDATE
    SET since = iif(kind = ?3, since, ?4), tries = iif(kind = ?3, tries + 1, 1), kind = ?3, at = ?4, until = ?5`;
  db.run(sql, runtime, model, kind, at, until);
}

export function outageName({ runtime, model }: Pick<Outage, "runtime" | "model">): string {
  return model ? `${runtime} (${model})` : runtime;
}

export function outageText(outage: Pick<Outage, "runtime" | "model" | "kind">): string {
  const trouble = { limit: "has reached its usage limit", login: "is not logged in", network: "can't reach its model" };
  return `${outageName(outage)} ${trouble[outage.kind]}`;
}
