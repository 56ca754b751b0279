// Finds the errors in a piece of log. The bytes are anyone's: no pattern here may be slow on any of them.

import { errorIn, parseRecord } from "./json";
import { levelOf } from "./level";
import { clip, Lines } from "./lines";
import { framesOf, traceAt } from "./traces";

export interface LoggedError {
  /** One line that says what went wrong, without colour codes or a leading timestamp. */
  message: string;
  /** The error as logged, less colour codes; the middle of a long one is left out. */
  text: string;
  /** The source files of its stack frames, each once: innermost first, root cause first. */
  frames: string[];
}

const MAX_LINES = 60;
const MAX_TEXT = 6000;
const MAX_MESSAGE = 1000;

// Only a line that holds one of these is decoded. None may reach over a line break, where a piece could end.
const HINTS = [
  /err|fata|ftl|crit|panic|sever|emerg|alert/gi,
  /xception|hrowable|raceback|File "|level": ?"?[56]|"stack/g,
  /[EF]\d{4} \d\d:/g,
  /:\d{1,7}\r?\n/g,
  /^(?:[A-Z][a-z]\w*|[a-z]+\.[\w.$]+)[:\r\n]/gm,
];
const REFUSAL =
  /^\W*(?:msg="|\[[^\]]*\] ?|[\w.]+: ?|[\w.]+ - )?Refused: |hook error.{0,300}Refused: |Refused, because the aipass guard/;
const QUOTED = /^\s*>(?: |$)/;

export function isOurs(message: string): boolean {
  if (QUOTED.test(message)) return true;
  return message.includes("Refused") && (REFUSAL.test(message) || REFUSAL.test(levelOf(message)?.rest ?? ""));
}

function loggedError(message: string, lines: string[], frames: string[]): LoggedError | undefined {
  if (isOurs(message)) return undefined;
  const [half, over] = [MAX_LINES / 2, lines.length - MAX_LINES];
  const kept = over > 0 ? [...lines.slice(0, half - 1), `… ${over + 1} lines left out`, ...lines.slice(-half)] : lines;
  const text = clip(kept.join("\n"), MAX_TEXT);
  const said = message.trim() || (lines[0] ?? "");
  return { message: clip(said, MAX_MESSAGE).replace(/[\r\n]+/g, " "), text, frames };
}

/** How many lines to pass from line 0, and the error that they hold. */
function read(lines: Lines): { count: number; error?: LoggedError } {
  const line = lines.at(0);
  if (!line || QUOTED.test(line.body)) return { count: 1 };
  const record = line.json && parseRecord(line.json);
  if (record) {
    const found = errorIn(record);
    return { count: 1, error: found && loggedError(found.message, [line.text, ...found.stack], found.frames) };
  }
  const trace = traceAt(lines, line);
  if (!trace) return { count: 1 };
  const taken = lines.first(trace.end);
  const texts = taken.map(({ text }) => text);
  return { count: taken.length, error: loggedError(trace.message, texts, framesOf(taken, trace)) };
}

/**
 * `bytes` starts at the start of a line. `consumed` never covers a half-written last line nor, unless `final`, an
 * error that more lines could continue. Any pieces, each from where the last call stopped, give the same errors.
 */
export function parseLog(bytes: Buffer, final: boolean): { errors: LoggedError[]; consumed: number } {
  // One character a byte, so that an index is an offset.
  const latin1 = bytes.toString("latin1", 0, bytes.lastIndexOf(10) + 1);
  const lines = new Lines(bytes, latin1);
  const errors: LoggedError[] = [];
  const hits = HINTS.map(() => -1);
  for (let from = 0; ; ) {
    const to = latin1.indexOf("\n", from);
    let hit = latin1.length;
    for (const [i, hint] of HINTS.entries()) {
      if ((hits[i] ?? 0) < from) {
        hint.lastIndex = from;
        hits[i] = hint.exec(latin1)?.index ?? latin1.length;
      }
      hit = Math.min(hit, hits[i] ?? hit);
      if (hit < to) break;
    }
    if (hit === latin1.length) return { errors, consumed: hit };
    const start = hit < to ? from : latin1.lastIndexOf("\n", hit) + 1;
    lines.seek(start);
    const { count, error } = read(lines);
    if (lines.starved && !final) return { errors, consumed: start };
    if (error) errors.push(error);
    from = lines.at(count - 1)?.end ?? latin1.length;
  }
}
