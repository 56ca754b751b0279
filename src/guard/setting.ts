import { allowedNow } from "../sandbox/policy";
import type { Env } from "../team/find";
import type { Agent, Team } from "../team/team";

export interface Setting {
  team: Team;
  agent: Agent;
  env: Env;
  /** Absolute real paths that the operator has allowed just now. Like `writes`, they never cover a .aipass/. */
  grants: string[];
}

/** What the guard needs to know about an agent now. Its sessions have their identity pinned. */
export function guardSetting(team: Team, agent: Agent, env: Env): Setting {
  return {
    team,
    agent,
    env: { ...env, AIPASS_AGENT: agent.name, AIPASS_TEAM: team.root },
    grants: allowedNow(team, agent),
  };
}
