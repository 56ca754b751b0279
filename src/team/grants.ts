import path from "node:path";
import { readJson } from "./files";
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

export function liveGrants(paths: TeamPaths): Grant[] {
  return (readJson<Grant[]>(grantsFile(paths)) ?? []).filter(({ until }) => Date.parse(until) > Date.now());
}
