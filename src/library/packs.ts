import type { Callers } from "./callers";

export type PackVerbs = object;

export function packVerbs(_: Callers): PackVerbs {
  return {};
}
