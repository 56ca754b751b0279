import path from "node:path";
import { sandboxObstacle } from "../../sandbox/machine";
import { adapterText } from "../adapter";
import type { Runtime } from "../runtime";
import { ADAPTER, EXTENSION, obstacles, probe, unguarded } from "./installed";
import { headless, meter, report } from "./run";

export const pi: Runtime = {
  client: { program: "pi", minVersion: "1.0.0" },
  wiring: (setup) => [{ file: EXTENSION, settings: {}, text: adapterText(setup, ADAPTER) }],
  obstacles,
  runObstacle: () => undefined,
  caveats: () => [],
  noSandbox: ({ install }) => sandboxObstacle(install.env),
  unguarded,
  // Named, since Pi loads a folder's extensions only once that is trusted.
  interactive: ({ agent }) => ({ program: "pi", args: ["--extension", path.join(agent.dir, EXTENSION)] }),
  headless,
  report,
  meter,
  // Each of these repeats the whole message or output so far.
  isNoise: (line) => /^\{"type":"(message|tool_execution)_update"/.test(line),
  probe,
};
