import { visible } from "../base/text";

/** The page only shows what it gets, so invisible characters are spelt out here, once for all its views. */
export function pageJson(value: unknown): string {
  return JSON.stringify(value, (_: string, it: unknown): unknown => (typeof it === "string" ? visible(it) : it));
}
