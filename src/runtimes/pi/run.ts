import { isTree, type Tree, valueAt } from "../../base/tree";
import type { AgentSetup } from "../../sandbox/policy";
import { apiFailure, jsonLines, numberOr0, plainTail } from "../output";
import { type Failure, flagArgs, type Launch, type Report, type RunPlan } from "../runtime";
import { extensionText } from "./installed";

const FINISH = "aipass-finish";

export function headless(setup: AgentSetup, plan: RunPlan): Launch {
  const { trust } = plan;
  const flags = {
    "--mode": "json",
    // Its own copy, so that nothing done to the installed one leaves it unguarded.
    "--extension": plan.put(
      "aipass.cjs",
      extensionText(setup, trust === "sandbox", { listed: trust === "listed", finish: FINISH }),
    ),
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
  if (last?.stopReason === "error") return apiFailure(String(last.errorMessage ?? "the model's request failed"));
  if (last?.stopReason === "aborted") return { reason: "its turn was aborted" };
  if (last && exit === 0) return undefined;
  const said = plainTail(lines);
  return {
    reason: said || `pi ended with ${exit} and no result`,
    passing: typeof exit === "string" || /no session found|session found in different project/i.test(said),
  };
}

function repliesIn(messages: unknown[]): Tree[] {
  return messages.filter(isTree).filter(({ role }) => role === "assistant");
}

export function report(lines: string[], exit: number | string): Report {
  const events = jsonLines(lines);
  const streamed = repliesIn(events.map(({ type, message }) => type === "message_end" && message));
  // A long log loses its middle, but the last event repeats the messages.
  const repeated = repliesIn(events.flatMap(({ type, messages }) => (type === "agent_end" ? messages : [])));
  const replies = repeated.length >= streamed.length ? repeated : streamed;
  const sum = (...keys: string[]): number =>
    replies.reduce((total, { usage }) => total + numberOr0(valueAt(usage, keys)), 0);
  const texts = replies.flatMap(({ content }) => content).flatMap((block) => valueAt(block, ["text"]) || []);
  const session = events.find(({ type }) => type === "session")?.id;
  return {
    failure: failureOf(replies.at(-1), lines, exit),
    lastWords: String(texts.at(-1) ?? plainTail(lines)).slice(-4000),
    // Pi saves a session only once the model has answered.
    session: replies.length && typeof session === "string" ? session : undefined,
    dollars: sum("cost", "total") || undefined,
    tokens: sum("input") + sum("cacheWrite") + sum("output"),
    turns: replies.length,
  };
}
