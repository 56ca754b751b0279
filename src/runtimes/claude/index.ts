import type { Runtime } from "../runtime";
import { obstacles } from "./obstacles";
import { LOCAL_SETTINGS, memberSettings } from "./settings";

export const claude: Runtime = {
  program: "claude",
  // The first to honour `onFailure`, without which a guard that times out lets the call through.
  minVersion: "2.1.295",
  // Auto-memory is one folder for the whole repository, so every agent would read the others' notes as its own.
  wiring: (seat) => [{ file: LOCAL_SETTINGS, settings: memberSettings(seat), defaults: { autoMemoryEnabled: false } }],
  obstacles,
};
