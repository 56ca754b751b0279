import type { Agent } from "../team/team";
import { claude } from "./claude";
import type { Runtime } from "./runtime";

const RUNTIMES: Partial<Record<Agent["runtime"], Runtime>> = { claude };

export function runtimeOf(agent: Agent): Runtime | undefined {
  return RUNTIMES[agent.runtime];
}
