// Finds the errors in a piece of log. The bytes are anyone's: no pattern here may be slow on any of them.

import type { Found, Reading } from "./format";
import { FORMATS } from "./formats";
import { levelOf } from "./level";
import { clip, type Line, Lines } from "./lines";

export interface LoggedError extends Omit<Found, "shown"> {
  /** The error as logged, less colour codes; the middle of a long one is left out. */
  text: string;
  /** Which of the log's programs printed it. */
  source?: string;
  /** Where its tool ran, or the name of that package. */
  folder?: string;
}

/** The folder that each program's tools last named, newest first. */
export type Folders = [key: string, folder: string][];

export interface Parsed {
  errors: LoggedError[];
  consumed: number;
  /** For the call that reads on. */
  folders: Folders;
}

const MAX_LINES = 60;
const MAX_TEXT = 6000;
const MAX_MESSAGE = 1000;
const MAX_FRAMES = 50;
const MAX_FOLDERS = 50;

// Only a line that holds one of these is decoded. None may reach over a line break, where a piece could end.
const HINTS = [
  /err|fata|ftl|crit|panic|sever|emerg|alert/gi,
  /xception|hrowable|raceback|File \\?"|level\\?": ?"?[56]|"stack/g,
  /[EF]\d{4} \d\d:/g,
  /:\d{1,7}(?:\r?\n|\\n)/g,
  /^(?:[A-Z][a-z]\w*|[a-z]+\.[\w.$]+)[:\r\n]/gm,
  new RegExp(FORMATS.flatMap(({ hint }) => hint?.source ?? []).join("|"), "g"),
];
const NAME_FOLDERS = FORMATS.filter(({ folder }) => folder);
const REFUSAL =
  /^\W*(?:msg="|\[[^\]]*\] ?|[\w.]+: ?|[\w.]+ - )?Refused: |hook error.{0,300}Refused: |Refused, because the aipass guard/;

export function isOurs(message: string): boolean {
  if (/^\s*>(?: |$)/.test(message)) return true;
  return message.includes("Refused") && (REFUSAL.test(message) || REFUSAL.test(levelOf(message)?.rest ?? ""));
}

const short = (text: string): string => clip(text.trim(), MAX_MESSAGE).replace(/[\r\n]+/g, " ");

function loggedError({ shown, ...found }: Found, taken: Line[]): LoggedError {
  const lines = shown ?? taken.map(({ text }) => text);
  const [half, over] = [MAX_LINES / 2, lines.length - MAX_LINES];
  const kept = over > 0 ? [...lines.slice(0, half - 1), `… ${over + 1} lines left out`, ...lines.slice(-half)] : lines;
  return {
    ...found,
    message: short(found.message.trim() || (lines[0] ?? "")),
    cause: found.cause && short(found.cause),
    frames: found.frames.slice(0, MAX_FRAMES),
    text: clip(kept.join("\n"), MAX_TEXT),
    source: taken[0]?.source || undefined,
  };
}

function read(lines: Lines, { body }: Line): Reading & { format?: string } {
  for (const { name, start, read } of FORMATS) {
    const match = start.exec(body);
    const reading = match && read(lines, match);
    if (reading) return { ...reading, format: name };
  }
  return { end: 1, errors: [] };
}

function noteFolder(folders: Folders, { body, source }: Line): Folders {
  for (const { name, folder } of NAME_FOLDERS) {
    const [key, named] = [`${source} ${name}`, folder?.exec(body)?.[1]];
    if (named) return [[key, named] as Folders[0], ...folders.filter(([it]) => it !== key)].slice(0, MAX_FOLDERS);
  }
  return folders;
}

/** Gives the start of the first line from a byte on that holds a hint, or the end. */
function hintFinder(latin1: string): (from: number) => number {
  const hits = HINTS.map(() => -1);
  return (from) => {
    const to = latin1.indexOf("\n", from);
    let hit = latin1.length;
    for (const [i, hint] of HINTS.entries()) {
      if ((hits[i] ?? 0) < from) {
        hint.lastIndex = from;
        hits[i] = hint.exec(latin1)?.index ?? latin1.length;
      }
      hit = Math.min(hit, hits[i] ?? hit);
      if (hit < to) return from;
    }
    return hit === latin1.length ? hit : latin1.lastIndexOf("\n", hit) + 1;
  };
}

/**
 * `bytes` starts at the start of a line. `consumed` never covers a half-written last line nor, unless `final`, an
 * error that more lines could continue. Any pieces, each from where the last call stopped, give the same errors.
 */
export function parseLog(bytes: Buffer, final: boolean, earlier: Folders = []): Parsed {
  // One character a byte, so that an index is an offset.
  const latin1 = bytes.toString("latin1", 0, bytes.lastIndexOf(10) + 1);
  const [lines, nextHint] = [new Lines(bytes, latin1), hintFinder(latin1)];
  const errors: LoggedError[] = [];
  let folders = earlier;
  // Where programs' lines are mixed, errors overlap, and a later call can start only where none is under way.
  let [reached, safe] = [0, { count: 0, consumed: 0, folders }];
  for (let start = nextHint(0); start < latin1.length; ) {
    if (start >= reached) safe = { count: errors.length, consumed: start, folders };
    const line = lines.seek(start);
    if (!line.taken) {
      folders = noteFolder(folders, line);
      const { end, errors: found, format } = read(lines, line);
      if (lines.starved && !final)
        return { errors: errors.slice(0, safe.count), consumed: safe.consumed, folders: safe.folders };
      const taken = lines.slice(0, end);
      for (const it of taken) it.taken = true;
      reached = Math.max(reached, taken.at(-1)?.end ?? 0);
      const named = (tool?: string): string | undefined =>
        folders.find(([key]) => key === `${line.source} ${tool}`)?.[1];
      for (const error of found.filter(({ message }) => !isOurs(message)))
        errors.push({ ...loggedError(error, taken), folder: named(format) ?? line.folder ?? named("npm") });
    }
    start = nextHint(line.end);
  }
  return { errors, consumed: latin1.length, folders };
}
