import fs from "node:fs";
import type { Readable } from "node:stream";

const MAX_HEAD = 16 * 1024 * 1024;
const MAX_TAIL = 1024 * 1024;
const MAX_LINE = 1024 * 1024;

/** A run's output, in whole lines and of bounded size: past the limit, the start and the end are kept. */
export class RunLog {
  private readonly fd: number;
  private readonly head: string[] = [];
  private tail: string[] = [];
  private headSize = 0;
  private tailSize = 0;
  private readonly unfinished = new Map<Readable, string>();

  constructor(file: string) {
    this.fd = fs.openSync(file, "a", 0o600);
  }

  /** `keep` sees each whole line, and says whether it goes into the log. */
  follow(stream: Readable, keep: (line: string) => boolean = () => true): void {
    stream.setEncoding("utf8").on("data", (chunk: string) => {
      const lines = ((this.unfinished.get(stream) ?? "") + chunk).split("\n");
      this.unfinished.set(stream, (lines.pop() ?? "").slice(0, MAX_LINE));
      this.add(lines.filter(keep));
    });
  }

  add(lines: string[]): void {
    const text = lines.map((line) => `${line}\n`).join("");
    if (this.headSize < MAX_HEAD) {
      this.headSize += text.length;
      this.head.push(text);
      this.write(text);
      return;
    }
    this.tail.push(text);
    this.tailSize += text.length;
    while (this.tailSize > MAX_TAIL && this.tail.length > 1) this.tailSize -= this.tail.shift()?.length ?? 0;
  }

  private write(text: string): void {
    try {
      fs.writeSync(this.fd, text);
    } catch {
      // A full disk costs the log, not the run.
    }
  }

  /** The lines that were kept. */
  close(): string[] {
    this.add([...this.unfinished.values()].filter(Boolean));
    if (this.tail.length) this.tail = ["[output may be left out here]\n", ...this.tail];
    this.write(this.tail.join(""));
    return [...this.head, ...this.tail].join("").split("\n");
  }
}
