// Prices tokens, for a run whose client reports no dollars.

import { type Cost, totalCost } from "../base/cost";
import type { Config } from "../team/config";
import type { Usage } from "./runtime";

export type Prices = Config["prices"];

/** List prices in dollars for a million tokens: input, output, and read from a cache. From Pi 1.11.0's catalogue. */
const LIST: Record<string, [number, number, number]> = {
  "claude-fable-5": [10, 50, 1],
  "claude-fable-5-1": [10, 50, 0.25],
  "claude-fable-5-2": [8, 40, 0.2],
  "claude-haiku-4": [1, 5, 0.1],
  "claude-haiku-5": [0.1, 0.5, 0.01],
  "claude-opus-4": [5, 25, 0.5],
  "claude-opus-5": [5, 25, 0.5],
  "claude-opus-5-5": [4, 20, 0.2],
  "claude-opus-5-6": [4, 20, 0.2],
  "claude-sonnet-4": [3, 15, 0.3],
  "claude-sonnet-5": [2, 10, 0.2],
  "claude-sonnet-5-5": [2, 10, 0.1],
  "claude-sonnet-5-6": [2, 10, 0.1],
  "gpt-5.1": [1.25, 10, 0.125],
  "gpt-5.2": [1.75, 14, 0.175],
  "gpt-5.2-pro": [21, 168, 21],
  "gpt-5.3-codex": [1.75, 14, 0.175],
  "gpt-5.4": [2.5, 15, 0.25],
  "gpt-5.4-mini": [0.75, 4.5, 0.075],
  "gpt-5.4-nano": [0.2, 1.25, 0.02],
  "gpt-5.4-pro": [30, 180, 30],
  "gpt-5.5": [5, 30, 0.5],
  "gpt-5.5-pro": [30, 180, 30],
  "gpt-5.6-luna": [0.2, 1.2, 0.02],
  "gpt-5.6-sol": [4, 20, 0.4],
  "gpt-5.6-terra": [2, 12, 0.2],
  "gpt-6-astra": [10, 50, 1],
  "gpt-6-luna": [0.1, 0.5, 0.01],
  "gpt-6-sol": [2, 10, 0.2],
  "gpt-6.1-sol": [2, 10, 0.1],
  "gpt-6.1-terra": [1, 5, 0.05],
  "gpt-6.2-astra": [8, 40, 0.4],
  "gpt-6.2-sol": [2, 10, 0.1],
  "gpt-6.3-astra": [8, 40, 0.4],
};

const SHIPPED: Prices = Object.fromEntries(
  Object.entries(LIST).map(([model, [input, output, cacheRead]]) => [
    model,
    { input, output, cacheRead, cacheWrite: input * 1.25 },
  ]),
);

/** The longest name that is part of the model's, since providers add prefixes and dates. The operator's come first. */
export function priceOf(model: string, own: Prices): Prices[string] | undefined {
  // Copilot writes claude-opus-5.5 where others write claude-opus-5-5.
  const plain = (name: string): string => name.toLowerCase().replaceAll(".", "-");
  const among = (prices: Prices): Prices[string] | undefined =>
    Object.entries(prices)
      .filter(([name]) => plain(model).includes(plain(name)))
      .sort(([a], [b]) => b.length - a.length)[0]?.[1];
  return among(own) ?? among(SHIPPED);
}

/** Without those read from a cache. */
export function tokensOf({ input, cacheWrite, output }: Usage): number {
  return input + cacheWrite + output;
}

function costOf(usage: Usage, own: Prices): Cost {
  const [tokens, price] = [tokensOf(usage), priceOf(usage.model ?? "", own)];
  if (usage.dollars || !(tokens || usage.cacheRead)) return { dollars: usage.dollars ?? 0, tokens };
  if (!price) return { dollars: 0, tokens, unpriced: true };
  const { input, output, cacheRead = input, cacheWrite = input } = price;
  const sum = usage.input * input + usage.output * output + usage.cacheRead * cacheRead + usage.cacheWrite * cacheWrite;
  return { dollars: sum / 1e6, tokens, estimated: true };
}

export function priced(requests: Usage[], own: Prices): Cost {
  return totalCost(requests.map((usage) => costOf(usage, own)));
}
