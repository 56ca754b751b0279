// Reading what clients print.

import { isTree, type Tree, valueAt } from "../base/tree";
import type { Failure, Meter, Usage } from "./runtime";

export function jsonLines(lines: string[]): Tree[] {
  return lines.flatMap((line) => {
    try {
      const value: unknown = line.startsWith("{") ? JSON.parse(line) : undefined;
      return isTree(value) ? [value] : [];
    } catch {
      return [];
    }
  });
}

/** The end of what isn't JSON, which is where a client says why it didn't start. */
export function plainTail(lines: string[]): string {
  return lines
    .filter((line) => line.trim() && !line.startsWith("{"))
    .slice(-5)
    .join("\n")
    .slice(-2000);
}

export function numberOr0(value: unknown): number {
  return typeof value === "number" && Number.isFinite(value) ? value : 0;
}

/** `names` are the client's own for the input, the output, what is read from a cache and what is written to one. */
export function usageOf(model: unknown, counts: unknown, names: string[]): Usage {
  const [input = 0, output = 0, cacheRead = 0, cacheWrite = 0] = names.map((it) => numberOr0(valueAt(counts, [it])));
  return { model: typeof model === "string" ? model : undefined, input, output, cacheRead, cacheWrite };
}

export function requestsIn(events: Tree[], meter: Meter): Usage[] {
  for (const event of events) meter.read(event);
  return meter.requests();
}

const USAGE_LIMIT =
  /usage.limit|(hit|reached) your .{0,30}limit|(hour|weekly|session|opus|sonnet) limit reached|out of (extra )?usage|quota.exceeded|insufficient.quota|credit balance is too low/i;
const NAMES_MODEL = /\b(opus|sonnet|haiku|fable)\b|limit for \S/i;
const LOGIN =
  /\b401\b|authenticat|unauthori[sz]ed|not logged in|log ?in again|sign in again|\/login|(invalid|no|missing)[ \w-]{0,12}api.key|(login|token).{0,30}(expired|revoked|be refreshed)/i;
const PASSING =
  /\b(408|429|5\d\d)\b|overloaded|high demand|rate.limit|timed? ?out|connection|unable to connect|network|disconnected|ECONN|ENOTFOUND|EAI_AGAIN/i;

/** Classifies a provider's error. `resetsAt` is in seconds; a usage limit that names no time is tried hourly. */
export function apiFailure(message: string, resetsAt?: number): Failure {
  if (!resetsAt && !USAGE_LIMIT.test(message)) {
    if (LOGIN.test(message)) return { reason: message, login: true };
    return PASSING.test(message) ? { reason: message, passing: true, remote: true } : { reason: message };
  }
  const until = resetsAt ? resetsAt * 1000 : Date.now() + 3_600_000;
  return { reason: message, limitedUntil: new Date(until).toISOString(), ofModel: NAMES_MODEL.test(message) };
}
