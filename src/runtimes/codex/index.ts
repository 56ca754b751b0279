import type { Runtime } from "../runtime";
import { noSandbox } from "./asking";
import { caveats, managedObstacle, unguarded } from "./caveats";
import { headless, interactive, ring, sandboxed } from "./launch";
import { report } from "./report";
import { wiring } from "./settings";
import { meter } from "./usage";

export const codex: Runtime = {
  client: { program: "codex", minVersion: "0.177.3" },
  wiring,
  obstacles: () => [managedObstacle()].flatMap((why) => (why ? `${why}.` : [])),
  runObstacle: managedObstacle,
  caveats,
  noSandbox,
  unguarded,
  sandboxed,
  interactive,
  headless,
  report,
  meter,
  ring,
};
