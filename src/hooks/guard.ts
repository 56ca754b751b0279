// The PreToolUse hook. Whatever goes wrong is a refusal, except for tools that only read.

import fs from "node:fs";
import path from "node:path";
import { messageOf, refuse } from "../base/errors";
import { oneLine } from "../base/text";
import { isTree } from "../base/tree";
import { leave } from "../client/outbox";
import { noteToolUse } from "../features/monitor/activity";
import { subjectOf } from "../features/monitor/tool-use";
import { judge } from "../guard/judge";
import { unlisted } from "../guard/listed";
import { guardSetting } from "../guard/setting";
import type { ToolCall } from "../guard/touch";
import { PROBE } from "../runtimes/hook-line";
import { type Invocation, invocationOf, text } from "./invocation";

function callOf({ agent, payload }: Invocation): ToolCall {
  const tool = text(payload.tool_name);
  if (!tool || !isTree(payload.tool_input)) refuse("its input has no tool_name and tool_input");
  const cwd = text(payload.cwd) ?? "";
  return { tool, input: payload.tool_input, cwd: path.isAbsolute(cwd) ? cwd : agent.dir };
}

function refusalOf(invocation: Invocation, listed: boolean): string | undefined {
  const { team, agent, payload } = invocation;
  const call = callOf(invocation);
  const refusal = judge(guardSetting(team, agent, process.env), call) ?? (listed ? unlisted(agent, call) : undefined);
  if (payload.session_id === PROBE) return refusal?.text;
  try {
    if (refusal) {
      const [why, owner, target] = [refusal.why, refusal.owner, refusal.target].map((it) => oneLine(it, 300));
      leave({ team, name: agent.name }, "guard", { tool: call.tool, why, owner, target });
    } else {
      const use = { agent: agent.name, tool: oneLine(call.tool, 60), what: subjectOf(call, agent.dir) };
      noteToolUse(team.paths, { at: Date.now(), ...use, run: process.env.AIPASS_RUN });
    }
  } catch {
    // The verdict stands even if it can't be recorded.
  }
  return refusal?.text;
}

/** `input` is standard input unless given. */
export function main(args: string[], input?: string): void {
  let refusal: string | undefined;
  try {
    const invocation = invocationOf(args, input);
    refusal = invocation && refusalOf(invocation, args.includes("--listed"));
  } catch (error) {
    if (args.includes("--fail-open")) return;
    const cause = oneLine(messageOf(error), 500).replace(/\.$/, "");
    refusal = `Refused, because the aipass guard can't judge this call: ${cause}.\nIf the call is sound, the operator should run \`aipass doctor --fix\`.`;
  }
  if (args.includes("--json")) fs.writeSync(1, `${JSON.stringify({ allowed: !refusal, reason: refusal })}\n`);
  if (!refusal) return;
  process.exitCode = 2;
  fs.writeSync(2, `${refusal}\n`);
}
