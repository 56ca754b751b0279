// Beside the commit loop: hands one job at a time to a worker, commits what that found, and keeps the refs in step.

import { spawn } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { isStateTrouble, messageOf } from "../../base/errors";
import { readJson, stampSafely, writeMakingDirs } from "../../base/files";
import { hasEnded, liveness, type ProcessId, signal } from "../../base/process";
import { oneLine } from "../../base/text";
import type { Context, Writer } from "../../events/feature";
import { checkoutOf, HELD_REFS, LANDED } from "../../team/checkout";
import { findProgram, requireSetUp } from "../../team/install";
import { OPERATOR } from "../../team/names";
import { baseOf, commitOf, type Git, projectGit } from "../../team/project-git";
import { noticeDraft } from "../mail/events";
import { stepDrafts } from "../tasks/mail";
import { type StoredTask, selectTasks, UNFINISHED } from "../tasks/store";
import { runningCheck, shortCommit } from "../tasks/task";
import { signalRun } from "../wake/kill";
import { checkedOutAt, holdCommit, moveBranch, queueObstacle } from "./branch";
import { type Job, jobFiles, type Result } from "./job";
import { baseDrafts, checkDrafts, taskDrafts, wakeReviewer } from "./outcomes";
import { isCurrent, planJob, queuedTasks, RED_MS, TO_CHECK } from "./planning";
import { isBehind, lastLanding, wasTip } from "./store";

const LOOK_MS = 1000;
const RETRY_MS = 60_000;
/** A worker that hasn't claimed its job by then never will. */
const CLAIM_MS = 30_000;

export class Queue {
  private looked = { at: Number.NEGATIVE_INFINITY, step: 0 };
  private heldUpTo: number | undefined;
  /** The landing at which the team's branch was last put. */
  private shown: string | undefined;
  private base: { stamp: string; name?: string; commit?: string } = { stamp: "" };
  /** How many workers in a row have left no result. */
  private deaths = 0;
  private startedAt: number | undefined;
  /** Jobs that came to nothing, by task and round: they wait until these facts change, or until that time. */
  private readonly resting = new Map<string, { facts: string; until: number }>();

  constructor(private readonly writer: Writer) {}

  tick(): void {
    const context = this.writer.context();
    const step = context.db.get<{ n: number }>("SELECT max(seq) AS n FROM task_steps")?.n ?? 0;
    if (step === this.looked.step && performance.now() - this.looked.at < LOOK_MS) return;
    this.looked = { at: performance.now(), step };
    try {
      this.holdReviewed(context);
      const isBusy = this.tend(context);
      const unmoved = this.showBranch();
      const problem = isBusy ? undefined : this.startNext();
      this.writer.report("landing", problem ?? unmoved);
    } catch (error) {
      if (isStateTrouble(error)) throw error;
      this.writer.report("landing", `Nothing lands: ${messageOf(error)}`);
    }
  }

  private git(): Git | undefined {
    return findProgram("git", process.env) ? projectGit(process, this.writer.context().team) : undefined;
  }

  private holdReviewed({ db }: Context): void {
    const unfinished = this.heldUpTo === undefined ? `AND task IN (SELECT id FROM tasks WHERE ${UNFINISHED})` : "";
    const sql = `SELECT * FROM reviewed WHERE seq > ? ${unfinished} ORDER BY seq`;
    const rows = db.all<{ task: string; round: number; oid: string }>(sql, this.heldUpTo ?? 0);
    const git = rows.length && this.git();
    if (git) for (const { task, round, oid } of rows) holdCommit(git, `reviews/${task}/${round}`, oid);
    this.heldUpTo = db.get<{ n: number }>("SELECT max(seq) AS n FROM reviewed")?.n ?? 0;
  }

  /** Returns why it can't be moved. */
  private showBranch(): string | undefined {
    const { db } = this.writer.context();
    const { tip, base } = lastLanding(db) ?? {};
    const git = `${tip} ${base}` !== this.shown && this.git();
    if (!tip || !git || !commitOf(git, tip)) return undefined;
    holdCommit(git, "landed", tip);
    const dir = commitOf(git, `refs/heads/${LANDED}`) === tip ? undefined : checkedOutAt(git);
    if (dir)
      return `${LANDED} is not moved while it is checked out in ${oneLine(dir, 300)}. Switch to another branch there.`;
    const stray = moveBranch(git, tip, (commit) => wasTip(db, commit));
    this.shown = `${tip} ${base}`;
    const body = `It was at ${stray}, where the queue never put it. It is now at ${shortCommit(tip)}, and ${HELD_REFS}/strays/${stray} holds the other commit.\n`;
    if (stray)
      this.writer.commit((context) => [noticeDraft(context, [OPERATOR], `Something else moved ${LANDED}`, body)]);
    return undefined;
  }

  /** Whether a job is still under way. */
  private tend(context: Context): boolean {
    const files = jobFiles(context.team.paths);
    const job = readJson<Job>(files.job);
    if (!job) return false;
    const worker = readJson<ProcessId>(files.worker);
    const ended = worker ? hasEnded(worker) : performance.now() - (this.startedAt ?? -CLAIM_MS) >= CLAIM_MS;
    const result = readJson<Result>(files.result);
    const counts = isCurrent(context, job);
    if (counts && !result && !ended) return true;
    if (!result && worker && liveness(worker) === "alive") signal(worker.pid, "SIGKILL");
    if (!result) signalRun(job.id, undefined, "SIGKILL");
    this.deaths = counts && !result ? this.deaths + 1 : 0;
    if (counts && result) this.record(job, result);
    else if (this.deaths >= 3)
      this.record(job, { outcome: { kind: "error", text: "The queue's worker is killed each time." }, checks: [] });
    fs.rmSync(files.dir, { recursive: true, force: true, maxRetries: 3 });
    return false;
  }

  private record(job: Job, { outcome, checks }: Result): void {
    this.writer.commit((context) => {
      const evidence = checkDrafts(context, checks);
      if (job.kind !== "base") return [...evidence, ...taskDrafts(context, job, outcome)];
      return [...evidence, ...(outcome.kind === "base" ? baseDrafts(context, job, outcome) : [])];
    });
    if (job.kind === "base")
      this.writer.report(
        "base",
        outcome.kind === "error" ? `${LANDED} can't take in the base: ${outcome.text}` : undefined,
      );
    if (job.kind !== "review" && ["error", "waits", "branch-red"].includes(outcome.kind))
      this.rest(job, outcome.kind === "error" ? RETRY_MS : RED_MS);
    // For the wakes that this calls for.
    this.writer.lookAgain();
  }

  private facts(): string {
    const { db, team } = this.writer.context();
    const step = db.get("SELECT max(seq) FROM task_steps WHERE step IN ('approve', 'reject', 'cancel', 'red')");
    return JSON.stringify([team.config.landing, lastLanding(db)?.tip, this.base.commit, step]);
  }

  private rest(job: Job, ms: number): void {
    this.resting.set(job.kind === "base" ? "" : `${job.task.id} ${job.task.review.round}`, {
      facts: this.facts(),
      until: performance.now() + ms,
    });
  }

  private isResting(id: string): boolean {
    const rest = this.resting.get(id);
    return rest !== undefined && performance.now() < rest.until && rest.facts === this.facts();
  }

  /** Git is asked only when one of its files has changed. */
  private baseCommit(git: Git): string | undefined {
    const { team } = this.writer.context();
    const common = checkoutOf(git.dir)?.commonDir ?? "";
    const files = [`refs/heads/${this.base.name}`, "packed-refs", "reftable/tables.list", "HEAD"];
    const stamp = [team.config.landing.base, ...files.map((file) => stampSafely(path.join(common, file)))].join();
    if (stamp !== this.base.stamp) {
      const name = baseOf(team, git);
      this.base = { stamp, name, commit: name && commitOf(git, `refs/heads/${name}`) };
    }
    return this.base.commit;
  }

  /** Returns what keeps it from that. */
  private startNext(): string | undefined {
    const context = this.writer.context();
    const { db, team } = context;
    const hasWork = (base?: string): boolean => !base || isBehind(db, base) || queuedTasks(context).length > 0;
    const found = team.config.landing.check ? this.git() : undefined;
    // Asking whether there is a sandbox starts one, which an idle writer shouldn't.
    if (found && !hasWork(this.baseCommit(found))) return undefined;
    const git = queueObstacle(team) ? undefined : found;
    const base = git && this.baseCommit(git);
    const last = lastLanding(db);
    if (base && isBehind(db, base) && !this.isResting("")) this.start(planJob(context, base));
    else if (base && last) {
      const task = queuedTasks(context).find(
        ({ id, state, review }) => state === "review" || !this.isResting(`${id} ${review?.round}`),
      );
      if (task) this.start(planJob(context, base, task), task);
    } else {
      for (const task of selectTasks(db, TO_CHECK))
        this.writer.commit((latest) =>
          wakeReviewer(latest, task, null, "It was not checked: `aipass status` says why."),
        );
    }
    if (!git || base) return undefined;
    return `Nothing lands, since there is no branch ${oneLine(this.base.name ?? "to start from")}. Name one: aipass config set landing.base BRANCH`;
  }

  private start(job: Job, task?: StoredTask): void {
    const { team, now } = this.writer.context();
    if (task && job.kind === "land" && task.check?.status !== "running") {
      const set = { check: runningCheck(job.task.review.commit, job.settings.check, now) };
      this.writer.commit((context) => stepDrafts(context, task, "check", { set, detail: `with ${LANDED}` }));
    }
    const files = jobFiles(team.paths);
    const install = requireSetUp(team.paths);
    fs.rmSync(files.dir, { recursive: true, force: true });
    writeMakingDirs(files.job, JSON.stringify(job));
    this.startedAt = performance.now();
    const ended = (): void => {
      this.looked.at = Number.NEGATIVE_INFINITY;
      this.writer.lookAgain();
    };
    const args = [path.join(install.package, "dist", "landing.js"), team.root, job.id];
    spawn(install.node, args, { detached: true, stdio: "ignore", windowsHide: true })
      .on("exit", ended)
      .on("error", ended)
      .unref();
  }
}
