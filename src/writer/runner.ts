// One process for each run. It outlives the writer that started it, keeps the run to its limits, and leaves the result.

import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { createExclusive, readJson, writeAtomic } from "../base/files";
import { isWindows } from "../base/platform";
import { groupOf, hasEnded, processId, signal, sleep } from "../base/process";
import { spawnProgram } from "../base/programs";
import type { Exit } from "../features/wake/exit";
import { processesOfRun, signalRun } from "../features/wake/kill";
import { failedExit, type RunSpec, runFiles, runLog } from "../features/wake/run-files";
import { RunLimits } from "../features/wake/run-limits";
import { runtimeOf } from "../runtimes";
import type { Stop } from "../sandbox/stopped";
import { stopsIn } from "../sandbox/stopped";
import { checkoutOf } from "../team/checkout";
import { findProgram, requireSetUp } from "../team/install";
import { teamPaths } from "../team/paths";
import { gitIn } from "../team/project-git";
import { agentNamed, loadTeam } from "../team/team";
import { relaunchIfCrashed } from "./launch";
import { feedReader } from "./run-feed";
import { RunLog } from "./run-log";

/** An interrupt first, because on that a client still reports what it has spent. */
const GRACE_MS = 3000;

function stopsOf(root: string, { runtime, env, cwd }: RunSpec, lines: string[]): Stop[] | undefined {
  if (runtime !== "command" || env?.AIPASS_TRUST !== "sandbox") return undefined;
  try {
    const team = loadTeam(root);
    const setup = { team, agent: agentNamed(team, env.AIPASS_AGENT ?? ""), install: requireSetUp(team.paths) };
    return stopsIn(setup, lines.join("\n"), cwd);
  } catch {
    // Its agent was removed meanwhile.
    return undefined;
  }
}

/** The agent's newest commit since a time in seconds. Others may share its checkout. */
function lastCommit({ cwd, env }: RunSpec, since: number): string | undefined {
  if (!checkoutOf(cwd) || !findProgram("git", process.env)) return undefined;
  const mine = [`--committer=<${env?.GIT_COMMITTER_EMAIL}>`, "--fixed-strings", `--max-age=${since}`];
  return gitIn(process, cwd).ask("rev-list", "-1", ...mine, "HEAD", "--");
}

async function run(root: string, id: string): Promise<void> {
  const paths = teamPaths(root);
  const files = runFiles(paths, id);
  const spec = readJson<RunSpec>(files.spec);
  const runtime = spec && runtimeOf(spec);
  let stop = (_cut: Exit["cut"]): void => {};
  process.on("SIGTERM", () => stop("stopped"));
  if (!spec || !runtime || !createExclusive(files.runner, JSON.stringify(processId()))) return;

  fs.mkdirSync(path.dirname(runLog(paths, id)), { recursive: true });
  const log = new RunLog(runLog(paths, id));
  const env = { ...process.env, ...spec.env };
  const finish = (result: (lines: string[]) => Exit): void => {
    if (!fs.existsSync(files.dir)) process.exit(0);
    writeAtomic(files.exit, JSON.stringify({ ...result(log.close()), cut }), { durable: true });
    relaunchIfCrashed(root);
    process.exit(0);
  };
  let cut: Exit["cut"];
  setInterval(() => fs.existsSync(files.stop) && stop("stopped"), 250);
  if (spec.setUp) {
    const setUp = spawn(process.execPath, spec.setUp, { env, stdio: "ignore", windowsHide: true });
    stop = (why) => {
      cut = why;
      signalRun(id, undefined, "SIGKILL");
      setUp.kill("SIGKILL");
    };
    // If it fails, the model starts all the same, and its `task claim` shows why.
    await once(setUp, "exit");
    if (cut) finish(() => failedExit("it was stopped"));
  }
  const began = Math.floor(Date.now() / 1000);
  const hadCommitted = lastCommit(spec, began);
  const newInFeed = feedReader(spec.feed);
  const child = spawnProgram(spec.program, spec.args, {
    cwd: spec.cwd,
    env,
    stdio: ["ignore", "pipe", "pipe"],
    // On Windows, what a detached .cmd file starts gets a console of its own, and writes there.
    detached: !isWindows,
    windowsHide: true,
  }) as ChildProcessWithoutNullStreams;
  const childId = child.pid ? processId(child.pid) : undefined;
  if (childId) writeAtomic(files.child, JSON.stringify(childId));

  let known = childId ? [childId] : [];
  const killAll = (): void => signalRun(id, childId, "SIGKILL", known);
  stop = (why) => {
    if (cut) return;
    cut = why;
    known = processesOfRun(id, childId).map((pid) => processId(pid));
    if (child.pid) signal(groupOf(child.pid), "SIGINT");
    setTimeout(killAll, GRACE_MS);
  };
  const limits = new RunLimits(spec, runtime.meter?.());
  const keepToLimits = (): void => {
    // Its folder goes when the team is deleted.
    const why = fs.existsSync(files.dir) ? limits.reached() : "stopped";
    if (why && child.exitCode === null) stop(why);
  };
  log.follow(child.stderr);
  const read = (line: string): boolean => {
    limits.read(line);
    const isKept = !runtime.isNoise?.(line);
    if (isKept && runtime.meter) keepToLimits();
    return isKept;
  };
  const readFeed = (): void => log.add(newInFeed().filter(read));
  log.follow(child.stdout, read);
  setInterval(() => {
    readFeed();
    keepToLimits();
  }, 250);

  child.on("error", (error) => {
    finish(() => failedExit(`${spec.program} can't be started (${error.message})`));
  });
  child.on("exit", async (code, killedBy) => {
    // What it left running would hold the pipes open, and work on with nobody watching.
    if (child.pid && !isWindows) signal(groupOf(child.pid), "SIGKILL");
    killAll();
    const closed = new Promise((resolve) => child.on("close", resolve));
    // There the child is often only the .cmd file, whose end says nothing of the client.
    while (isWindows && !known.every(hasEnded)) await sleep(1000).then(killAll);
    await Promise.race([closed, sleep(1000)]);
    readFeed();
    finish((lines) => ({
      ...runtime.report(lines, code ?? killedBy ?? "unknown"),
      stops: stopsOf(root, spec, lines),
      committed: ![undefined, "", hadCommitted].includes(lastCommit(spec, began)),
    }));
  });
}

const [root, id] = process.argv.slice(2);
if (root && id) void run(root, id);
