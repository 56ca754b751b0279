// The landing queue's worker: one process for each job. It outlives the writer that started it, and leaves the result.

import fs from "node:fs";
import { fail, messageOf } from "../base/errors";
import { createExclusive, readJson, writeAtomic } from "../base/files";
import { processId } from "../base/process";
import { write } from "../base/terminal";
import { Checker, tryLines } from "../features/landing/checking";
import { type Job, jobFiles, type Result } from "../features/landing/job";
import { takeInBase, workOnTask } from "../features/landing/merging";
import { signalRun } from "../features/wake/kill";
import { teamPaths } from "../team/paths";
import { projectGit } from "../team/project-git";
import { loadTeam } from "../team/team";
import { relaunchIfCrashed } from "./launch";

async function work(root: string, job: Job): Promise<Result> {
  const team = loadTeam(root);
  const git = projectGit(process, team) ?? fail(`${root} is in no git repository.`);
  const tools = { team, git, checker: new Checker(team, git, job) };
  const outcome = await (job.kind === "base" ? takeInBase(tools, job) : workOnTask(tools, job));
  return { outcome, checks: tools.checker.checks };
}

/** Given a commit, it is `doctor`'s trial, and prints the result. */
async function main([root = "", id = "", commit]: string[]): Promise<void> {
  if (commit) return void write(1, JSON.stringify(await tryLines(loadTeam(root), commit)));
  const files = jobFiles(teamPaths(root));
  const job = readJson<Job>(files.job);
  if (job?.id !== id || !createExclusive(files.worker, JSON.stringify(processId()))) return;
  // The team was deleted.
  setInterval(() => {
    if (fs.existsSync(files.dir)) return;
    signalRun(id, undefined, "SIGKILL");
    process.exit(0);
  }, 500);
  const failed = (error: unknown): Result => ({ outcome: { kind: "error", text: messageOf(error) }, checks: [] });
  const result = await work(root, job).catch(failed);
  writeAtomic(files.result, JSON.stringify(result), { durable: true });
  relaunchIfCrashed(root);
}

main(process.argv.slice(2)).finally(() => process.exit(0));
