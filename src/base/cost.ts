import { money } from "./text";

export interface Cost {
  /** All that is known. */
  dollars: number;
  tokens: number;
  /** Some of the dollars are priced from tokens, and not the client's own figure. */
  estimated?: boolean;
  /** Some of the cost is not known, and is missing from the dollars. */
  unpriced?: boolean;
}

export function totalCost(costs: Cost[]): Cost {
  return {
    dollars: costs.reduce((sum, { dollars }) => sum + dollars, 0),
    tokens: costs.reduce((sum, { tokens }) => sum + tokens, 0),
    ...(costs.some(({ estimated }) => estimated) && { estimated: true }),
    ...(costs.some(({ unpriced }) => unpriced) && { unpriced: true }),
  };
}

/** What is not known is never shown as $0. */
export function costText({ dollars, estimated, unpriced }: Cost): string {
  if (unpriced && !dollars) return "unknown";
  return `${unpriced ? "at least " : ""}${money(dollars)}${estimated ? " (estimate)" : ""}`;
}

/** For a narrow column. */
export function shortCost({ dollars, estimated, unpriced }: Cost): string {
  return unpriced && !dollars ? "?" : `${estimated ? "~" : ""}${money(dollars)}${unpriced ? "+" : ""}`;
}
