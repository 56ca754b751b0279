import { sandboxObstacle } from "../confinement";
import type { Runtime } from "../runtime";
import { checkLayout, obstacles, runObstacle, selfCheck } from "./obstacles";
import { headless, report } from "./run";
import { caveats, LOCAL_SETTINGS, memberSettings } from "./settings";

export const claude: Runtime = {
  // The first to honour `onFailure`, without which a guard that times out lets the call through.
  client: { program: "claude", minVersion: "2.1.295" },
  wiring(setup) {
    checkLayout(setup);
    // Auto-memory is one folder for the whole repository, so every agent would read the others' notes as its own.
    return [{ file: LOCAL_SETTINGS, settings: memberSettings(setup), defaults: { autoMemoryEnabled: false } }];
  },
  selfCheck,
  obstacles,
  runObstacle,
  caveats,
  noSandbox: ({ install }) => sandboxObstacle(install.env),
  interactive: () => ({ program: "claude", args: [] }),
  headless,
  report,
};
