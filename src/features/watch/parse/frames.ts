// The places that a trace names.

import { quietly } from "../../../base/errors";

export interface Frame {
  file: string;
  line: number;
  /** Its function, without what that is a member of. */
  name?: string;
}

export const GO_FRAME = /^\s+(?<file>\S+\.(?:go|s)):(?<line>\d+)(?: |$)/;
const PYTHON = /^[ |]*File "(?<file>[^"]+)", line (?<line>\d+)(?:, in (?<call>\S+))?/;
const JAVA =
  /^\s+at (?:[^\s/(]*\/){0,2}(?<call>[^\s/(]+)\((?<java>[\w$-]+\.(?:java|kt|scala|groovy))(?::(?<line>\d+))?\)/;
const FRAMES: [language: string, pattern: RegExp][] = [
  ["Java", JAVA],
  [".NET", /^\s+at (?<call>[^\s(]+)\([^)]*\)[\w+()]* in (?<file>.+):line (?<line>\d+)$/],
  ["JavaScript", /^\s+at (?:async )?(?:(?<call>[^(]+) \()?(?<file>.+?):(?<line>\d{1,9})(?::\d{1,9})?\)?(?:,| \{)?$/],
  ["Vitest", /^ ❯ (?:(?<call>[\w$.<>#]+) )?(?<file>.+?):(?<line>\d{1,9}):\d{1,9}$/],
  ["Python", PYTHON],
  ["Go", GO_FRAME],
  ["Rust", /panicked at (?:'.{0,500}', )?(?<file>\S+?):(?<line>\d+):\d+:?$/],
];
const NOT_A_FILE = /^(?:node:|internal\/[\w/]+\.js$|<|\[|\/rustc\/|eval at )/;
/** Jest's heading, and that of an AggregateError's members: the message is on the next line. */
const CAUSE_BELOW = /^\s+(?:Cause:|\[errors\]: \[)$/;
const CAUSE = new RegExp(String.raw`^\s*(?:caused by:|\[cause\]:)|${CAUSE_BELOW.source}`, "i");

function pathOf(place: string): string {
  if (!place.startsWith("file://")) return place;
  const file = place.slice("file://".length).replace(/\?.*/, "");
  return quietly(() => decodeURIComponent(file)) ?? file;
}

/** None if it is the runtime's own. */
export function frameAt(place: string | undefined, line: string | undefined, call = ""): Frame[] {
  if (!place || NOT_A_FILE.test(place)) return [];
  const name = /(?:^|[. ])([A-Za-z_$][\w$]*)$/.exec(call.replace(/ \[as .*/, "").slice(-200))?.[1];
  return [{ file: pathOf(place), line: Number(line ?? 0), name }];
}

function frameIn(line: string, before = ""): Frame[] {
  for (const [, pattern] of FRAMES) {
    const { file, java, line: number, call } = pattern.exec(line)?.groups ?? {};
    if (java) return frameAt([...(call ?? "").split(".").slice(0, -2), java].join("/"), number, call);
    // Go has the function on the line before.
    if (file) return frameAt(file, number, pattern === GO_FRAME ? before.slice(0, before.lastIndexOf("(")) : call);
  }
  return [];
}

export function eachFileOnce(frames: Frame[]): Frame[] {
  const files = new Set<string>();
  return frames.filter(({ file }) => !files.has(file) && files.add(file));
}

/** Each file once, innermost first and root cause first. */
export function framesIn(lines: string[]): Frame[] {
  const sections: Frame[][] = [[]];
  for (const [i, line] of lines.entries()) {
    if (CAUSE.test(line) || line.includes("Traceback (most")) sections.push([]);
    sections.at(-1)?.push(...frameIn(line, lines[i - 1]));
  }
  // Python prints the root cause first and the innermost frame last; the others do the opposite.
  const python = lines.some((line) => PYTHON.test(line));
  return eachFileOnce((python ? sections.map((frames) => frames.reverse()) : sections.reverse()).flat());
}

/** The last cause that a trace names is the root. Rust lists them under one heading. */
export function causeIn(lines: string[]): string | undefined {
  const at = lines.findLastIndex((line) => CAUSE.test(line) || /^\s*---> /.test(line));
  if (at < 0) return undefined;
  const listed = lines.slice(at + 1);
  if (CAUSE_BELOW.test(lines[at] ?? "")) return listed[0]?.trim();
  const end = listed.findIndex((line) => !line.startsWith("  "));
  const last = (end < 0 ? listed : listed.slice(0, end)).at(-1)?.replace(/^\s*\d+: /, "");
  return (lines[at]?.replace(CAUSE, "").replace("--->", "").trim() || last)?.trim().replace(/ \{$/, "");
}
