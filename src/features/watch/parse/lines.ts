// A log's lines, decoded only when asked for. They come from any program, so every pattern sees a bounded part.

import { type Level, levelOf } from "./level";

/** No error is followed further than this, so a reader of 1 MiB pieces always gets on. */
const MAX_SPAN = 256 * 1024;
const MAX_LINE = 2000;

// biome-ignore lint/suspicious/noControlCharactersInRegex: colour codes, a BOM, and the NULs that truncation leaves
const NOISE = /\x1b\[[0-9;?]{0,40}[A-Za-z]|^[\ufeff\0]+|\r$/g;
const TIME = String.raw`\d\d:\d\d:\d\d(?:[.,:]\d{1,9})?(?:Z| ?[+-]\d\d:?\d\d| UTC| [AP]M)?`;
const DATE = String.raw`\d{2,4}[-/.]\w{2,3}[-/.]\d{2,4}(?:[T :_]|, )|(?:\w{3} )?[A-Z][a-z]{2} [ \d]?\d `;
// Docker Compose's or pm2's name, a time, then what syslog or Kubernetes adds. One space goes; more is indentation.
const PREFIX = new RegExp(
  String.raw`^(?:(?:\d+\|[\w.-]+|[\w.-]+[-_]\d+) +\|(?: |$))?(?:(?:\[|time="?|ts=)?(?:${DATE})?${TIME}(?: \d{4}(?=\]))?[\]":]{0,2}` +
    String.raw`(?: std(?:out|err) [FP]| [\w.-]+ [\w./-]+\[\d+\]:| \w+\[[\w.]+\]:| [|-](?= ))?(?:[ \t]|$)){0,2}`,
);
const GLOG = /^([IWEF])\d{4} \d\d:\d\d:\d\d\.\d+ +\d+ /;

export interface Line {
  /** As logged, less colour codes. */
  text: string;
  /** `text` less its timestamp. */
  body: string;
  stamped: boolean;
  level: Level | undefined;
  /** All of `body`, if it may be a JSON record. */
  json: string | undefined;
  /** The byte after its line break. */
  end: number;
}

export function plain(text: string): string {
  return text.replace(NOISE, "");
}

/** At most `max` characters, from both ends. */
export function clip(text: string, max: number): string {
  if (text.length <= max) return text;
  // The words just after the cut could be a secret whose name was cut away.
  const end = text.slice(2 - max / 2).replace(/^\S{0,200}\s{0,9}\S{0,200}/, "");
  return `${text.slice(0, max / 2 - 2)} … ${end}`.toWellFormed();
}

function lineFrom(raw: string, end: number): Line {
  const whole = plain(raw);
  const text = clip(whole, MAX_LINE);
  const prefix = PREFIX.exec(text)?.[0].length ?? 0;
  const glog = GLOG.exec(text.slice(prefix));
  const body = text.slice(prefix + (glog?.[0].length ?? 0));
  const json = /^\{ ?"/.test(body) ? whole.slice(prefix) : undefined;
  const level = glog ? { bad: /[EF]/.test(glog[1] ?? ""), leads: true, rest: body } : json ? undefined : levelOf(body);
  return { text, body, stamped: prefix > 0, level, json, end };
}

/** The lines from one place on. Readers only look forward, which is why the pieces a log comes in can't matter. */
export class Lines {
  /** A reader asked for a line that isn't written yet, so its answer may change. */
  starved = false;
  private start = 0;
  private seen: Line[] = [];

  constructor(
    private readonly bytes: Buffer,
    private readonly latin1: string,
  ) {}

  /** Makes the line at byte `start` line 0. */
  seek(start: number): void {
    const passed = this.seen.findIndex((line) => line.end === start);
    this.seen = passed < 0 ? [] : this.seen.slice(passed + 1);
    this.start = start;
    this.starved = false;
  }

  at(index: number): Line | undefined {
    while (this.seen.length <= index) {
      const from = this.seen.at(-1)?.end ?? this.start;
      if (from - this.start > MAX_SPAN) return undefined;
      const end = this.latin1.indexOf("\n", from);
      if (end < 0) {
        this.starved = true;
        return undefined;
      }
      this.seen.push(lineFrom(this.bytes.toString("utf8", from, end), end + 1));
    }
    return this.seen[index];
  }

  body(index: number): string {
    return this.at(index)?.body ?? "";
  }

  first(count: number): Line[] {
    return this.seen.slice(0, count);
  }
}
