// Choosing an agent for a task by its role.

import { refuse } from "../../base/errors";
import { oneLine } from "../../base/text";
import type { Context } from "../../events/feature";
import { elsewhere } from "../../team/machines";
import type { Agent, Team } from "../../team/team";
import { crossesTrust } from "../mail/holding";
import { outageFor } from "../wake/outages";
import { selectSteps, selectTasks, withBlocks } from "./store";
import { roleOf, type Task, turnOf } from "./task";

export const REVIEWER = "reviewer";
const FRUITLESS_RUNS = 8;

export function agentsWithRole(team: Team, role: string | null | undefined): Agent[] {
  return role ? [...team.agents.values()].filter((agent) => roleOf(agent) === role) : [];
}

/** Those that a task can be for. */
export function rolesOf(team: Team): string[] {
  return [...new Set([...team.agents.values()].flatMap((agent) => (agent.manager ? [] : (roleOf(agent) ?? []))))];
}

export function roleNamed(team: Team, typed: string): string {
  const [role, known] = [typed.trim().toLowerCase(), rolesOf(team)];
  if (known.includes(role)) return role;
  const help = known.length
    ? `The team has: ${known.join(", ")}.`
    : "Give one a role: aipass agent set NAME --role developer";
  return refuse(`No agent that takes tasks has the role ${oneLine(typed, 70)}. ${help}`);
}

export function canBeWoken({ team, world }: Context, agent: Agent): boolean {
  if (agent.manager) return false;
  return Boolean(elsewhere(team, agent.name)) || (agent.runtime !== "none" && !world.obstacle(agent));
}

/** Those that can be woken, if any can: at night, nobody else would begin. */
function ableAmong(context: Context, agents: Agent[]): Agent[] {
  const able = agents.filter((agent) => canBeWoken(context, agent));
  return able.length ? able : agents.filter(({ manager }) => !manager);
}

/** Its latest runs have all come to nothing, so it would only take the backlog down with it. */
function getsNowhere({ db }: Context, agent: string): boolean {
  const sql = `SELECT count(*) AS n FROM (SELECT json -> 'end' AS end FROM runs
      WHERE agent = ? AND ended IS NOT NULL AND json ->> '$.end.outage' IS NULL ORDER BY rowid DESC LIMIT ${FRUITLESS_RUNS})
    WHERE NOT end ->> 'progress' AND end ->> 'outcome' IN ('failed', 'timeout', 'unanswered') AND end ->> 'cut' IS NOT 'budget'`;
  return db.get<{ n: number }>(sql, agent)?.n === FRUITLESS_RUNS;
}

/** Who may be given it. After two have tried, a third would as likely be paid for nothing. */
export function takersOf(
  context: Context,
  { role, tried, creator }: Pick<Task, "role" | "tried" | "creator">,
): Agent[] {
  if (tried.length > 1) return [];
  const able = ableAmong(context, agentsWithRole(context.team, role));
  return able.filter(
    ({ name }) => !tried.includes(name) && !crossesTrust(context, creator, name) && !getsNowhere(context, name),
  );
}

/** How many tasks wait for this member. A review counts while its check runs. */
export function loadOf({ db }: Context, member: string): number {
  const where = `(state IN ('open', 'claimed') AND json ->> 'owner' = ?1)
    OR (state = 'review' AND json ->> '$.review.reviewer' = ?1)`;
  return selectTasks(db, where, member).filter((task) => task.state === "review" || turnOf(withBlocks(db, task)))
    .length;
}

/** Whoever has ever put work on this task up for review has a part in it. */
export function hasWorkedOn({ db }: Context, task: string, member: string): boolean {
  return selectSteps(db, task, "step = 'review' AND json ->> 'by' = ? LIMIT 1", member).length > 0;
}

/** Of those with the role who have no part in the work, the one with the least to do. */
export function freeReviewer(
  context: Context,
  task: string,
  author: string,
  role: string,
  not: string[] = [],
): Agent | undefined {
  const { db, team, now } = context;
  const others = agentsWithRole(team, role).filter(
    ({ name }) =>
      ![author, ...not].includes(name) && !hasWorkedOn(context, task, name) && !crossesTrust(context, author, name),
  );
  const isHeld = (agent: Agent): boolean => (outageFor(db, agent)?.until ?? "") > now.toISOString();
  return ableAmong(context, others)
    .map((agent) => ({ agent, held: Number(isHeld(agent)), load: loadOf(context, agent.name) }))
    .sort((a, b) => a.held - b.held || a.load - b.load)[0]?.agent;
}
