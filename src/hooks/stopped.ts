import { leave } from "../client/outbox";
import type { AgentSetup } from "../sandbox/policy";
import { refusalOf, stopAdvice, stopsIn } from "../sandbox/stopped";
import { requireSetUp } from "../team/install";

/** Records what the sandbox stopped, for the operator, and words it for the model. */
export function reportStops({ team, agent }: Omit<AgentSetup, "install">, output: string, cwd: string): string[] {
  const stops = stopsIn({ team, agent, install: requireSetUp(team.paths) }, output, cwd);
  for (const stop of stops) leave({ team, name: agent.name }, "guard", refusalOf(stop));
  return stops.map((stop) => stopAdvice(team, stop));
}
