import { type Cost, costText } from "../../base/cost";

const COMPACT = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 });

export function compact(n: number): string {
  return COMPACT.format(n);
}

export function cost(spent: Cost): string {
  return spent.dollars ? costText(spent) : spent.tokens ? `${compact(spent.tokens)} tokens` : "";
}

export function duration(seconds: number): string {
  const whole = Math.max(0, Math.round(seconds));
  const minutes = Math.floor(whole / 60);
  if (!minutes) return `${whole} s`;
  return minutes < 60 ? `${minutes} min ${whole % 60} s` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

const CLOCK = new Intl.DateTimeFormat(undefined, { hour: "numeric", minute: "2-digit" });
const DAY = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" });
const FULL = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

/** The time of day, with as much of the date as differs from today's. */
export function when(date: Date): string {
  const now = new Date();
  if (date.toDateString() === now.toDateString()) return CLOCK.format(date);
  return date.getFullYear() === now.getFullYear() ? `${DAY.format(date)}, ${CLOCK.format(date)}` : FULL.format(date);
}

export const RANGES = { "24 hours": 24, "7 days": 7, "30 days": 30 };
type Range = keyof typeof RANGES;

export interface Span {
  hours: number;
  edges: number[];
  labels: string[];
}

/** The bars of a plot, in local hours or days, up to the present one. The range begins within the first. */
export function spanOf(asked: string | undefined): Span {
  const range = (Object.keys(RANGES) as Range[]).find((it) => it === asked) ?? "24 hours";
  const hourly = range === "24 hours";
  const edges = Array.from({ length: RANGES[range] + 2 }, (_, i) => {
    const [date, step] = [new Date(), i - RANGES[range]];
    return hourly ? date.setMinutes(0, 0, 0) + step * 3_600_000 : date.setHours(24 * step, 0, 0, 0);
  });
  return {
    hours: RANGES[range] * (hourly ? 1 : 24),
    edges,
    labels: edges.slice(0, -1).map((edge) => (hourly ? CLOCK : DAY).format(edge)),
  };
}

export function sum<T>(items: T[], amountOf: (item: T) => number): number {
  return items.reduce((total, item) => total + amountOf(item), 0);
}
