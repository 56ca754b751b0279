import type { Callers } from "./callers";

export type TaskVerbs = object;

export function taskVerbs(_: Callers): TaskVerbs {
  return {};
}
