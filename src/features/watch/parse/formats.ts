// Stage 2: the formats in which errors are found. The first that reads a line has it.

import { COMPILERS } from "./compilers";
import { type Format, indentedEnd, type Reading } from "./format";
import { GO_TEST } from "./go-test";
import { JSON_FORMATS } from "./json";
import type { Line, Lines } from "./lines";
import { PYTEST } from "./pytest";
import { RUNNERS } from "./runners";
import { DOTNET, TRACES } from "./traces";

const none = (end: number): Reading => ({ end, errors: [] });
const line = (name: string, start: RegExp): Format => ({ name, start, read: () => none(1) });
const NPM = /^npm (?:error|ERR!)(?: |$)/;

/** Its lines are one error, or none if they only say that a script has failed. */
function npm(lines: Lines): Reading {
  const end = lines.past(1, (body) => NPM.test(body));
  const said = lines.bodies(0, end).map((body) => body.replace(NPM, ""));
  if (said.some((it) => /^(?:Lifecycle script|code ELIFECYCLE|Test failed)/.test(it))) return none(end);
  const message = said.find((it) => !/^(?:code|errno|syscall|path) |^$/.test(it)) ?? said[0];
  return { end, errors: [{ message: `npm error ${message}`, frames: [] }] };
}

/** A lower level's line may name an error, unless the level word is only part of an exception's message. */
function isMild(lines: Lines): boolean {
  const { body, level } = lines.at(0) as Line;
  return level?.bad === false && (level.leads || !/^[\w$.]*(?:Error|Exception)\b/.test(body));
}

const NO_ERRORS: Format[] = [
  line("a quotation", /^\s*>(?: |$)/),
  line(
    "a test's name",
    /^\s*(?:[✓✔√○↓✎×✕❯→▶﹣] |ok \d+ |(?:# )?Subtest: |(?:PASS|FAIL|PASSED|SKIPPED|XFAIL)\s|--- \w+: )/,
  ),
  line("a test's result", /^(?:\S+\.py::|\[gw\d+\] |test\S* .* \.\.\. |(?:ERROR|FAIL): test\w* \()/),
  line("a line of source", /^[ >]*\d+ ?\|(?: |$)/),
  line("pytest's summary", /^[=!_]{3,} .* [=!_]{3,}$/),
  line(
    "cargo's summary",
    /^error: (?:could not compile|aborting due to|(?:doc)?test failed, to rerun|\d+ targets? failed)/,
  ),
  line("Turborepo's summary", /^\s*ERROR:?\s+(?:run failed|command (?:finished with|\(.*exited))/),
  line("pnpm's summary", /^\s*(?:ELIFECYCLE\s|ERR_PNPM_RECURSIVE|ERROR\s+\S+@\S* [\w:-]+: `)/),
  line("Yarn's or CI's summary", /^(?:error Command failed|(?:Error: )?Process completed with exit|ERROR: Job failed)/),
  {
    name: "a failure of node --test, which its summary repeats",
    hint: /\xe2\x9c\x96/,
    start: /^( *)✖ .*ms\)$/,
    read: (lines, [, indent = ""]) => none(indentedEnd(lines, indent.length + 2)),
  },
  {
    name: "what a Jest test logged",
    hint: / console\./,
    start: /^ {2}console\.\w+$/,
    read: (lines) => none(indentedEnd(lines, 4)),
  },
  {
    name: "what a Vitest test logged",
    hint: /stdout \|/,
    start: /^std(?:out|err) \| /,
    read: (lines) => none(lines.past(1, (body, i) => i < 200 && !/^(?:$|⎯| [✓❯×] | FAIL | Test Files )/.test(body))),
  },
];

export const FORMATS: Format[] = [
  ...PYTEST,
  ...RUNNERS,
  GO_TEST,
  ...COMPILERS,
  DOTNET,
  ...NO_ERRORS,
  ...JSON_FORMATS,
  {
    name: "npm",
    hint: /> [@a-z]/,
    start: NPM,
    folder: /^> (?:@?[^\s@]+@\S+ \S+ (?=\/))?(\/.*|@?[^\s@]+(?=@\S+ \S+$))/,
    read: npm,
  },
  { name: "a line of a lower level", start: /^/, read: (lines) => (isMild(lines) ? none(1) : undefined) },
  ...TRACES,
];
