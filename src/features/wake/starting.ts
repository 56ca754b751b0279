// Planning a run, and handing it to a runner.

import { type ChildProcess, spawn } from "node:child_process";
import path from "node:path";
import { fail } from "../../base/errors";
import { writeMakingDirs } from "../../base/files";
import type { Context, Db } from "../../events/feature";
import { newId } from "../../message/id";
import { effectiveTrust, runtimeOf } from "../../runtimes";
import { PROBE } from "../../runtimes/hook-line";
import { setUpArgs } from "../../sandbox/machine";
import type { AgentSetup } from "../../sandbox/policy";
import { prepareConfinement } from "../../sandbox/prepare";
import { renewProtectedFiles } from "../../sandbox/protected-files";
import type { Limits } from "../../team/config";
import type { Env } from "../../team/find";
import { sessionEnv } from "../../team/install";
import { limitsOf } from "../../team/team";
import { messageById } from "../mail/store";
import { shareFor } from "./budget";
import { modelOf } from "./outages";
import { promptFor } from "./prompt";
import { type RunSpec, runFiles } from "./run-files";
import { type Run, type RunStart, selectRuns, type Wake } from "./store";

/** Only a session that a run of this agent recorded for this thread is ever resumed. */
function sessionFor(db: Db, { agent }: AgentSetup, wakes: Wake[]): string | undefined {
  const messages = wakes.flatMap(({ message }) => messageById(db, message) ?? []);
  // A retry starts clean too: the session may be what is wrong.
  if (messages.some(({ fresh }) => fresh) || wakes.some(({ attempts }) => attempts)) return undefined;
  const where = "id IN (SELECT run FROM threads WHERE agent = ? AND thread = ?) ORDER BY rowid DESC";
  const runs = messages.flatMap(({ header }) => selectRuns(db, where, agent.name, header.thread));
  return runs.find(({ runtime, end }) => runtime === agent.runtime && end?.session)?.end?.session;
}

export function planRun(context: Context, setup: AgentSetup, wakes: Wake[]): RunStart {
  return {
    id: newId(),
    agent: setup.agent.name,
    runtime: setup.agent.runtime,
    messages: wakes.map(({ message }) => message),
    depth: wakes.reduce((deepest, { depth }) => Math.max(deepest, depth), 0),
    resumes: sessionFor(context.db, setup, wakes),
    model: modelOf(setup.agent),
    reserved: shareFor(context, setup.agent),
    ...effectiveTrust(setup),
  };
}

export type RunOrder = Pick<Run, "id" | "trust" | "resumes" | "reserved" | "messages"> & {
  prompt: string;
  limits: Pick<Limits, "turnsPerRun" | "minutesPerRun" | "silentMinutes">;
};

/** Safe to repeat: of two runners, only one can claim the run. */
export function spawnRunner(setup: AgentSetup, run: RunOrder, runnersEnv: Env): ChildProcess {
  const { team, agent, install } = setup;
  const files = runFiles(team.paths, run.id);
  const { turnsPerRun: turns, minutesPerRun: minutes, silentMinutes } = run.limits;
  const runtime = runtimeOf(agent) ?? fail("it has no runtime");
  if (run.trust === "sandbox" || agent.runtime === "codex") {
    prepareConfinement(setup);
    renewProtectedFiles(setup);
  }
  const launch = runtime.headless(setup, {
    prompt: run.prompt,
    trust: run.trust,
    resumes: run.resumes,
    turns,
    dollars: run.reserved?.dollars === undefined ? undefined : Math.max(run.reserved.dollars, 0.0001),
    put(name, content) {
      writeMakingDirs(path.join(files.dir, name), content, { mode: 0o600 });
      return path.join(files.dir, name);
    },
  });
  const ours = { AIPASS_RUN: run.id, AIPASS_TRUST: run.trust, AIPASS_MESSAGES: run.messages.slice(0, 1000).join(" ") };
  const env = { ...sessionEnv(team, agent.name, install.env), ...ours, ...launch.env };
  const spec: RunSpec = {
    ...launch,
    env,
    runtime: agent.runtime,
    cwd: agent.dir,
    minutes,
    silentMinutes,
    reserved: run.reserved,
    prices: team.config.prices,
    turns,
    setUp: run.id === PROBE ? undefined : setUpArgs(setup),
  };
  writeMakingDirs(files.spec, JSON.stringify(spec), { mode: 0o600 });
  return spawn(install.node, [path.join(install.package, "dist", "runner.js"), team.root, run.id], {
    env: runnersEnv,
    detached: true,
    stdio: "ignore",
    windowsHide: true,
  });
}

/** `ended` is a hint to look at its files. */
export function startRunner(context: Context, setup: AgentSetup, run: Run, ended: () => void): void {
  const order = { ...run, prompt: promptFor(context.db, run), limits: limitsOf(setup.team, setup.agent) };
  // The writer's environment was built from a list.
  spawnRunner(setup, order, process.env).on("exit", ended).on("error", ended).unref();
}
