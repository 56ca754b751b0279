// Reading what clients print.

import { isTree, type Tree } from "../base/tree";
import type { Failure } from "./runtime";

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

const USAGE_LIMIT = /usage.limit|hit your .{0,20}limit|(hour|weekly|session) limit reached|out of (extra )?usage/i;
const PASSING =
  /\b(408|429|5\d\d)\b|overloaded|high demand|rate.limit|timed? ?out|connection|unable to connect|network|disconnected|ECONN|ENOTFOUND|EAI_AGAIN/i;

/** Classifies a provider's error. `resetsAt` is in seconds; a usage limit that names no time is tried hourly. */
export function apiFailure(message: string, resetsAt?: number): Failure {
  if (!resetsAt && !USAGE_LIMIT.test(message)) return { reason: message, passing: PASSING.test(message) };
  const until = resetsAt ? resetsAt * 1000 : Date.now() + 3_600_000;
  return { reason: message, limitedUntil: new Date(until).toISOString() };
}
