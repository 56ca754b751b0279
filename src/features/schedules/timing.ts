import { Cron } from "croner";
import type { Timing } from "./store";

/** The first time after `now`, so that all that were missed make one. `last` keeps `every` in step. Throws for a bad `cron`. */
export function nextTime({ every, cron, zone }: Timing, now: Date, last = now.getTime()): string | undefined {
  if (cron !== undefined) return new Cron(cron, { timezone: zone, mode: "5-or-6-parts" }).nextRun(now)?.toISOString();
  if (!every) return undefined;
  const span = every * 1000;
  return new Date(last + span * (Math.floor((now.getTime() - last) / span) + 1)).toISOString();
}
