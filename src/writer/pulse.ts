import fs from "node:fs";
import { writeAtomic } from "../team/files";
import { type Heartbeat, thisWriter } from "../team/heartbeat";
import type { TeamPaths } from "../team/paths";

export function log(line: string): void {
  try {
    fs.writeSync(2, `${new Date().toISOString()} ${line}\n`);
  } catch {
    // A full disk must not stop the writer from saying so by other means.
  }
}

/** The heartbeat, and the problems that `status` shows. */
export class Pulse {
  private readonly file: string;
  private readonly fixed: Pick<Heartbeat, "process" | "since">;
  private readonly problems = new Map<string, string>();
  private ready = false;
  private touched = 0;

  constructor(paths: TeamPaths) {
    this.file = paths.heartbeat;
    this.fixed = { process: thisWriter(paths), since: new Date().toISOString() };
    this.write();
  }

  private write(): void {
    const beat: Heartbeat = { ...this.fixed, ready: this.ready, problems: [...this.problems.values()] };
    try {
      writeAtomic(this.file, JSON.stringify(beat));
    } catch (error) {
      log(`Can't write the heartbeat: ${error}`);
    }
  }

  /** Cheap enough to call from a tight loop. It never makes the file, so it can't revive a deleted team. */
  touch(): void {
    const now = Date.now();
    if (Math.abs(now - this.touched) < 500) return;
    this.touched = now;
    try {
      fs.utimesSync(this.file, now / 1000, now / 1000);
    } catch {}
  }

  setReady(ready: boolean): void {
    if (ready === this.ready) return;
    this.ready = ready;
    this.write();
  }

  /** Sets or, with no text, clears the problem of one topic. */
  report(topic: string, problem?: string): void {
    if (this.problems.get(topic) === problem) return;
    if (problem) {
      this.problems.set(topic, problem);
      log(problem);
    } else this.problems.delete(topic);
    this.write();
  }
}
