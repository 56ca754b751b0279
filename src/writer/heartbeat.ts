import fs from "node:fs";
import { writeAtomic } from "../base/files";
import { type Heartbeat, STUCK, thisWriter } from "../team/heartbeat";
import type { TeamPaths } from "../team/paths";

export function log(line: string): void {
  try {
    fs.writeSync(2, `${new Date().toISOString()} ${line}\n`);
  } catch {
    // A full disk must not stop the writer from saying so by other means.
  }
}

/** The heartbeat is padded to this, so that on a full disk there is room in it to say so. */
const ROOM = 4096;

/** The heartbeat, and the problems that `status` shows. */
export class HeartbeatFile {
  private readonly file: string;
  private readonly fixed: Pick<Heartbeat, "process" | "since" | "env">;
  private readonly problems = new Map<string, string>();
  private ready = false;
  private touched = 0;
  private outdated = false;

  constructor(paths: TeamPaths) {
    this.file = paths.heartbeat;
    this.fixed = { process: thisWriter(paths), since: new Date().toISOString(), env: Object.keys(process.env) };
    writeAtomic(this.file, this.text([]));
  }

  private text(problems: string[]): string {
    const beat: Heartbeat = { ...this.fixed, ready: this.ready, problems };
    const json = JSON.stringify(beat);
    return json + " ".repeat(Math.max(0, ROOM - Buffer.byteLength(json)));
  }

  private write(): void {
    const problems = [...this.problems.values()];
    this.outdated = false;
    try {
      writeAtomic(this.file, this.text(problems));
    } catch {
      this.outdated = true;
      const worst = problems.find((problem) => problem.startsWith(STUCK)) ?? problems[0];
      try {
        fs.writeFileSync(this.file, this.text(worst ? [worst.slice(0, 600)] : []), { flag: "r+" });
      } catch {
        // Clients see a read-only disk for themselves.
      }
    }
  }

  /** Cheap enough to call from a tight loop. It never makes the file, so it can't revive a deleted team. */
  touch(): void {
    const now = Date.now();
    if (Math.abs(now - this.touched) < 500) return;
    this.touched = now;
    try {
      fs.utimesSync(this.file, now / 1000, now / 1000);
      if (this.outdated) this.write();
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
