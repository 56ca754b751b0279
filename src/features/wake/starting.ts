// Planning a run, and handing it to a runner.

import { type ChildProcess, spawn } from "node:child_process";
import path from "node:path";
import { fail } from "../../base/errors";
import { writeMakingDirs } from "../../base/files";
import type { Context, Db } from "../../events/feature";
import { newId, shortId } from "../../message/id";
import { REPORT_HELP } from "../../message/report";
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
import { TASK_KIND } from "../tasks/mail";
import { shareFor } from "./budget";
import { modelOf } from "./outages";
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

/** Holds ids and names, never a message's text. */
function promptFor(db: Db, { agent, messages }: Run): string {
  const [last] = selectRuns(db, "agent = ? AND ended IS NOT NULL ORDER BY rowid DESC LIMIT 1", agent);
  const earlier = new Set([...(last?.end?.continued ?? []), ...(last?.end?.again ?? [])]);
  const goesOn = (last?.end?.tokens || last?.end?.progress) && messages.some((id) => earlier.has(id));
  const lines = messages.slice(0, 20).flatMap((id) => {
    const header = messageById(db, id)?.header;
    const what = header?.waits
      ? "a question; they are waiting for your answer now"
      : header?.dispatch
        ? "a dispatch"
        : "the answer to your dispatch";
    return header ? `- ${shortId(id)} from @${header.from}: ${what}` : [];
  });
  const headers = messages.map((id) => messageById(db, id)?.header);
  // A task's command answers its mail, so a word about replying would only mislead.
  const asks = headers.filter((it) => it?.kind !== TASK_KIND).map((it) => Boolean(it?.dispatch));
  return [
    "You were woken by mail. No person is watching.",
    ...lines,
    ...(messages.length > lines.length ? ["- and more: `aipass inbox --limit 0`"] : []),
    ...(goesOn
      ? ["Your last run left this unfinished. See what it has done, go on from there, and commit as you go."]
      : []),
    "Read each with `aipass view ID` and do what your role calls for.",
    ...(asks.includes(true) ? ['Finish a dispatch with `aipass reply ID "RESULT"`.'] : []),
    ...(asks.includes(false) ? ["Finish an answer with `aipass close ID`."] : []),
    ...(messages.some((id) =>
      /^(bug|brief)$/.test(messageById(db, messageById(db, id)?.header.thread ?? "")?.header.kind ?? ""),
    )
      ? [`For a report: ${REPORT_HELP}`]
      : []),
    ...(asks.length < headers.length
      ? ["Mail about a task needs no reply: the `aipass task` command that it names answers it."]
      : []),
    "If you need a teammate, `aipass dispatch` them and end your turn: their reply wakes you.",
  ].join("\n");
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
