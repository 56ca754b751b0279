// Errors in JSON lines, under the names that the common loggers use, and stacks that are one value of a line.

import { type Format, joined, type Reading } from "./format";
import { isBad } from "./level";
import { clip, type Line, type Lines } from "./lines";
import { raisedIn } from "./python";
import { traced } from "./traces";
import { parseJson, plain, stackIn } from "./unwrap";

type Fields = Record<string, unknown>;

const LEVEL = ["level", "severity", "levelname", "level_name", "log.level", "lvl", "@l", "LogLevel"];
const MESSAGE = ["msg", "message", "event", "@m", "@mt", "Message"];
const STATUS = ["status", "statusCode", "status_code", "http.status_code", "http.response.status_code"];
const ERROR = ["err", "error", "exception", "error.message"];
const STACK = ["stack", "stack_trace", "stacktrace", "error.stack_trace", "exception", "exc_info", "traceback", "@x"];

function isFields(value: unknown): value is Fields {
  return typeof value === "object" && value !== null;
}

function textIn(fields: Fields, names: string[]): string {
  const value = fields[names.find((name) => typeof fields[name] === "string" && fields[name] !== "") ?? ""];
  return typeof value === "string" ? plain(value) : "";
}

/** With no `trace`, the stack may be the rest of `said`. `detail` stands in where the stack names no exception. */
function withStack({ text }: Line, said: string, trace: string, detail = "", status?: string): Reading {
  const [intro = "", ...more] = said.trim().split("\n");
  const stack = (trace ? trace.trimEnd().split(/\r?\n/) : more).map((line) => clip(line, 2000));
  // zap's trace has no exception line: it starts with a function.
  const heading = trace && !/\.go:\d/.test(stack[1] ?? "") ? stack[0] : "";
  const found = stack[0]?.startsWith("Traceback") ? raisedIn(stack) : traced(heading ?? "", stack);
  const message = joined(clip(intro, 2000), clip(found.message || detail, 2000));
  return { end: 1, errors: [{ ...found, message, status, shown: [text, ...stack] }] };
}

/** A failed request's status, which tells apart records with the same message. */
function statusIn(records: unknown[]): string | undefined {
  const values = records.filter(isFields).flatMap((fields) => STATUS.map((name) => fields[name]));
  const status = values.find((it) => typeof it !== "object" && /^[45]\d\d$/.test(String(it)));
  return status?.toString();
}

function record(lines: Lines): Reading | undefined {
  const line = lines.at(0) as Line;
  const fields = parseJson(line.whole.slice(line.prefix));
  if (!isFields(fields)) return undefined;
  const error = [...ERROR, "message"].map((name) => fields[name]).find(isFields) ?? {};
  const trace = textIn(error, STACK) || textIn(fields, STACK);
  const level = textIn(fields, LEVEL);
  const number = Number(fields.level);
  // pino and bunyan count 50 for error and 60 for fatal.
  const bad = isBad(level) || (number >= 50 && number < 100) || (!level && Number.isNaN(number) && trace !== "");
  if (!bad) return { end: 1, errors: [] };
  const cause = isFields(error.cause) && textIn(error.cause, [...STACK, ...MESSAGE]);
  const stack = trace ? `${trace}${cause ? `\nCaused by: ${cause}` : ""}` : (stackIn(line.whole)?.stack ?? "");
  const detail = textIn(error, MESSAGE) || textIn(fields, ERROR);
  return withStack(line, textIn(fields, MESSAGE), stack, detail, statusIn([fields, fields.res, error]));
}

function tail(lines: Lines): Reading | undefined {
  const line = lines.at(0) as Line;
  const found = line.level?.bad === false ? undefined : stackIn(line.whole.slice(line.prefix));
  return found && withStack(line, found.before, found.stack);
}

export const JSON_FORMATS: Format[] = [
  { name: "a JSON record", start: /^\{ ?"/, read: record },
  { name: "a stack in a line's last fields", start: /\\n/, read: tail },
];
