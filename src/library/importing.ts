import type { Callers } from "./callers";

export type ImportVerbs = object;

export function importVerbs(_: Callers): ImportVerbs {
  return {};
}
