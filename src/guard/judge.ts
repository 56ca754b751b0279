import os from "node:os";
import path from "node:path";
import { realPath } from "../team/files";
import type { Env } from "../team/find";
import type { Agent, Team } from "../team/team";
import { type Facts, objectionTo } from "./policy";
import { refusalText } from "./refusal";
import { touchesOf } from "./tools";
import type { ToolCall } from "./touch";

/** The refusal, or nothing if the call may go ahead. Throws on a call that it can't understand. */
export function judge(team: Team, agent: Agent, call: ToolCall, env: Env): string | undefined {
  const home = env.HOME ?? os.homedir();
  const plans = path.join(env.CLAUDE_CONFIG_DIR ?? path.join(home, ".claude"), "plans");
  const scratch = ["/tmp", "/var/tmp", os.tmpdir(), plans].map((dir) => realPath(dir));
  const facts: Facts = { team, agent, scratch };
  for (const touch of touchesOf(call, home)) {
    const objection = objectionTo(facts, touch);
    if (objection) return refusalText(facts, touch, objection);
  }
  return undefined;
}
