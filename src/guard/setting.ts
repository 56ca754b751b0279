import path from "node:path";
import type { Env } from "../team/find";
import { liveGrants } from "../team/grants";
import type { Agent, Team } from "../team/team";

export interface Setting {
  team: Team;
  agent: Agent;
  env: Env;
  /** Absolute real paths that the operator has allowed just now. Like `writes`, they never cover a .aipass/. */
  grants: string[];
}

export function homeOf(env: Env): string {
  // node:os takes a while to load, and HOME is nearly always set.
  return env.HOME ?? (require("node:os") as typeof import("node:os")).homedir();
}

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
