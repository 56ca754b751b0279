// Reading what clients print.

import { isTree, type Tree, valueAt } from "../base/tree";
import { tokensOf } from "./prices";
import type { Failure, Meter, Report, Usage } from "./runtime";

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

/** For a client whose count of the input has what a cache held, too. */
export function withoutCached(usage: Usage): Usage {
  return { ...usage, input: Math.max(0, usage.input - usage.cacheRead - usage.cacheWrite) };
}

interface Tally {
  running: Set<unknown>;
  requests: Usage[];
  turns: number;
}

/** For a client whose events tell of each turn, request and tool call. */
export function meterOf(read: (event: Tree, tally: Tally) => boolean): Meter {
  const tally: Tally = { running: new Set(), requests: [], turns: 0 };
  const { running, requests } = tally;
  return { running, requests: () => requests, turns: () => tally.turns, read: (event) => read(event, tally) };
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

/** For a client that has ended without saying why in its events. */
export function endedEarly(program: string, lines: string[], exit: number | string): Failure {
  const said = plainTail(lines);
  if (apiFailure(said).login) return { reason: said, login: true };
  return { reason: said || `${program} ended with ${exit} and no result`, passing: typeof exit === "string" };
}

/** For a client that tells of every request, and saves a session only once the model has answered. */
export function reportOf(
  lines: string[],
  requests: Usage[],
  { failure, lastWords, session }: { failure?: Failure; lastWords: unknown; session: unknown },
): Report {
  return {
    failure,
    lastWords: String(lastWords ?? plainTail(lines)).slice(-4000),
    session: requests.length && typeof session === "string" ? session : undefined,
    tokens: requests.reduce((sum, usage) => sum + tokensOf(usage), 0),
    turns: requests.length,
    requests,
  };
}
