import type { Trust } from "../team/config";
import type { Agent } from "../team/team";
import { claude } from "./claude";
import { codex } from "./codex";
import { command } from "./command";
import { pi } from "./pi";
import type { Runtime, Seat } from "./runtime";

const RUNTIMES: Partial<Record<Agent["runtime"], Runtime>> = { claude, codex, pi, command };

export function runtimeOf({ runtime }: Pick<Agent, "runtime">): Runtime | undefined {
  return RUNTIMES[runtime];
}

/** Where there is no sandbox, `sandbox` becomes `listed`, and the note says so. */
export function effectiveTrust(seat: Seat): { trust: Trust; note?: string } {
  const { agent } = seat;
  const why = agent.trust === "sandbox" ? runtimeOf(agent)?.noSandbox?.(seat) : undefined;
  if (!why) return { trust: agent.trust };
  return { trust: "listed", note: `Its runs get the trust listed, not sandbox, because ${why}.` };
}

/** What the operator should know about how this agent will be run. */
export function caveatsOf(seat: Seat): string[] {
  const runtime = runtimeOf(seat.agent);
  const obstacle = runtime?.runObstacle(seat);
  const notes = [effectiveTrust(seat).note, obstacle && `It can't be woken: ${obstacle}.`];
  return [...(runtime?.caveats(seat) ?? []), ...notes.flatMap((note) => note ?? [])];
}
