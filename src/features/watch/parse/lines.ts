// A log's lines, decoded only when asked for. They come from any program, so every pattern sees a bounded part.

import { type Level, levelOf } from "./level";
import { type Unwrapped, unwrap } from "./unwrap";

/** No error is followed further than this, so a reader of 512 KiB pieces always gets on. */
const MAX_SPAN = 256 * 1024;
const MAX_LINE = 2000;
/** After so many lines of other programs, this one has finished what it was saying. */
const MAX_BETWEEN = 50;
const GLOG = /^([IWEF])\d{4} \d\d:\d\d:\d\d\.\d+ +\d+ /;

export interface Line extends Unwrapped {
  /** `whole`, cut to a length that patterns can take. */
  text: string;
  /** `text` less its prefixes. */
  body: string;
  level: Level | undefined;
  /** Its first byte, and the byte after its line break. */
  start: number;
  end: number;
  /** It is part of something that has been read. */
  taken?: boolean;
  next?: Line;
}

/** At most `max` characters, from both ends. */
export function clip(text: string, max: number): string {
  if (text.length <= max) return text;
  // The words just after the cut could be a secret whose name was cut away.
  const end = text.slice(2 - max / 2).replace(/^\S{0,200}\s{0,9}\S{0,200}/, "");
  return `${text.slice(0, max / 2 - 2)} … ${end}`.toWellFormed();
}

export const isRecord = (body: string): boolean => /^\{ ?"/.test(body);

function lineFrom(raw: string, start: number, end: number): Line {
  const { whole, prefix, source, folder } = unwrap(raw);
  const text = clip(whole, MAX_LINE);
  const glog = GLOG.exec(text.slice(prefix));
  const body = text.slice(prefix + (glog?.[0].length ?? 0));
  const said = isRecord(body) ? undefined : levelOf(body);
  const level = glog ? { bad: /[EF]/.test(glog[1] ?? ""), leads: true, rest: body } : said;
  return { whole, prefix, source, folder, text, body, level, start, end };
}

/** One program's lines from one place on. Readers only look forward, which is why the pieces a log comes in can't matter. */
export class Lines {
  /** A reader asked for a line that isn't written yet, so its answer may change. */
  starved = false;
  private seen: Line[] = [];

  constructor(
    private readonly bytes: Buffer,
    private readonly latin1: string,
  ) {}

  private decode(start: number): Line | undefined {
    const end = this.latin1.indexOf("\n", start);
    if (end >= 0) return lineFrom(this.bytes.toString("utf8", start, end), start, end + 1);
    this.starved = true;
    return undefined;
  }

  /** Makes the whole line at byte `start` line 0. */
  seek(start: number): Line {
    let line: Line | undefined = this.seen[0];
    while (line && line.start < start) line = line.next;
    this.seen = [line ?? (this.decode(start) as Line)];
    this.starved = false;
    return this.seen[0] as Line;
  }

  /** A line with no prefix belongs with the line before it. */
  private after(last: Line, { source, start }: Line): Line | undefined {
    let line: Line | undefined = last;
    for (let between = 0; between <= MAX_BETWEEN && line.end - start <= MAX_SPAN; between++) {
      line.next ??= this.decode(line.end);
      line = line.next;
      if (!line || !source || line.source === source || (!line.source && !between)) return line;
    }
    return undefined;
  }

  at(index: number): Line | undefined {
    while (this.seen.length <= index) {
      const line = this.after(this.seen.at(-1) as Line, this.seen[0] as Line);
      if (!line) return undefined;
      this.seen.push(line);
    }
    return this.seen[index];
  }

  body(index: number): string {
    return this.at(index)?.body ?? "";
  }

  /** The index of the first line from `from` that `belongs` refuses. */
  past(from: number, belongs: (body: string, index: number) => boolean): number {
    let i = from;
    while (this.at(i) && belongs(this.body(i), i)) i++;
    return i;
  }

  /** Of lines that have been asked for. */
  slice(from: number, to: number): Line[] {
    return this.seen.slice(from, to);
  }

  bodies(from: number, to: number): string[] {
    return this.slice(from, to).map(({ body }) => body);
  }
}
