import path from "node:path";
import { sandboxObstacle } from "../../sandbox/machine";
import type { Runtime } from "../runtime";
import { adapterFiles, hooksDisabledBy, hooksFile, hooksText, unguarded } from "./files";
import { FOLDER, SCRIPT } from "./names";
import { headless, isNoise, meter, report } from "./run";

export const copilot: Runtime = {
  client: { program: "copilot", minVersion: "1.0.102" },
  wiring: (setup) => [
    { file: hooksFile(setup), settings: {}, text: hooksText(setup, path.join(setup.agent.dir, FOLDER)) },
    ...adapterFiles(setup).map(([name, text]) => ({ file: `${FOLDER}/${name}`, settings: {}, text })),
  ],
  obstacles: (setup) =>
    [hooksDisabledBy(setup) ?? []].flat().map((file) => `disableAllHooks is set in ${file}. Remove it.`),
  runObstacle(setup) {
    const file = hooksDisabledBy(setup);
    return file && `${file} would switch its guard off`;
  },
  caveats: () => [],
  noSandbox: ({ install }) => sandboxObstacle(install.env),
  unguarded,
  // It asks whether the folder is trusted, and ends if it is not. Under -p it can't ask.
  interactive: () => ({ program: "copilot", args: [], env: { GITHUB_COPILOT_PROMPT_MODE_REPO_HOOKS: "true" } }),
  headless,
  report,
  meter,
  isNoise,
  probe: ({ agent, install }) => ({ program: install.node, args: [path.join(agent.dir, FOLDER, SCRIPT)] }),
};
