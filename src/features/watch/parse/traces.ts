// Stack traces and lines of level error: where one ends, and which of its lines says what went wrong.

import { type Format, type Found, firstText, joined, type Reading } from "./format";
import { causeIn, frameAt, framesIn, GO_FRAME } from "./frames";
import { isRecord, type Line, type Lines } from "./lines";
import { python, TRACEBACK } from "./python";

/** How many lines an exception's message may run on before its frames. */
const MAX_MESSAGE = 30;

const EXCEPTION =
  /^(?:Exception in thread "[^"]*" |Uncaught )?[\w$.]{0,200}(?:Error|Exception|Throwable)(?: \[\w+\])?(?::|$)/;
const LABELLED = /(?:Error|Exception)(?: \[\w+\])?(?::|$)/;
const ANY_NAME = /^(?:Exception in thread "[^"]*" )?[\w$.]+(?: \[\w+\])?(?::|$)/;
const FRAME = /^\s+at \S.*(?::\d+|\)|:line \d+)(?: \{|,| ~?\[.*)?$/;
const INDENTED = /^(?:\t| {2}| ---> )/;
const CAUSE = /^caused by:/i;
export const RUST_PANIC = /^thread '[^']*' (?:\(\d+\) )?panicked at /;
const RUST_TAIL = /^(?:stack backtrace:|note: .*RUST_BACKTRACE)/i;
const NODE_PLACE = /^((?:\/|file:|node:|[A-Z]:\\|\[).*):(\d+)$/;
/** Parts of a trace that are not indented, and may follow a blank line. */
const SECTION = /^(?:goroutine \d+ .*\]:$|runtime stack:$|Stack backtrace:$|Caused by:$)/;
const TAIL =
  /^(?:[}\]]+$|\[signal |exit status \d+$|\.\.\. ?\d+ (?:more|common)|\.\.\..* frames elided|\(Use `node |--- End of )/;
const GO_CALL = /^(?:created by |panic\(|[\w./-]+\.[\w(])/;
/** What asyncio prints between its message and the traceback. */
const ASYNCIO = /^(?:future|task|handle|transport|protocol|socket): </;

function indented(line: Line | undefined): boolean {
  return line !== undefined && INDENTED.test(line.body) && !line.level?.leads;
}

/** Some loggers put the level before every line of a trace. */
function lessLevel({ body, level }: Line): string {
  return level?.bad && level.leads ? level.rest.replace(/^:/, "") : body;
}

const isFrame = (line: Line): boolean => FRAME.test(lessLevel(line));

/** The first line from `from` that `wanted` accepts, if only the rest of a message comes before it. */
function pastMessage(lines: Lines, from: number, wanted: (line: Line) => boolean): number | undefined {
  const stamped = lines.at(from - 1)?.prefix;
  for (let i = from; i < from + MAX_MESSAGE; i++) {
    const line = lines.at(i);
    if (!line) break;
    if (wanted(line)) return i;
    if (indented(line)) continue;
    if (line.level || isRecord(line.body) || (line.prefix && !stamped) || line.body.startsWith("> ")) break;
    if ([LABELLED, TRACEBACK, RUST_PANIC, NODE_PLACE].some((start) => start.test(line.body))) break;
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
    // These start indented, but are errors of their own.
    if (/^ {2}(?:\+ Exception Group|● )/.test(body) || (body.startsWith('  File "') && python(lines, i))) break;
    if (indented(line) || isFrame(line) || TAIL.test(body) || SECTION.test(body) || RUST_TAIL.test(body)) i++;
    else if (CAUSE.test(body)) i = afterHead(i);
    else if (GO_CALL.test(body) && GO_FRAME.test(lines.body(i + 1))) i += 2;
    else if (/^Node\.js v\d/.test(body)) return i + 1;
    else if (body.trim() !== "") break;
    else if (SECTION.test(lines.body(i + 1))) i += 2;
    else return /^Node\.js v\d/.test(lines.body(i + 1)) ? i + 2 : i;
  }
  return i;
}

export function traced(message: string, lines: string[]): Found {
  return { message, cause: causeIn(lines), frames: framesIn(lines) };
}

function trace(lines: Lines, start: number, end: number, message: string): Reading {
  return { end, errors: [traced(message, lines.slice(start, end).map(lessLevel))] };
}

export function rustPanic(lines: Lines, start: number): Reading {
  const first = lines.body(start);
  // Before Rust 1.73 the message was on the first line.
  if (!first.endsWith(":") || !lines.at(start + 1))
    return trace(lines, start, endOf(lines, start), /panicked at '(.*)', /.exec(first)?.[1] ?? first);
  const tail = pastMessage(lines, start + 2, ({ body }) => RUST_TAIL.test(body) || body.startsWith("---- "));
  const head = tail && RUST_TAIL.test(lines.body(tail)) ? tail : start + 1;
  return trace(lines, start, endOf(lines, head), lines.body(start + 1));
}

/** Node's last words: the place, the source line, a caret, then what was thrown. */
function nodeCrash(lines: Lines, [, file, line]: string[]): Reading | undefined {
  if (!/^\s*\^+$/.test(lines.body(2))) return undefined;
  const head = lines.past(3, (body, i) => i < 5 && body === "");
  if (!lines.at(head)) return undefined;
  const end = endOf(lines, head);
  const error = traced(lines.body(head), lines.bodies(head, end));
  // For a syntax error, that place is in no frame.
  const thrownAt = frameAt(file, line).filter((it) => !error.frames.some((frame) => frame.file === it.file));
  return { end, errors: [{ ...error, frames: [...thrownAt, ...error.frames] }] };
}

function exception(lines: Lines, start: number): Reading | undefined {
  const line = lines.at(start);
  if (!line || line.level?.leads) return undefined;
  const { body } = line;
  const found = EXCEPTION.test(body) || (ANY_NAME.test(body) && !line.level && FRAME.test(lines.body(start + 1)));
  return found ? trace(lines, start, endOf(lines, start), body) : undefined;
}

/** Only frames show that it is more than a mention. */
function labelled(lines: Lines): Reading | undefined {
  const { body, level } = lines.at(0) as Line;
  if (level || INDENTED.test(body) || CAUSE.test(body) || !pastMessage(lines, 1, isFrame)) return undefined;
  return trace(lines, 0, endOf(lines, 0), body);
}

/** A line of level error, with the trace that it introduces. A crash that comes next is an error of its own. */
function logged(lines: Lines): Reading | undefined {
  const { body: intro, level } = lines.at(0) as Line;
  if (!level?.bad || FRAME.test(intro)) return undefined;
  const next = lines.at(1)?.body === "" ? 2 : lines.past(1, (body, i) => i < 6 && ASYNCIO.test(body));
  const crash = lines.body(next).startsWith("Exception in thread");
  const after = crash ? undefined : (python(lines, next) ?? exception(lines, next));
  // Two lines of "Error: …" are two errors, and so are two with their own times, unless frames follow.
  const apart = after?.end === next + 1 && (next > 1 || lines.at(next)?.prefix || lines.at(next)?.level);
  if (!after || apart) return trace(lines, 0, endOf(lines, 0), intro);
  return { end: after.end, errors: after.errors.map((it) => ({ ...it, message: joined(intro, it.message) })) };
}

/** The console logger's level and category, then the message and its exception, indented or on the same line. */
function dotnet(lines: Lines, [, level, category, said]: string[]): Reading {
  const end = lines.past(1, (body) => body.startsWith("      "));
  const text = [said ?? "", ...lines.bodies(1, end)];
  const thrown = text.find((line) => EXCEPTION.test(line.trim()))?.trim() ?? "";
  const message = joined(`${category}: ${firstText(text)}`, thrown);
  return { end, errors: level === "fail" || level === "crit" ? [traced(message, text)] : [] };
}

export const DOTNET: Format = {
  name: ".NET's console logger",
  hint: /(?:fail|warn|info|dbug)(?:.\[.{0,20})?: [A-Z]/,
  start: /^(fail|crit|warn|info|dbug|trce): ([\w.`+]+)\[-?\d+\](.*)/,
  read: dotnet,
};

export const TRACES: Format[] = [
  {
    name: "a Go panic",
    start: /^(?:panic|fatal error): /,
    read: (lines) => trace(lines, 0, endOf(lines, 0), lines.body(0)),
  },
  { name: "Python", start: /^ {2}File "|Traceback \(most/, read: (lines) => python(lines, 0) },
  { name: "a Rust panic", start: RUST_PANIC, read: (lines) => rustPanic(lines, 0) },
  { name: "a crash of Node", start: NODE_PLACE, read: nodeCrash },
  { name: "an exception", start: /^\S/, read: (lines) => exception(lines, 0) },
  { name: "an exception after a label", start: LABELLED, read: labelled },
  { name: "a line of level error", start: /^/, read: logged },
];
