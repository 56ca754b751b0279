import { isTree, type Tree, valueAt } from "../../base/tree";
import type { AgentSetup } from "../../sandbox/policy";
import { adapterText } from "../adapter";
import { apiFailure, endedEarly, jsonLines, meterOf, numberOr0, reportOf, usageOf } from "../output";
import { type Failure, flagArgs, type Launch, type Meter, type Report, type RunPlan, type Usage } from "../runtime";
import { FINISH } from "./api";
import { ADAPTER } from "./installed";

export function headless(setup: AgentSetup, plan: RunPlan): Launch {
  const { trust } = plan;
  const flags = {
    "--mode": "json",
    "--extension": plan.put("aipass.cjs", adapterText(setup, ADAPTER, { trust })),
    // Another extension's tool could do anything.
    "--tools": trust === "bypass" ? undefined : "read,bash,edit,write,grep,find,ls",
    "--model": setup.agent.model,
    "--session": plan.resumes,
  };
  const args = flagArgs(flags);
  // Pi caches compiled extensions in the temporary folder, where an agent could put code of its own.
  return { program: "pi", args: [...args, "-p", plan.prompt, `/${FINISH}`], env: { JITI_FS_CACHE: "false" } };
}

/** After an API error Pi still exits 0. */
function failureOf(last: Tree | undefined, lines: string[], exit: number | string): Failure | undefined {
  // Its models can be of several providers, each with its own login and limits.
  if (last?.stopReason === "error")
    return { ...apiFailure(String(last.errorMessage ?? "the model's request failed")), ofModel: true };
  if (last?.stopReason === "aborted") return { reason: "its turn was aborted" };
  if (last && exit === 0) return undefined;
  const failure = endedEarly("pi", lines, exit);
  if (failure.login) return { ...failure, ofModel: true };
  return /no session found|session found in different project/i.test(failure.reason)
    ? { ...failure, passing: true }
    : failure;
}

function repliesIn(messages: unknown[]): Tree[] {
  return messages.filter(isTree).filter(({ role }) => role === "assistant");
}

function requestOf({ model, usage }: Tree): Usage {
  const dollars = numberOr0(valueAt(usage, ["cost", "total"]));
  return { ...usageOf(model, usage, ["input", "output", "cacheRead", "cacheWrite"]), dollars };
}

export function meter(): Meter {
  return meterOf(({ type, message, toolCallId }, tally) => {
    if (type === "turn_start") tally.turns++;
    if (type === "message_end") tally.requests.push(...repliesIn([message]).map(requestOf));
    if (type === "tool_execution_start") tally.running.add(toolCallId);
    if (type === "tool_execution_end") tally.running.delete(toolCallId);
    return type === "message_update" || String(type).startsWith("tool_execution");
  });
}

export function report(lines: string[], exit: number | string): Report {
  const events = jsonLines(lines);
  const streamed = repliesIn(events.map(({ type, message }) => type === "message_end" && message));
  // A long log loses its middle, but the last event repeats the messages.
  const repeated = repliesIn(events.flatMap(({ type, messages }) => (type === "agent_end" ? messages : [])));
  const replies = repeated.length >= streamed.length ? repeated : streamed;
  const texts = replies.flatMap(({ content }) => content).flatMap((block) => valueAt(block, ["text"]) || []);
  return reportOf(lines, replies.map(requestOf), {
    failure: failureOf(replies.at(-1), lines, exit),
    lastWords: texts.at(-1),
    session: events.find(({ type }) => type === "session")?.id,
  });
}
