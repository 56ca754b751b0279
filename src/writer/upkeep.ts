import type { Desk } from "../events/feature";

export function upkeepServices(_desk: Desk): { tick(): void }[] {
  return [];
}
