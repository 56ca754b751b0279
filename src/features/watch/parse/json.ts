// Errors in JSON lines, under the names that the common loggers use.

import { framesIn } from "./frames";
import { isBad } from "./level";
import { clip, plain } from "./lines";
import { joined } from "./traces";

type Fields = Record<string, unknown>;

const LEVEL = ["level", "severity", "levelname", "level_name", "log.level", "lvl", "@l"];
const MESSAGE = ["msg", "message", "event", "@m", "@mt"];
const ERROR = ["err", "error", "exception", "error.message"];
const STACK = ["stack", "stack_trace", "stacktrace", "error.stack_trace", "exception", "exc_info", "traceback", "@x"];

function isFields(value: unknown): value is Fields {
  return typeof value === "object" && value !== null;
}

function textIn(fields: Fields, names: string[]): string {
  const value = fields[names.find((name) => typeof fields[name] === "string" && fields[name] !== "") ?? ""];
  return typeof value === "string" ? plain(value) : "";
}

export function parseRecord(json: string): Fields | undefined {
  try {
    return JSON.parse(json);
  } catch {
    return undefined;
  }
}

/** `stack` is the record's trace, unescaped. */
export function errorIn(record: Fields): { message: string; stack: string[]; frames: string[] } | undefined {
  const error = [...ERROR, "message"].map((name) => record[name]).find(isFields) ?? {};
  const trace = textIn(error, STACK) || textIn(record, STACK);
  const level = textIn(record, LEVEL);
  const number = Number(record.level);
  // pino and bunyan count 50 for error and 60 for fatal.
  const bad = isBad(level) || (number >= 50 && number < 100) || (!level && Number.isNaN(number) && trace !== "");
  if (!bad) return undefined;

  const [intro = "", ...more] = textIn(record, MESSAGE).trim().split("\n");
  const cause = isFields(error.cause) ? textIn(error.cause, STACK) : "";
  const traced = trace ? `${trace}${cause && `\nCaused by: ${cause}`}`.trimEnd().split(/\r?\n/) : more;
  const stack = traced.map((line) => clip(line, 2000));
  const python = stack[0]?.startsWith("Traceback");
  // zap's trace has no exception line: it starts with a function.
  const heading = python
    ? stack.findLast((line) => /^[\w.]+(?::|$)/.test(line))
    : /\.go:\d/.test(stack[1] ?? "")
      ? ""
      : stack[0];
  const detail = ((trace || python) && heading) || textIn(error, MESSAGE) || textIn(record, ERROR);
  return { message: joined(clip(intro, 2000), clip(detail, 2000)), stack, frames: framesIn(stack) };
}
