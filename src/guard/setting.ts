import type { Env } from "../team/find";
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
