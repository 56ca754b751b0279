/** A smaller step of the clock changes no window by enough to matter. */
export const CLOCK_SLACK_MS = 5000;

/** Whether a time was taken before the clock was set back. */
export function isAhead(ms: number): boolean {
  return ms > Date.now() + CLOCK_SLACK_MS;
}

/** For comparing times: what was taken before the clock was set back is older than whatever came since. */
export function pastTime(ms: number): number {
  return isAhead(ms) ? 0 : ms;
}

const ISO = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d?:\d\d(?::\d\d(?:\.\d+)?)?))? ?(Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)?$/i;

/**
 * An ISO date or time, which is local unless it names a zone. Undefined if it is not one, or is not on the calendar:
 * `Date.parse` alone takes 31 February for 3 March, and guesses at whatever else follows a date.
 */
export function parseTime(text: string): number | undefined {
  const [, day, clock = "00:00", zone = ""] = ISO.exec(text) ?? [];
  if (!day || !new Date(`${day}T00:00Z`).toJSON()?.startsWith(day)) return undefined;
  const offset = zone.replace(/^[a-z]+$/i, "Z").replace(/^[+-]\d\d$/, "$&:00");
  const time = Date.parse(`${day}T${clock.replace(/^\d:/, "0$&")}${offset}`);
  return Number.isNaN(time) ? undefined : time;
}

/** Whether `text`, which gave `time`, is a local time that the clocks skip when they go forward. */
export function isSkipped(text: string, time: number): boolean {
  const [, , clock, zone] = ISO.exec(text) ?? [];
  if (!clock || zone) return false;
  const [hours = 0, minutes] = clock.split(":").map(Number);
  const local = new Date(time);
  return local.getHours() !== hours % 24 || local.getMinutes() !== minutes;
}

const UNIT_SECONDS: Record<string, number> = { m: 60, h: 3600, d: 86_400, w: 604_800 };

/** The seconds in `90`, `90s`, `15m`, `1.5h`, `3d` or `1w`. Undefined if it is none of those. */
export function parseDuration(text: string): number | undefined {
  const [, amount, unit = ""] = /^(\d+(?:\.\d+)?)([smhdw]?)$/.exec(text) ?? [];
  return amount ? Number(amount) * (UNIT_SECONDS[unit] ?? 1) : undefined;
}
