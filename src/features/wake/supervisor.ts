// Follows the runs under way, whichever writer started them.

import { messageOf, quietly } from "../../base/errors";
import { listIfExists, readIfExists, readJson, writeIfAbsent } from "../../base/files";
import { isWindows } from "../../base/platform";
import { hasEnded, type ProcessId, signal } from "../../base/process";
import type { Context } from "../../events/feature";
import { outboxKind } from "../../message/request";
import { runtimeOf } from "../../runtimes";
import type { AgentSetup } from "../../sandbox/policy";
import { outboxOf, type Team } from "../../team/team";
import type { Exit } from "./exit";
import { signalRun } from "./kill";
import { failedExit, runFiles, runLog } from "./run-files";
import { startRunner } from "./starting";
import type { Run } from "./store";

/** How long a run's last words get to leave its outbox before it counts as not having answered. */
const DRAIN_MS = 8000;
const CLAIM_MS = 30_000;

function hasMailWaiting(team: Team, agent: string): boolean {
  return team.agents.has(agent) && Boolean(quietly(() => listIfExists(outboxOf(team, agent)).some(outboxKind)));
}

export class Supervisor {
  /** When this writer first did each thing for a run, by `what id`. */
  private readonly since = new Map<string, number>();

  constructor(private readonly lookAgain: () => void) {}

  /** Undefined the first time. */
  private age(what: string, { id }: Run): number | undefined {
    const since = this.since.get(`${what} ${id}`);
    if (since === undefined) this.since.set(`${what} ${id}`, performance.now());
    return since === undefined ? undefined : performance.now() - since;
  }

  /** Does what the run needs next. Gives its exit once it is over. `setup` is missing if its agent was removed. */
  tend(context: Context, setup: AgentSetup | undefined, run: Run): Exit | undefined {
    const exit = this.exitOf(context, setup, run);
    if (!exit || (hasMailWaiting(context.team, run.agent) && (this.age("drain", run) ?? 0) < DRAIN_MS))
      return undefined;
    for (const what of ["start", "stop", "drain"]) this.since.delete(`${what} ${run.id}`);
    return exit;
  }

  private exitOf(context: Context, setup: AgentSetup | undefined, run: Run): Exit | undefined {
    const files = runFiles(context.team.paths, run.id);
    const runner = readJson<ProcessId>(files.runner);
    const ended = runner && hasEnded(runner);
    const exit = readJson<Exit>(files.exit);
    if (exit) return exit;
    if (ended) {
      const child = readJson<ProcessId>(files.child);
      signalRun(run.id, child, "SIGKILL");
      if (child && !hasEnded(child)) return undefined;
      // What it had spent still counts.
      const lines = readIfExists(runLog(context.team.paths, run.id))?.toString().split("\n") ?? [];
      const report = setup && runtimeOf(setup.agent)?.report(lines, "SIGKILL");
      const lost = failedExit("its process was killed, or the machine stopped", true);
      return { ...lost, ...report, requests: lines.length ? report?.requests : undefined, failure: lost.failure };
    }
    if (runner) {
      if (!run.stopping && setup) return undefined;
      if (isWindows) writeIfAbsent(files.stop, "");
      else if (this.age("stop", run) === undefined) signal(runner.pid, "SIGTERM");
      return undefined;
    }
    const waited = this.age("start", run);
    if (waited !== undefined) return waited > CLAIM_MS ? failedExit("its runner never started", true) : undefined;
    try {
      if (!setup) return failedExit("its agent was removed");
      startRunner(context, setup, run, this.lookAgain);
      return undefined;
    } catch (error) {
      return failedExit(`it can't be started: ${messageOf(error)}`);
    }
  }
}
