import type { Tree } from "../../base/tree";
import { sandboxesSessions, sandboxObstacle } from "../../sandbox/machine";
import type { Runtime } from "../runtime";
import { caveats } from "./inherited";
import { agentInside, checkLayout, layoutObstacle, obstacles, runObstacle, selfCheck } from "./obstacles";
import { isNoise, meter, report } from "./report";
import { headless } from "./run";
import { LOCAL_SETTINGS, memberSettings, sandboxSettings } from "./settings";

export const claude: Runtime = {
  // The first to honour `onFailure`, without which a guard that times out lets the call through.
  client: { program: "claude", minVersion: "2.1.295" },
  wiring(setup) {
    checkLayout(setup);
    // Auto-memory is one folder for the whole repository, so every agent would read the others' notes as its own.
    const defaults = { autoMemoryEnabled: false };
    const changing = (): Tree => (sandboxesSessions(setup) && !agentInside(setup) ? sandboxSettings(setup) : {});
    return [{ file: LOCAL_SETTINGS, settings: memberSettings(setup), changing, defaults }];
  },
  selfCheck,
  unguarded: (setup) => (sandboxesSessions(setup) ? layoutObstacle(setup) : undefined),
  obstacles,
  runObstacle,
  caveats,
  noSandbox: ({ install }) => sandboxObstacle(install.env),
  interactive(setup) {
    // The client lets no settings file of a project open a credential store.
    const needsFlag = sandboxesSessions(setup) && (agentInside(setup) || setup.agent.reads.length > 0);
    return { program: "claude", args: needsFlag ? ["--settings", JSON.stringify(sandboxSettings(setup))] : [] };
  },
  headless,
  report,
  meter,
  isNoise,
};
