// Where an error in plain text ends, and which of its lines says what went wrong.

import { framesIn, GO_FRAME, sourceFile } from "./frames";
import type { Line, Lines } from "./lines";

export interface Trace {
  /** The index of the line after it. */
  end: number;
  message: string;
  /** Where Node says it was thrown, which for a syntax error is in no frame. */
  thrownAt?: string;
}

/** How many lines an exception's message may run on before its frames. */
const MAX_MESSAGE = 30;

const EXCEPTION =
  /^(?:Exception in thread "[^"]*" |Uncaught )?[\w$.]{0,200}(?:Error|Exception|Throwable)(?: \[\w+\])?(?::|$)/;
const ANY_NAME = /^(?:Exception in thread "[^"]*" )?[\w$.]+(?: \[\w+\])?(?::|$)/;
const FRAME = /^\s+at \S.*(?::\d+|\))(?: \{|,| ~?\[.*)?$/;
const INDENTED = /^(?:\t| {2})/;
const CAUSE = /^caused by:/i;
const TRACEBACK = /Traceback \(most recent call last\):$/;
const PYTHON_CHAIN = /^(?:During handling of the above exception|The above exception was the direct cause)/;
const GO_PANIC = /^(?:panic|fatal error): /;
const RUST_PANIC = /^thread '[^']*' (?:\(\d+\) )?panicked at /;
const RUST_TAIL = /^(?:stack backtrace:|note: .*RUST_BACKTRACE)/i;
const NODE_PLACE = /^((?:\/|file:|node:|[A-Z]:\\|\[).*):\d+$/;
/** Parts of a trace that are not indented, and may follow a blank line. */
const SECTION = /^(?:goroutine \d+ .*\]:$|runtime stack:$|Stack backtrace:$|Caused by:$)/;
const TAIL = /^(?:[}\]]+$|\[signal |exit status \d+$|\.\.\. ?\d+ (?:more|common)|\.\.\..* frames elided|\(Use `node )/;
const GO_CALL = /^(?:created by |panic\(|[\w./-]+\.[\w(])/;

function indented(line: Line | undefined): boolean {
  return line !== undefined && INDENTED.test(line.body) && !line.level?.leads;
}

/** Some loggers put the level before every line of a trace. */
function isFrame({ body, level }: Line): boolean {
  return FRAME.test(level?.bad && level.leads ? level.rest.replace(/^:/, "") : body);
}

/** The first line from `from` that `wanted` accepts, if only the rest of a message comes before it. */
function pastMessage(lines: Lines, from: number, wanted: (line: Line) => boolean): number | undefined {
  const stamped = lines.at(from - 1)?.stamped;
  for (let i = from; i < from + MAX_MESSAGE; i++) {
    const line = lines.at(i);
    if (!line) break;
    if (wanted(line)) return i;
    if (indented(line)) continue;
    if (line.level || line.json || (line.stamped && !stamped) || line.body.startsWith("> ")) break;
    if ([EXCEPTION, TRACEBACK, RUST_PANIC, NODE_PLACE].some((start) => start.test(line.body))) break;
  }
  return undefined;
}

/** The end of the frames, properties and causes that follow line `head`. */
function endOf(lines: Lines, head: number): number {
  const afterHead = (i: number): number =>
    (/(?:Error|Exception)\b/.test(lines.body(i)) && pastMessage(lines, i + 1, isFrame)) || i + 1;
  let i = afterHead(head);
  for (let line = lines.at(i); line; line = lines.at(i)) {
    const { body } = line;
    // These two start indented, but are errors of their own.
    if (body.startsWith("  + Exception Group") || (body.startsWith('  File "') && python(lines, i))) break;
    if (indented(line) || isFrame(line) || TAIL.test(body) || SECTION.test(body) || RUST_TAIL.test(body)) i++;
    else if (CAUSE.test(body)) i = afterHead(i);
    else if (GO_CALL.test(body) && GO_FRAME.test(lines.body(i + 1))) i += 2;
    else if (body.trim() !== "") break;
    else if (SECTION.test(lines.body(i + 1))) i += 2;
    else return /^Node\.js v\d/.test(lines.body(i + 1)) ? i + 2 : i;
  }
  return i;
}

function python(lines: Lines, start: number): Trace | undefined {
  const first = lines.body(start);
  // A syntax error in the main script has no heading.
  const headless = first.startsWith('  File "');
  if (!headless && !TRACEBACK.test(first)) return undefined;
  let message = first.trim();
  let i = start + 1;
  for (;;) {
    let grouped = false;
    for (; lines.body(i).startsWith("  ") && !TRACEBACK.test(lines.body(i).replace(/^ +\|.*/, "")); i++) {
      if (headless && i > start + 3) return undefined;
      if (grouped && lines.body(i).startsWith('  File "')) break;
      const member = /^ +\| ([\w.]+(?::.*)?)$/.exec(lines.body(i))?.[1];
      if (member) [message, grouped] = [member, true];
    }
    if (!grouped) {
      const named = (headless ? EXCEPTION : ANY_NAME).test(lines.body(i).replace("<locals>.", ""));
      if (!named || lines.at(i)?.level?.leads) return headless ? undefined : { end: i, message };
      message = lines.body(i++);
    }
    const chain = pastMessage(lines, i, ({ body }) => PYTHON_CHAIN.test(body));
    if (chain === undefined || !TRACEBACK.test(lines.body(chain + 2))) return { end: i, message };
    i = chain + 3;
  }
}

function rust(lines: Lines, start: number): Trace | undefined {
  const first = lines.body(start);
  if (!RUST_PANIC.test(first)) return undefined;
  // Before Rust 1.73 the message was on the first line.
  if (!first.endsWith(":") || !lines.at(start + 1)) {
    return { end: endOf(lines, start), message: /panicked at '(.*)', /.exec(first)?.[1] ?? first };
  }
  const tail = pastMessage(lines, start + 2, ({ body }) => RUST_TAIL.test(body));
  return { end: endOf(lines, tail ?? start + 1), message: lines.body(start + 1) };
}

/** Node's last words: the place, the source line, a caret, then what was thrown. */
function nodeCrash(lines: Lines, start: number): Trace | undefined {
  const thrownAt = NODE_PLACE.exec(lines.body(start))?.[1];
  if (!thrownAt || !/^\s*\^+$/.test(lines.body(start + 2))) return undefined;
  let head = start + 3;
  while (head < start + 5 && lines.body(head) === "") head++;
  return lines.at(head) && { end: endOf(lines, head), message: lines.body(head), thrownAt };
}

function exception(lines: Lines, start: number): Trace | undefined {
  const line = lines.at(start);
  if (!line || line.level?.leads) return undefined;
  const { body } = line;
  const found = EXCEPTION.test(body) || (ANY_NAME.test(body) && !line.level && FRAME.test(lines.body(start + 1)));
  return found ? { end: endOf(lines, start), message: body } : undefined;
}

/** A line of level error, with the trace that it introduces. A crash that comes next is an error of its own. */
function logged(lines: Lines): Trace {
  const message = lines.body(0);
  const next = lines.at(1)?.body === "" ? 2 : 1;
  const crash = lines.body(next).startsWith("Exception in thread");
  const trace = crash ? undefined : (python(lines, next) ?? exception(lines, next));
  // Two lines of "Error: …" are two errors, and so are two with their own times, unless frames follow.
  const apart = trace?.end === next + 1 && (next > 1 || lines.at(next)?.stamped || lines.at(next)?.level);
  return trace && !apart
    ? { end: trace.end, message: joined(message, trace.message) }
    : { end: endOf(lines, 0), message };
}

/** A log message and its exception, without saying either twice. */
export function joined(intro: string, detail: string): string {
  if (intro.includes(detail)) return intro;
  return !intro || detail.endsWith(`: ${intro}`) ? detail : `${intro.trimEnd().replace(/[:.]$/, "")}: ${detail}`;
}

/** The error that starts at line 0. */
export function traceAt(lines: Lines, { body, level }: Line): Trace | undefined {
  if (level && !level.bad && (level.leads || !EXCEPTION.test(body))) return undefined;
  if (GO_PANIC.test(body)) return { end: endOf(lines, 0), message: body };
  const trace = python(lines, 0) ?? rust(lines, 0) ?? nodeCrash(lines, 0) ?? exception(lines, 0);
  return trace ?? (level?.bad && !FRAME.test(body) ? logged(lines) : undefined);
}

export function framesOf(lines: Line[], { thrownAt }: Trace): string[] {
  const frames = framesIn(lines.map(({ body, level }) => (level?.leads ? level.rest.replace(/^:/, "") : body)));
  return [...sourceFile(thrownAt).filter((file) => !frames.includes(file)), ...frames];
}
