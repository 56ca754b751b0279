// Notices tampering with the maildirs: at once through one watch on each folder, and by a slow sweep for what
// happened while no writer ran, or what a watch has missed.

import fs from "node:fs";
import path from "node:path";
import { messageOf } from "../base/errors";
import { pastTime } from "../base/time";
import type { Writer } from "../events/feature";
import { type Finding, lastSweep, tamperDrafts } from "../features/mail/tampering";
import { FOLDERS } from "../message/entry";
import { UNSWEPT } from "../team/heartbeat";
import { members, type Team } from "../team/team";
import { inspect, suspects } from "./inspect";

/** Lets a copy, or the deletion of the whole team, finish first. */
const DELAY_MS = 500;
const SLICE_MS = 15;
const MAX_HINTS = 50_000;
/** File times are coarser than the clock. */
const CLOCK_SLACK_MS = 2000;

interface Sweep {
  began: number;
  cost: number;
  steps: Iterator<string | undefined>;
}

export class Inspector {
  private readonly writer: Writer;
  private readonly watchers = new Map<string, fs.FSWatcher>();
  /** Paths to look at, with when they were first hinted at, oldest first. */
  private readonly hints = new Map<string, number>();
  private watchedTeam: Team | undefined;
  private sweep: Sweep | undefined;
  private nextSweep = 0;
  private timer: NodeJS.Timeout | undefined;
  private restUntil = 0;

  constructor(writer: Writer) {
    this.writer = writer;
  }

  tick(): void {
    const { team } = this.writer.context();
    if (team !== this.watchedTeam) this.watch(team);
    if (performance.now() >= this.restUntil) {
      try {
        this.slice();
        this.writer.report("maildirs");
      } catch (error) {
        this.writer.report("maildirs", `${UNSWEPT} ${messageOf(error)}`);
        this.sweep = undefined;
        this.nextSweep = performance.now() + 10_000;
      }
    }
    if (this.sweep) this.soon(SLICE_MS);
    else if (this.hints.size) this.soon(DELAY_MS / 5);
  }

  private soon(ms: number): void {
    this.timer ??= setTimeout(() => {
      this.timer = undefined;
      this.writer.lookAgain();
    }, ms);
  }

  private watch(team: Team): void {
    this.watchedTeam = team;
    const dirs = members(team).flatMap((member) =>
      Object.values(FOLDERS).map((folder) => path.join(team.paths.mail, member, folder)),
    );
    for (const dir of dirs.filter((it) => !this.watchers.has(it))) {
      const lost = (): void => {
        this.watchers.get(dir)?.close();
        this.watchers.delete(dir);
        this.watchedTeam = undefined;
        this.nextSweep = performance.now() + DELAY_MS;
      };
      try {
        const watcher = fs.watch(dir, (_, name) =>
          name && name !== path.basename(dir) ? this.hint(dir + path.sep + name) : lost(),
        );
        this.watchers.set(dir, watcher.on("error", lost));
      } catch {
        // Out of watches, or the folder is being remade. The sweep covers it, and tries again.
      }
    }
  }

  private hint(file: string): void {
    // Its own rename makes one signal. Any later change to the file makes another.
    if (this.writer.justWrote(file)) return;
    if (this.hints.size >= MAX_HINTS) this.nextSweep = 0;
    else if (!this.hints.has(file)) this.hints.set(file, performance.now());
    this.soon(DELAY_MS);
  }

  private slice(): void {
    const began = performance.now();
    const context = this.writer.context();
    const findings: Finding[] = [];
    const inTime = (): boolean => performance.now() - began < SLICE_MS;
    const look = (file: string | undefined): void => {
      const finding = file && inspect(context, file);
      if (finding) findings.push(finding);
    };
    try {
      for (const [file, since] of this.hints) {
        if (began - since < DELAY_MS || !inTime()) break;
        this.hints.delete(file);
        look(file);
      }
      if (!this.sweep && began >= this.nextSweep) {
        const since = pastTime(lastSweep(context) ?? 0) - CLOCK_SLACK_MS;
        const steps = suspects(this.writer.context, since)[Symbol.iterator]();
        this.sweep = { began: Date.now(), cost: 0, steps };
      }
      while (this.sweep && inTime()) {
        const step = this.sweep.steps.next();
        if (step.done) this.endSweep(this.sweep);
        else look(step.value);
      }
    } finally {
      if (findings.length) this.writer.commit((latest) => tamperDrafts(latest, findings));
    }
    const cost = performance.now() - began;
    if (this.sweep) this.sweep.cost += cost;
    // However busy the writer is, mail gets most of its time.
    this.restUntil = performance.now() + 2 * cost;
  }

  private endSweep({ began, cost }: Sweep): void {
    this.writer.context().db.run("INSERT OR REPLACE INTO sweeps VALUES (1, ?)", began);
    this.sweep = undefined;
    this.watchedTeam = undefined;
    // A thousandth of a core.
    this.nextSweep = performance.now() + Math.max(60_000, cost * 1000);
  }
}
