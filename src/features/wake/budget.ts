// The day's budgets. A run reserves its share when it starts, so that runs side by side can't each spend all that is left.

import type { Context, Db } from "../../events/feature";
import { runtimeOf } from "../../runtimes";
import { type Agent, limitsOf } from "../../team/team";
import { before, selectRuns } from "./store";
import type { Spend } from "./table";

/** No share is smaller than this part of the team's budget, or the day would end in a row of tiny runs. */
const LEAST_SHARE = 0.1;

/** In the last 24 hours, by one agent or by all. */
export function spent(db: Db, now: Date, agent: string | null): Spend {
  const sql =
    "SELECT total(dollars) AS dollars, total(tokens) AS tokens FROM runs WHERE counted > ? AND agent = coalesce(?, agent)";
  return db.get<Spend>(sql, before(now, 24), agent) ?? { dollars: 0, tokens: 0 };
}

/** By the runs under way. */
export function reserved(db: Db): Spend {
  const sql = `SELECT total(json ->> '$.reserved.dollars') AS dollars, total(json ->> '$.reserved.tokens') AS tokens
    FROM runs WHERE ended IS NULL`;
  return db.get<Spend>(sql) ?? { dollars: 0, tokens: 0 };
}

export function isMetered(agent: Agent | undefined): boolean {
  return Boolean(agent && runtimeOf(agent)?.meter);
}

/** What is left of the team's day is shared with the runs that could start beside this one, and one that answers an `ask`. */
export function shareFor({ db, team, now }: Context, agent: Agent): Partial<Spend> | undefined {
  if (!isMetered(agent)) return undefined;
  const limits = limitsOf(team, agent);
  const running = selectRuns(db, "ended IS NULL").map((run) => run.agent);
  const idle = [...team.agents.values()].filter((it) => isMetered(it) && !running.includes(it.name)).length;
  const places = Math.max(1, Math.min(idle, limits.runsAtOnce ? limits.runsAtOnce - running.length + 1 : idle));
  const [own, all, held] = [spent(db, now, agent.name), spent(db, now, null), reserved(db)];
  const share = (of: keyof Spend, ownLimit: number, teamLimit: number): number | undefined => {
    const left = teamLimit - all[of] - held[of];
    const bounds = [
      ...(ownLimit ? [ownLimit - own[of]] : []),
      ...(teamLimit ? [left, Math.max(left / places, teamLimit * LEAST_SHARE)] : []),
    ];
    return bounds.length ? Math.max(0, Math.min(...bounds)) : undefined;
  };
  return {
    dollars: share("dollars", limits.dollarsPerDay, limits.teamDollarsPerDay),
    tokens: share("tokens", limits.tokensPerDay, limits.teamTokensPerDay),
  };
}
