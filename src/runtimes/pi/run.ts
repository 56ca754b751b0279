import { isTree, type Tree, valueAt } from "../../base/tree";
import type { AgentSetup } from "../../sandbox/policy";
import { adapterText } from "../adapter";
import { apiFailure, jsonLines, numberOr0, plainTail, usageOf } from "../output";
import { tokensOf } from "../prices";
import type { Meter, Usage } from "../runtime";
import { type Failure, flagArgs, type Launch, type Report, type RunPlan } from "../runtime";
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
  const said = plainTail(lines);
  if (apiFailure(said).login) return { reason: said, login: true, ofModel: true };
  return {
    reason: said || `pi ended with ${exit} and no result`,
    passing: typeof exit === "string" || /no session found|session found in different project/i.test(said),
  };
}

function repliesIn(messages: unknown[]): Tree[] {
  return messages.filter(isTree).filter(({ role }) => role === "assistant");
}

function requestOf({ model, usage }: Tree): Usage {
  const dollars = numberOr0(valueAt(usage, ["cost", "total"]));
  return { ...usageOf(model, usage, ["input", "output", "cacheRead", "cacheWrite"]), dollars };
}

export function meter(): Meter {
  const running = new Set<unknown>();
  const requests: Usage[] = [];
  let turns = 0;
  return {
    running,
    requests: () => requests,
    turns: () => turns,
    read({ type, message, toolCallId }) {
      if (type === "turn_start") turns++;
      if (type === "message_end") requests.push(...repliesIn([message]).map(requestOf));
      if (type === "tool_execution_start") running.add(toolCallId);
      if (type === "tool_execution_end") running.delete(toolCallId);
      return type === "message_update" || String(type).startsWith("tool_execution");
    },
  };
}

export function report(lines: string[], exit: number | string): Report {
  const events = jsonLines(lines);
  const streamed = repliesIn(events.map(({ type, message }) => type === "message_end" && message));
  // A long log loses its middle, but the last event repeats the messages.
  const repeated = repliesIn(events.flatMap(({ type, messages }) => (type === "agent_end" ? messages : [])));
  const replies = repeated.length >= streamed.length ? repeated : streamed;
  const requests = replies.map(requestOf);
  const texts = replies.flatMap(({ content }) => content).flatMap((block) => valueAt(block, ["text"]) || []);
  const session = events.find(({ type }) => type === "session")?.id;
  return {
    failure: failureOf(replies.at(-1), lines, exit),
    lastWords: String(texts.at(-1) ?? plainTail(lines)).slice(-4000),
    // Pi saves a session only once the model has answered.
    session: replies.length && typeof session === "string" ? session : undefined,
    tokens: requests.reduce((sum, usage) => sum + tokensOf(usage), 0),
    requests,
    turns: replies.length,
  };
}
