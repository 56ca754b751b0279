import { DEFAULT_LIMIT } from "../client/reading";

export interface Limited {
  /** 20 unless given; 0 for all. */
  limit?: number;
}

export function limited<T>(items: T[], { limit = DEFAULT_LIMIT }: Limited = {}): T[] {
  return items.slice(0, limit || undefined);
}
