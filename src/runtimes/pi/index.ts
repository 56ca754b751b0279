import { limitsOf } from "../../team/team";
import type { AgentSetup, Runtime } from "../runtime";
import { EXTENSION, extensionText, obstacles, probe } from "./installed";
import { headless, report } from "./run";

function caveats({ team, agent }: AgentSetup): string[] {
  const { dollarsPerDay, teamDollarsPerDay } = limitsOf(team, agent);
  return [
    ...(agent.sandbox ? ["Pi has no sandbox, so its interactive sessions have only the guard."] : []),
    ...(agent.domains.length ? ["Pi can't keep commands to a list of domains."] : []),
    ...(dollarsPerDay || teamDollarsPerDay
      ? ["Pi can't stop a run at a budget, so the day's dollars are checked only between runs."]
      : []),
  ];
}

export const pi: Runtime = {
  client: { program: "pi", minVersion: "0.73.1" },
  wiring: (setup) => [{ file: EXTENSION, settings: {}, text: extensionText(setup) }],
  obstacles,
  runObstacle: () => undefined,
  caveats,
  noSandbox: () => "Pi has no sandbox",
  interactive: () => ({ program: "pi", args: [] }),
  headless,
  report,
  startsTurn: (line) => line.startsWith('{"type":"turn_start"'),
  // Each of these repeats the whole message or output so far.
  isNoise: (line) => /^\{"type":"(message|tool_execution)_update"/.test(line),
  probe,
};
