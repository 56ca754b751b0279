// Compilers' errors. Each has one place, which is its frame.

import { type Format, indentedEnd, type Reading } from "./format";
import { frameAt } from "./frames";
import type { Lines } from "./lines";

function diagnostic(end: number, { file, line, message = "" }: Record<string, string | undefined> = {}): Reading {
  return { end, errors: [{ message, frames: frameAt(file, line), exact: true }] };
}

/** With `--pretty`, the source line follows, and a line that marks the place in it. */
function tsc(lines: Lines, { groups }: RegExpExecArray): Reading {
  const isExcerpt = (body: string, i: number): boolean => /^\d+ /.test(body) && /^ +~+ *$/.test(lines.body(i + 1));
  if (!groups?.pretty) return diagnostic(indentedEnd(lines, 2), groups);
  return diagnostic(
    lines.past(1, (body, i) => !body.slice(0, 2).trim() || isExcerpt(body, i)),
    groups,
  );
}

function rustc(lines: Lines): Reading | undefined {
  const place = /^ *--> (?<file>.+):(?<line>\d+):\d+$/.exec(lines.body(1))?.groups;
  if (!place) return undefined;
  const end = lines.past(2, (body) => /^(?: +[|=:-]| *\d+ +[|+~-]|(?:note|help):|\.\.\.)/.test(body));
  return diagnostic(end, { ...place, message: lines.body(0) });
}

export const COMPILERS: Format[] = [
  {
    name: "tsc",
    start: /^(?<file>\S.{0,500}?)[(:](?<line>\d+)[,:]\d+(?:\):|(?<pretty> -)) (?<message>error TS\d+: .*)/,
    read: tsc,
  },
  { name: "rustc", start: /^error(?:\[E\d+\])?: /, read: rustc },
  {
    name: "rustc's short form, and C compilers",
    start: /^(?<file>[^\s:]+):(?<line>\d+):\d+: (?<message>(?:fatal )?error(?:\[\w+\])?: .*)/,
    read: (lines, { groups }) => diagnostic(indentedEnd(lines, 2), groups),
  },
  {
    name: "go build",
    hint: /\.go:\d+:\d|# [a-z]/,
    start: /^(?:vet: )?(?<file>[^\s:]+\.go):(?<line>\d+):\d+: (?<message>.*)/,
    folder: /^# ([\w./-]+)/,
    read: (lines, { groups }) =>
      diagnostic(
        lines.past(1, (body) => body.startsWith("\t")),
        groups,
      ),
  },
];
