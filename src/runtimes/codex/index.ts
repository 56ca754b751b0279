import type { Runtime } from "../runtime";
import { noSandbox } from "./asking";
import { caveats, managedObstacle } from "./caveats";
import { headless, interactive, ring } from "./launch";
import { report, startsTurn } from "./report";
import { wiring } from "./settings";

export const codex: Runtime = {
  client: { program: "codex", minVersion: "0.177.3" },
  wiring,
  obstacles: () => [managedObstacle()].flatMap((why) => (why ? `${why}.` : [])),
  runObstacle: managedObstacle,
  caveats,
  noSandbox,
  interactive,
  headless,
  report,
  startsTurn,
  ring,
};
