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
