import path from "node:path";
import type { Setting } from "../guard/judge";
import type { Env } from "../team/find";
import { liveGrants } from "../team/grants";
import type { Agent, Team } from "../team/team";

/** What the guard needs to know about an agent now. Its sessions have their identity pinned. */
export function guardSetting(team: Team, agent: Agent, env: Env): Setting {
  const grants = liveGrants(team.paths).filter((grant) => grant.agent === agent.name);
  return {
    team,
    agent,
    env: { ...env, AIPASS_AGENT: agent.name, AIPASS_TEAM: team.root },
    grants: grants.map((grant) => path.resolve(team.root, grant.path)),
  };
}
