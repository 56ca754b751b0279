// What to do about an error that has just been seen. Pure.
import type { Config } from "../../team/config";
import type { Tracked } from "./store";

export type Thresholds = Config["errors"];

type Facts = Pick<Tracked, "state" | "count" | "told" | "toldCount" | "reminders" | "reminded" | "reopenings">;

export function nextStep(error: Facts, now: Date, limits: Thresholds): "tell" | "remind" | "escalate" | undefined {
  const minutesSince = (time: string | null): number =>
    time ? (now.getTime() - Date.parse(time)) / 60_000 : Number.POSITIVE_INFINITY;
  const backOff = (times: number): number => limits.backoffMinutes * 4 ** times;
  if (error.state === "muted" || error.state === "resolved") return undefined;
  if (error.state === "new") {
    // A process that still runs the old code would otherwise wake its owner after every fix.
    const due = error.reopenings < 2 || minutesSince(error.told) >= backOff(error.reopenings - 2);
    return due && error.count >= limits.minCount ? "tell" : undefined;
  }
  const goesOn =
    error.count - (error.toldCount ?? 0) >= limits.escalateCount && minutesSince(error.told) >= limits.escalateMinutes;
  if (error.state === "told" && goesOn) return "escalate";
  return minutesSince(error.reminded) >= backOff(error.reminders) ? "remind" : undefined;
}
