import { refuse } from "../base/errors";
import { realPath } from "../base/files";
import type { allowRule } from "../features/mail/guarding";
import { judge } from "../guard/judge";
import { guardSetting } from "../guard/setting";
import type { Grant } from "../team/grants";
import { agentNamed, teamPath } from "../team/team";
import type { Caller } from "./caller";
import { ask } from "./link";

export const DEFAULT_GRANT_S = 15 * 60;

/** Lets an agent write one file or folder for a while. 0 seconds ends an earlier grant. */
export async function allow(
  operator: Caller,
  address: string,
  typed: string,
  seconds = DEFAULT_GRANT_S,
): Promise<Grant> {
  const { team, cwd, env } = operator;
  const agent = agentNamed(team, address);
  const target = realPath(typed, cwd);
  const setting = { ...guardSetting(team, agent, env), grants: [target] };
  if (judge(setting, { tool: "Write", input: { file_path: target }, cwd })) {
    refuse(`No grant covers ${target}: it is the team's own, or sets what an agent may do. Change it yourself.`);
  }
  return ask<typeof allowRule>(operator, "allow", { agent: agent.name, path: teamPath(team.root, target), seconds });
}
