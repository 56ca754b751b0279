// Stage 1: takes off what carries a line, so that the formats see what the program itself printed.

import { quietly } from "../../../base/errors";
import { levelOf } from "./level";

// biome-ignore lint/suspicious/noControlCharactersInRegex: colour codes, links, a BOM, and the NULs that truncation leaves
const NOISE = /\x1b\[[0-9;?]{0,40}[A-Za-z]|\x1b\]8;[^\x07\x1b]{0,500}(?:\x07|\x1b\\)|^[\ufeff\0]+|\r$/g;
const CLOCK = String.raw`\d\d:\d\d:\d\d(?:[.,:]\d{1,9})?(?:Z| ?[+-]\d\d:?\d\d| UTC| [AP]M)?`;
const DATE = String.raw`\d{2,4}[-/.]\w{2,3}[-/.]\d{2,4}(?:[T :_]|, )|(?:\w{3} )?[A-Z][a-z]{2} [ \d]?\d `;
/** With what Kubernetes, GitLab, syslog or Heroku puts after it. */
const TIME = new RegExp(
  String.raw`^(?:\[|time="?|ts=)?(?:${DATE})?${CLOCK}(?: \d{4}(?=\]))?[\]":]{0,2}` +
    String.raw`(?: std(?:out|err) [FP]| \d\d[OE]| [\w.-]+ [\w./-]+\[\d+\]:| (?:app|heroku)\[[\w.]+\]:| [|-](?= ))?(?:[ \t]|$)`,
);
const SCRIPT = String.raw`(?:dev|start|serve|watch|build|test|lint|check|typecheck)[\w:-]*`;

/**
 * Outermost first. Each takes one space with it; more is the line's own indentation. `source` tells apart the programs
 * whose lines are mixed, and `folder` is where the program ran, or its package's name.
 */
const PREFIXES: [carrier: string, pattern: RegExp][] = [
  ["GitHub's job and step", /^(?<source>[^\t]{1,100})\t[^\t]{1,200}\t\ufeff?(?=\d{4}-\d\d-\d\dT)/],
  ["a time", TIME],
  ["GitHub's mark", /^##\[error\](?=.{0,300}\berror\b|Process completed)/i],
  ["kubectl", /^\[(?<source>pod\/[\w./-]+)\](?: |$)/],
  ["Docker Compose or pm2", /^(?!std(?:out|err) )(?<source>\d+\|[\w.-]+|[a-z][\w.-]*) +\|(?: |$)/],
  ["a time", TIME],
  [
    "pnpm",
    new RegExp(String.raw`^(?<source>(?<folder>[\w.@-]+(?:/[\w.@-]+)+|[\w.-]+(?= ${SCRIPT}:)) [\w:-]+):(?: |$)`),
  ],
  ["Turborepo", /^(?<source>(?<folder>@?[a-z][\w./-]*|\/\/)[:#][a-z][\w:-]*):(?: |$)/],
  ["concurrently or Yarn", /^\[(?<source>[\w@/.:-]{1,60}(?: [a-z]{1,20}){0,2}) {0,60}\]:?(?: |$)/],
  ["a time", TIME],
  // Go names a package in the same way.
  ["a comment in TAP", /^# (?![a-z][\w./-]*(?: \[.*\])?$)/],
];
/** Docker's log files, and `go test -json`. */
const RECORD = /^\{"(?:log":|Time":"[^"]*","Action":"output")/;
const STACK_FIELD = /"?\b(?:stack|stack_?trace|exception|exc_info|traceback)"?[=:] ?("(?:[^"\\]|\\.)*")/i;

export interface Unwrapped {
  /** The line less colour codes and a JSON record around it. */
  whole: string;
  /** How many of its characters are prefixes. */
  prefix: number;
  source: string;
  folder: string | undefined;
}

export function plain(text: string): string {
  return text.replace(NOISE, "");
}

export const parseJson = (json: string): unknown => quietly(() => JSON.parse(json));

export function unwrap(raw: string): Unwrapped {
  const record = RECORD.test(raw) ? (parseJson(raw) as { log?: unknown; Output?: unknown } | undefined) : undefined;
  const inner = record?.log ?? record?.Output;
  const whole = plain(typeof inner === "string" ? inner.replace(/\n$/, "") : raw);
  const found: Unwrapped = { whole, prefix: 0, source: "", folder: undefined };
  let rest = whole.slice(0, 800);
  for (const [, pattern] of PREFIXES) {
    const match = pattern.exec(rest);
    const { source, folder } = match?.groups ?? {};
    // "[error] " and "ERROR | " only look like prefixes.
    if (!match || (source && levelOf(match[0]))) continue;
    found.prefix += match[0].length;
    found.source += source ?? "";
    found.folder ??= folder;
    rest = rest.slice(match[0].length);
  }
  return found;
}

/** A stack that is one quoted value of a line, as in a JSON tail, and the words before that. */
export function stackIn(line: string): { before: string; stack: string } | undefined {
  const match = line.includes("\\n") ? STACK_FIELD.exec(line.slice(0, 65_536)) : null;
  const stack = match && parseJson(match[1] ?? "");
  if (!match || typeof stack !== "string") return undefined;
  return { before: line.slice(0, match.index).split(/ \{(?:"|$)/)[0] ?? "", stack: plain(stack) };
}
