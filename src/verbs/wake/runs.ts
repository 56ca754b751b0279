// The operator's hand on wakes and runs.

import { fail } from "../../base/errors";
import { sleep } from "../../base/process";
import type { Caller } from "../../client/caller";
import { ask } from "../../client/link";
import type { approveRule, Decided, Held, heldRule, rejectRule } from "../../features/mail/holding";
import type { WakeReport } from "../../features/mail/send";
import type { pauseRule, RunEntry, runsRule, stopRule } from "../../features/wake/rules";
import { idPart } from "../../message/id";
import { normalName } from "../../team/names";
import { setSetting } from "../team/agents";

export interface Pause {
  paused: boolean;
  /** Agents with wakes pending. */
  waiting: string[];
  running: string[];
}

export function pause(operator: Caller, paused: boolean): Promise<Pause> {
  return ask<typeof pauseRule>(operator, "pause", { paused });
}

export interface RunsOptions {
  agent?: string;
  /** 20 unless given; 0 for no limit. */
  limit?: number;
}

export function runs(caller: Caller, { agent, limit }: RunsOptions): Promise<RunEntry[]> {
  return ask<typeof runsRule>(caller, "runs", { agent: agent && normalName(agent), limit });
}

export async function runById(caller: Caller, id: string): Promise<RunEntry> {
  return (await ask<typeof runsRule>(caller, "runs", { id: idPart(id) }))[0] as RunEntry;
}

export interface Stopped {
  /** Null if no run was under way. */
  stopped: RunEntry | null;
  /** How many pending wakes were dropped. */
  dropped: number;
}

/** Returns once the run and its children are gone. */
export async function stop(operator: Caller, agent: string): Promise<Stopped> {
  const { run: id, dropped } = await ask<typeof stopRule>(operator, "stop", { agent });
  for (const until = performance.now() + 30_000; id; await sleep(100)) {
    const run = await runById(operator, id);
    if (run.ended) return { stopped: run, dropped };
    if (performance.now() > until) fail(`The run was told to stop, but hasn't yet. See \`aipass runs ${id}\`.`);
  }
  return { stopped: null, dropped };
}

export function held(operator: Caller, id?: string): Promise<Held[]> {
  return ask<typeof heldRule>(operator, "held", { id });
}

/** `always` also lets the sender's later mail to the same recipients through. */
export async function approve(
  operator: Caller,
  id: string,
  always: boolean,
): Promise<Decided & { wake?: WakeReport[] }> {
  const approved = await ask<typeof approveRule>(operator, "approve", { id });
  for (const name of always ? approved.to : []) {
    const accepts = operator.team.agents.get(name)?.accepts;
    if (accepts) await setSetting(operator, `agents.${name}.accepts`, [...new Set([...accepts, approved.from])]);
  }
  return approved;
}

export function reject(operator: Caller, id: string, reason?: string): Promise<Decided> {
  return ask<typeof rejectRule>(operator, "reject", { id, reason });
}
