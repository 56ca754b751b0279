import type { Callers } from "./callers";

export type MonitorVerbs = object;

export function monitorVerbs(_: Callers): MonitorVerbs {
  return {};
}
