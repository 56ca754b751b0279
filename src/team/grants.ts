import path from "node:path";
import { readJson } from "../base/files";
import { isAhead } from "../base/time";
import type { TeamPaths } from "./paths";

/** The operator's leave for one agent to write a path, for a while. */
export interface Grant {
  id: string;
  agent: string;
  /** From the team root, or absolute. */
  path: string;
  until: string;
}

export function grantsFile(paths: TeamPaths): string {
  return path.join(paths.run, "grants.json");
}

/** One that was given at a time yet to come counts again once the writer has moved it, as the clock was set back. */
export function liveGrants(paths: TeamPaths): Grant[] {
  return (readJson<(Grant & { at: string })[]>(grantsFile(paths)) ?? []).flatMap(({ at, ...grant }) =>
    Date.parse(grant.until) > Date.now() && !isAhead(Date.parse(at)) ? grant : [],
  );
}
