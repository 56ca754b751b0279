// Reading what `claude -p --output-format stream-json` prints.

import { isTree, type Tree, valueAt } from "../../base/tree";
import { apiFailure, jsonLines, numberOr0, plainTail, requestsIn, usageOf } from "../output";
import { tokensOf } from "../prices";
import type { Failure, Meter, Report, Usage } from "../runtime";

const COUNTS = ["input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"];

/** The pieces of an answer show that the model is at work. Only the first and the last count its tokens. */
export function isNoise(line: string): boolean {
  return line.includes('"type":"stream_event"') && !/"event":\{"type":"message_(start|delta)"/.test(line);
}

const blocksOf = (message: unknown): Tree[] => [valueAt(message, ["content"])].flat().filter(isTree);

export function meter(): Meter {
  const running = new Set<unknown>();
  const requests = new Map<unknown, Usage>();
  /** Of the session and of each subagent. */
  const latest = new Map<unknown, Usage>();
  return {
    running,
    requests: () => [...requests.values()],
    read({ type, subtype, message, event, parent_tool_use_id: parent, task_id: task, task_type: kind }) {
      const reply = type === "assistant" ? message : valueAt(event, ["message"]);
      if (isTree(reply) && !requests.has(reply.id)) {
        const usage = usageOf(reply.model, reply.usage, COUNTS);
        requests.set(reply.id, usage);
        latest.set(parent, usage);
      }
      const open = latest.get(parent);
      if (open) open.output = Math.max(open.output, numberOr0(valueAt(event, ["usage", "output_tokens"])));
      for (const block of blocksOf(message)) {
        // A subagent can hang as its session can, and its own commands are printed.
        if (block.type === "tool_use" && !/^(Agent|Task)$/.test(String(block.name))) running.add(block.id);
        running.delete(block.tool_use_id);
      }
      if (subtype === "task_started" && kind === "local_bash") running.add(task);
      if (subtype === "task_notification") running.delete(task);
      return type === "assistant" || type === "user" || type === "stream_event" || subtype === "task_notification";
    },
  };
}

function failureOf(
  events: Tree[],
  result: Tree | undefined,
  lines: string[],
  exit: number | string,
): Failure | undefined {
  if (!result) {
    const said = plainTail(lines);
    return {
      reason: said || `claude ended with ${exit} and no result`,
      passing: typeof exit === "string" || /no conversation found/i.test(said),
    };
  }
  // After an API error the subtype is still "success".
  if (!result.is_error) return undefined;
  if (result.subtype === "error_max_turns") return { reason: "it ran out of turns", cut: "turns" };
  if (result.subtype === "error_max_budget_usd") return { reason: "it ran out of dollars", cut: "budget" };
  const message = [result.result ?? result.errors ?? result.terminal_reason ?? "it failed"].flat().join(" ");
  if (/no conversation found/i.test(message)) return { reason: message, passing: true };
  const limit = events.findLast(({ type }) => type === "rate_limit_event")?.rate_limit_info;
  const resetsAt = valueAt(limit, ["status"]) === "rejected" ? numberOr0(valueAt(limit, ["resetsAt"])) : 0;
  const failure = apiFailure(message, resetsAt || Number(/limit reached\|(\d{10})/.exec(message)?.[1]) || undefined);
  // Such as seven_day_opus.
  return resetsAt && /^seven_day_/.test(String(valueAt(limit, ["rateLimitType"])))
    ? { ...failure, ofModel: true }
    : failure;
}

export function report(lines: string[], exit: number | string): Report {
  const events = jsonLines(lines);
  const result = events.findLast(({ type }) => type === "result");
  // A message is printed once for each of its blocks.
  const said = events.filter(({ type }) => type === "assistant").map(({ message }) => message);
  const texts = said.flatMap(blocksOf).flatMap(({ text }) => text ?? []);
  const session = events.find(({ type, subtype }) => type === "system" && subtype === "init")?.session_id;
  const requests = requestsIn(events, meter());
  return {
    failure: failureOf(events, result, lines, exit),
    lastWords: String(texts.at(-1) ?? plainTail(lines)).slice(-4000),
    session: typeof session === "string" ? session : undefined,
    sessionDollars: numberOr0(result?.total_cost_usd) || undefined,
    tokens: Math.max(
      tokensOf(usageOf(undefined, result?.usage, COUNTS)),
      requests.reduce((sum, usage) => sum + tokensOf(usage), 0),
    ),
    turns: new Set(said.map((message) => valueAt(message, ["id"]))).size,
    requests,
  };
}
