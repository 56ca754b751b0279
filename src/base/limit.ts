import { refuse } from "./errors";

/** How many items a listing has unless it is given a limit. */
export const DEFAULT_LIMIT = 20;

export interface Limited {
  /** 20 unless given; 0 for all. */
  limit?: number;
}

/** The first `limit` items; for 0, all. */
export function upTo<T>(items: T[], limit = DEFAULT_LIMIT): T[] {
  return items.slice(0, limit || undefined);
}

/** A limit that finds one item more, if there is one. */
export function oneMore(limit = DEFAULT_LIMIT): number {
  if (!Number.isSafeInteger(limit) || limit < 0) refuse("limit: give a whole number, 0 or more.");
  return limit && limit + 1;
}
