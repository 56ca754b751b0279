// Reading what `codex exec --json` prints.

import { type Tree, valueAt } from "../../base/tree";
import { apiFailure, jsonLines, plainTail, requestsIn } from "../output";
import { tokensOf } from "../prices";
import type { Failure, Report } from "../runtime";
import { codexUsage, meter } from "./usage";

/** It is given in local time and cut to the minute, with no date if it is today. */
function resetOf(message: string): number | undefined {
  const [, day, time] = /try again at (\w+ \d+\w\w, \d{4} )?(\d+:\d\d [AP]M)/i.exec(message) ?? [];
  const at = Date.parse(`${day?.replace(/\w\w,/, ",") ?? new Date().toDateString()} ${time}`);
  return time && at ? at / 1000 + 60 : undefined;
}

/** A thread that is gone, or a sandbox whose mount points another Codex removed while it was being set up. */
const PASSING_AT_START = /thread\/resume|sandbox helper failed/;

function failureOf(end: Tree | undefined, lines: string[], exit: number | string): Failure | undefined {
  if (end?.type === "turn.completed") return undefined;
  const message = valueAt(end, ["error", "message"]);
  if (typeof message === "string") return apiFailure(message, resetOf(message));
  // Warnings come first, and a reason is cut short.
  const from = lines.findLastIndex((line) => line.startsWith("Error"));
  const said = from < 0 ? "" : plainTail(lines.slice(from));
  return {
    reason: said || `codex ended with ${exit} and no result`,
    passing: typeof exit === "string" || PASSING_AT_START.test(said),
  };
}

export function report(lines: string[], exit: number | string): Report {
  const events = jsonLines(lines);
  const last = (...types: string[]): Tree | undefined => events.findLast(({ type }) => types.includes(String(type)));
  const thread = last("thread.started")?.thread_id;
  const session = typeof thread === "string" ? thread : undefined;
  const end = last("turn.completed", "turn.failed");
  const said = events.findLast(({ item }) => valueAt(item, ["type"]) === "agent_message");
  const recorded = requestsIn(events, meter(0));
  // With no record, the thread's total errs on the side of the limits.
  const requests = recorded.length || !end?.usage ? recorded : [codexUsage(undefined, end.usage)];
  return {
    failure: failureOf(end, lines, exit),
    lastWords: String(valueAt(said, ["item", "text"]) ?? (end ? "" : plainTail(lines))).slice(-4000),
    session,
    tokens: requests.reduce((sum, usage) => sum + tokensOf(usage), 0),
    turns: requests.length,
    requests,
  };
}
