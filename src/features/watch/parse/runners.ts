// The failures of Vitest, Jest, `node --test` and `cargo test`.

import { type Format, firstText, indentedEnd, type Reading } from "./format";
import { eachFileOnce, frameAt } from "./frames";
import type { Lines } from "./lines";
import { RUST_PANIC, rustPanic, traced } from "./traces";

const VITEST_FAIL = /^ FAIL {2}(?:\|[^|]*\| | ?\S+ {2})?(\S+) (?:> (.*)|\[ .* \])$/;
const VITEST_END = /^(?:⎯{3,}(?:\[| Unhandled | Uncaught | Failed )| FAIL {2}| Test Files |This error originated)/;
const CARGO_HEADING = /^---- (.+) stdout ----$/;

/** `place` is where the test is, for a failure that has no frames, such as a timeout. */
function failed(end: number, text: string[], test: string | undefined, place: string[] = []): Reading {
  const error = traced(firstText(text), text);
  return { end, errors: [{ ...error, test, frames: eachFileOnce([...error.frames, ...frameAt(place[0], place[1])]) }] };
}

/** Tests that fail in the same way share one report. */
function vitest(lines: Lines, [, file = "", test]: string[]): Reading {
  const head = lines.past(1, (body) => VITEST_FAIL.test(body));
  const end = lines.past(head, (body) => !VITEST_END.test(body));
  return failed(end, lines.bodies(head, end), test, [file]);
}

function jest(lines: Lines, [, test]: string[]): Reading {
  const end = indentedEnd(lines, 4);
  return test === "Console" || end === 1 ? { end, errors: [] } : failed(end, lines.bodies(1, end), test);
}

/** A suite fails because its tests do, and a file because of the crash that it printed. */
const isDerived = (message: string): boolean => /^'?(?:test failed|\d+ subtests? failed)'?$/.test(message);

function nodeSpec(lines: Lines, [, file = "", line = ""]: string[]): Reading | undefined {
  const test = /^✖ (.*?)(?: \([\d.]+ms\))?$/.exec(lines.body(1))?.[1];
  if (!test) return undefined;
  const end = lines.past(2, (body) => !body.slice(0, 2).trim());
  const text = lines.bodies(2, end);
  return isDerived(firstText(text)) ? { end, errors: [] } : failed(end, text, test, [file, line]);
}

/** A field of TAP's YAML: one quoted line, or an indented block. */
function fieldOf(yaml: string[], name: string): string[] {
  const at = yaml.findIndex((line) => line.startsWith(`${name}: `));
  const value = yaml[at]?.slice(name.length + 2);
  if (value !== "|-") return value ? [value.replace(/^(["'`])(.*)\1$/, "$2")] : [];
  const end = yaml.findIndex((line, i) => i > at && /^\S/.test(line));
  return yaml.slice(at + 1, end < 0 ? undefined : end).map((line) => line.trim());
}

function tap(lines: Lines, [, indent = "", test = ""]: string[]): Reading {
  const depth = indent.length + 2;
  const end = lines.body(1).trim() === "---" ? indentedEnd(lines, depth) : 1;
  const yaml = lines.bodies(2, end).map((line) => line.slice(depth));
  const [[said = `${test} failed`], [name], [place = ""]] = ["error", "name", "location"].map((it) =>
    fieldOf(yaml, it),
  ) as [string[], string[], string[]];
  if (isDerived(said) || / # (?:TODO|SKIP)/i.test(test)) return { end, errors: [] };
  const stack = fieldOf(yaml, "stack").map((frame) => `    at ${frame}`);
  return failed(end, [name ? `${name}: ${said}` : said, ...stack], test, /^(.*):(\d+):\d+$/.exec(place)?.slice(1));
}

function cargo(lines: Lines, [, test]: string[]): Reading {
  const end = lines.past(
    1,
    (body) => !CARGO_HEADING.test(body) && !/^(?:failures:$|successes:$|test result: )/.test(body),
  );
  const text = lines.bodies(0, end);
  const at = text.findIndex((line) => RUST_PANIC.test(line));
  // Two tests that reach one panic have found one bug.
  const panics = (at < 0 ? [] : rustPanic(lines, at).errors).map((it) =>
    /^assert/.test(it.message) ? { ...it, test } : it,
  );
  const said = text.findLast((line) => /^(?:Error: |note: test did not panic|error(?:\[\w+\])?: )/.test(line));
  if (panics.length || !said) return { end, errors: panics };
  const [, message = said, ...place] = /^note: (.*) at (\S+):(\d+):\d+$/.exec(said) ?? [];
  return failed(end, [message, ...text], test, place);
}

export const RUNNERS: Format[] = [
  { name: "Vitest", hint: /FAIL|RUN/, start: VITEST_FAIL, folder: /^ (?:RUN|DEV) {2}v\S+ (.+)/, read: vitest },
  {
    name: "Vitest",
    hint: /Unhandled R|Uncaught/,
    start: /^⎯+ (?:Unhandled (?:Rejection|Error)|Uncaught Exception) ⎯/,
    read: vitest,
  },
  { name: "Jest", hint: /\xe2\x97\x8f/, start: /^ {2}● (.+)/, read: jest },
  { name: "node --test", hint: /test at /, start: /^test at (.+):(\d+):\d+$/, read: nodeSpec },
  { name: "node --test in TAP", hint: /not ok/, start: /^( *)not ok \d+ (?:- )?(.*?)(?: # time=\S+)?$/, read: tap },
  { name: "cargo test", hint: / stdout -/, start: CARGO_HEADING, read: cargo },
];
