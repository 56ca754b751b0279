// The PreToolUse hook. It trusts its arguments, which the operator installed, and nothing in the environment
// or the payload for who is calling. Whatever goes wrong is a refusal.
import fs from "node:fs";
import path from "node:path";
import { judge } from "../guard/judge";
import type { ToolCall } from "../guard/touch";
import { messageOf, refuse } from "../team/errors";
import { realPath } from "../team/files";
import { agentNamed, loadTeam } from "../team/team";
import { oneLine } from "../team/text";

function flag(args: string[], name: string): string {
  const value = args.includes(name)
    ? args[args.indexOf(name) + 1]
    : args.find((arg) => arg.startsWith(`${name}=`))?.slice(name.length + 1);
  return value || refuse("it needs --agent NAME and --team ROOT");
}

function callOf(payload: string, fallbackCwd: string): ToolCall {
  const { tool_name: tool, tool_input: input, cwd } = (JSON.parse(payload) ?? {}) as Record<string, unknown>;
  if (typeof tool !== "string" || !tool || typeof input !== "object" || !input) {
    refuse("its input has no tool_name and tool_input");
  }
  return {
    tool,
    input: input as ToolCall["input"],
    cwd: typeof cwd === "string" && path.isAbsolute(cwd) ? cwd : fallbackCwd,
  };
}

export function main(args: string[]): void {
  let refusal: string | undefined;
  try {
    const team = loadTeam(realPath(flag(args, "--team")));
    const agent = agentNamed(team, flag(args, "--agent"));
    refusal = judge(team, agent, callOf(fs.readFileSync(0, "utf8"), agent.dir), process.env);
  } catch (error) {
    refusal = `Refused, because the aipass guard can't judge this call: ${oneLine(messageOf(error), 500)}`;
  }
  if (args.includes("--json")) fs.writeSync(1, `${JSON.stringify({ allowed: !refusal, reason: refusal })}\n`);
  if (!refusal) return;
  process.exitCode = 2;
  fs.writeSync(2, `${refusal}\n`);
}
