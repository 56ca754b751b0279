import path from "node:path";
import { fail, refuse } from "../base/errors";
import { oneLine } from "../base/text";
import { type Env, findRoot, pinnedAgent, whoIsCalling } from "../team/find";
import { OPERATOR } from "../team/names";
import { loadTeam, type Team } from "../team/team";

/** Where a call is made from. It decides the team and who is calling. */
export interface Place {
  cwd: string;
  env: Env;
}

export interface Caller extends Place {
  team: Team;
  name: string;
  /** It only watches, so it must not undo `aipass writer stop`. */
  startsNoWriter?: boolean;
}

export function here(): Place {
  return { cwd: process.cwd(), env: process.env };
}

export function teamAt({ cwd, env }: Place): Team {
  const root = findRoot(path.resolve(cwd), env);
  return loadTeam(root ?? fail(`There is no team in ${cwd} or above it. Make one with \`aipass init\`.`));
}

export function callerAt(place: Place): Caller {
  const team = teamAt(place);
  return { cwd: place.cwd, env: place.env, team, name: whoIsCalling(team, place.cwd, place.env) };
}

export function requireOperator({ env }: Place): void {
  const agent = pinnedAgent(env);
  if (agent) {
    refuse(`Only the operator may do that, and you are ${oneLine(agent)}. Ask: aipass email @operator "SUBJECT" "WHY"`);
  }
}

/** Operator commands work from any directory, but not in an agent's session. */
export function operatorAt(place: Place): Caller {
  requireOperator(place);
  return { cwd: place.cwd, env: place.env, team: teamAt(place), name: OPERATOR };
}
