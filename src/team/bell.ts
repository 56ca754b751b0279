// The writer's word to an agent's hooks: which mail the agent should be woken for.
import path from "node:path";
import { readJson } from "../base/files";
import type { TeamPaths } from "./paths";

export interface Bell {
  /** Every message whose wake is pending. */
  pending: string[];
  /** Those of them that may start or prolong a turn now. */
  ring: string[];
}

/** A session watches this folder, and is rung by a change in it. */
export function bellDir(paths: TeamPaths, agent: string): string {
  return path.join(paths.run, "bells", agent);
}

export function bellFile(paths: TeamPaths, agent: string): string {
  return path.join(bellDir(paths, agent), "bell.json");
}

export function readBell(paths: TeamPaths, agent: string): Bell {
  return readJson<Bell>(bellFile(paths, agent)) ?? { pending: [], ring: [] };
}

/** What `status` shows of wakes. The writer keeps it up to date. */
export interface Board {
  paused: boolean;
  /** When each runtime's usage limit resets. */
  limited: Record<string, string>;
  /** Each agent's run under way. */
  runs: Record<string, string>;
  /** Each agent's pending wakes, and why they wait. */
  pending: Record<string, { count: number; reason: string }>;
  held: number;
}

export function boardFile(paths: TeamPaths): string {
  return path.join(paths.run, "wakes.json");
}

export function readBoard(paths: TeamPaths): Board {
  return readJson<Board>(boardFile(paths)) ?? { paused: false, limited: {}, runs: {}, pending: {}, held: 0 };
}
