import type { Caller } from "../../client/caller";
import { ping } from "../../client/link";
import { playersOn, soundIsOn, switchSound } from "../../features/monitor/sound";
import { liveHeartbeat } from "../../team/heartbeat";
import { requireSetUp } from "../../team/install";

export interface Sound {
  on: boolean;
  /** The program that plays it. Null if none is installed. */
  player: string | null;
}

export function soundOf({ paths }: Caller["team"]): Sound {
  return { on: soundIsOn(paths), player: playersOn(requireSetUp(paths).env)[0]?.program ?? null };
}

/** With no `on`, it only says how things are. */
export async function sound(operator: Caller, on?: boolean): Promise<Sound> {
  const before = soundOf(operator.team);
  if (on === undefined) return before;
  switchSound(operator.team.paths, on);
  // The writer is what plays, and it looks at the switch before it answers.
  if (on || liveHeartbeat(operator.team.paths)) await ping(operator);
  return { ...before, on };
}
