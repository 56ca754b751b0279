// The operator's hand on wakes and runs.
import type { Decided, Held, heldRule, rejectRule } from "../mail/holding";
import { idPart } from "../message/id";
import { runtimeOf } from "../runtimes";
import { installHooks } from "../runtimes/wiring";
import { readBoard } from "../team/bell";
import { fail, refuse } from "../team/errors";
import { requireSetUp, sessionEnv } from "../team/install";
import { normalName } from "../team/names";
import { noteEnd, notePresence } from "../team/presence";
import { sleep } from "../team/process";
import { agentNamed } from "../team/team";
import type { approveRule, pauseRule, RunEntry, runsRule, stopRule, WakeReport } from "../wake/rules";
import { setSetting } from "./agents";
import type { Caller } from "./caller";
import { ask, ping } from "./link";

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

/** Opens an agent's runtime in this terminal, and gives its exit code. */
export async function openSession(operator: Caller, address: string, extra: string[]): Promise<number> {
  const { team, env } = operator;
  const agent = agentNamed(team, address);
  const runtime =
    runtimeOf(agent) ?? refuse(`${agent.name} has no runtime. Give it one with \`aipass agent set --runtime\`.`);
  await ping(operator);
  if (readBoard(team.paths).runs[agent.name])
    refuse(`A run of ${agent.name} is under way. Wait, or end it with \`aipass stop @${agent.name}\`.`);
  const seat = { team, agent, install: requireSetUp(team.paths) };
  installHooks(seat);
  const [obstacle] = runtime.obstacles(seat);
  if (obstacle) refuse(`${agent.name} can't be opened: ${obstacle}`);
  const launch = runtime.interactive(seat);
  const { spawn } = await import("node:child_process");
  // With no hooks to say that it is open, a dispatch would start a second one.
  if (!runtime.wiring(seat).length) notePresence(team.paths, agent.name, process.pid, { id: "", activity: "working" });
  // Ctrl-C is the client's to handle.
  process.on("SIGINT", () => {});
  const options = {
    cwd: agent.dir,
    env: { ...env, ...sessionEnv(team.paths, agent.name, env), ...launch.env },
    stdio: "inherit",
  } as const;
  return new Promise<number>((resolve, failed) => {
    spawn(launch.program, [...launch.args, ...extra], options)
      .on("exit", (code) => resolve(code ?? 1))
      .on("error", failed);
  })
    .catch(() => fail(`${launch.program} is not on the PATH. Install it.`))
    .finally(() => noteEnd(team.paths, agent.name, process.pid));
}
