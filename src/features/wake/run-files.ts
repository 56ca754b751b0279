// How the writer and a run's own process, the runner, find each other. Either may die and the other carries on.

import fs from "node:fs";
import path from "node:path";
import { listIfExists, removeFile } from "../../base/files";
import type { Db } from "../../events/feature";
import type { Prices } from "../../runtimes/prices";
import type { Launch, Report } from "../../runtimes/runtime";
import type { TeamPaths } from "../../team/paths";
import type { Agent } from "../../team/team";
import type { Spend } from "./table";

const LOGS_KEPT = 200;

export interface RunSpec extends Launch {
  runtime: Agent["runtime"];
  cwd: string;
  /** Node's arguments for readying its worktree first. */
  setUp?: string[];
  /** 0 for no limit. */
  minutes: number;
  silentMinutes: number;
  turns: number;
  reserved?: Partial<Spend>;
  prices: Prices;
}

export interface RunFiles {
  dir: string;
  spec: string;
  /** Made exclusively by the runner, so a run can't start twice. */
  runner: string;
  child: string;
  /** Asks the runner to stop the run, where a signal would only kill the runner. */
  stop: string;
  exit: string;
}

/** Not under `run/`: were that removed, the next writer would start the run again. */
export function runFiles(paths: TeamPaths, id: string): RunFiles {
  const dir = path.join(paths.local, "runs", id);
  const file = (name: string): string => path.join(dir, `${name}.json`);
  return {
    dir,
    spec: file("spec"),
    runner: file("claim"),
    child: file("child"),
    stop: file("stop"),
    exit: file("exit"),
  };
}

export function runLog(paths: TeamPaths, id: string): string {
  return path.join(paths.run, "logs", `${id}.log`);
}

/** Also removes the logs of all but the latest runs. */
export function clearRun(db: Db, paths: TeamPaths, id: string): void {
  fs.rmSync(runFiles(paths, id).dir, { recursive: true, force: true });
  const logs = path.dirname(runLog(paths, id));
  const latest = db.all<{ id: string }>("SELECT id FROM runs ORDER BY rowid DESC LIMIT ?", LOGS_KEPT);
  const kept = new Set(latest.map((run) => path.basename(runLog(paths, run.id))));
  for (const name of listIfExists(logs)) if (!kept.has(name)) removeFile(path.join(logs, name));
}

/** For a run that left no result of its own. */
export function failedExit(reason: string, passing = false): Report {
  return { failure: { reason, passing }, lastWords: "", tokens: 0, turns: 0, requests: [] };
}
