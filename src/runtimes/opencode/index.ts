import path from "node:path";
import { sandboxesSessions, sandboxObstacle } from "../../sandbox/machine";
import { adapterText } from "../adapter";
import { refuseOnWindows } from "../hook-line";
import type { Runtime } from "../runtime";
import { PLUGIN } from "./api";
import { ADAPTER, headless, meter, NO_PROJECT_CODE, report } from "./run";

/** Not by its path, since Node would take the file for CommonJS. */
const PROBE = `import("data:text/javascript;base64," + require("node:fs").readFileSync(process.argv[1], "base64"))
  .then((plugin) => plugin.probe())`;

export const opencode: Runtime = {
  client: { program: "opencode", minVersion: "2.2.5" },
  wiring(setup) {
    refuseOnWindows(setup);
    return [{ file: PLUGIN, settings: {}, text: adapterText(setup, ADAPTER) }];
  },
  obstacles: () =>
    ["OPENCODE_DISABLE_PROJECT_CONFIG", "OPENCODE_CONFIG_PROJECT_DISABLE"]
      .filter((name) => /^(1|true)$/i.test(process.env[name] ?? ""))
      .map((name) => `${name} keeps OpenCode from loading the guard. Unset it.`),
  runObstacle: () => undefined,
  caveats: () => [],
  noSandbox: ({ install }) => sandboxObstacle(install.env),
  // With a server of its own, which ends with the terminal, so that an idle session can be woken.
  interactive: (setup) => ({
    program: "opencode",
    args: ["--standalone"],
    env: {
      PWD: setup.agent.dir,
      ...(sandboxesSessions(setup) && { OPENCODE_CONFIG_CONTENT: JSON.stringify(NO_PROJECT_CODE) }),
    },
  }),
  headless,
  report,
  meter,
  isNoise: (line) => /^\{"type":"(aipass\.(alive|tool_)|step_)/.test(line),
  probe: ({ agent, install }) => ({ program: install.node, args: ["-e", PROBE, path.join(agent.dir, PLUGIN)] }),
};
