// pytest's report.

import type { Format, Found, Reading } from "./format";
import { eachFileOnce, type Frame, frameAt } from "./frames";
import type { Lines } from "./lines";
import { python, raisedIn, TRACEBACK } from "./python";

const HEADING = /^_+ (?!_ )(?:ERROR (?:at \w+ of|collecting) )?(\S.*) _+$/;
const RULE = /^(?:={3,}|-{3,}|!{3,}) .* [=!-]{3,}$/;
const TOTALS = /^(?:=+ )?\d+ (?:failed|passed|errors?)\b.* in [\d.]+s/;
const PLACE = /^(\S[^:]*\.py):(\d+):(?: in (\S+)| [\w.]*)?$/;
const RAISED = /^E {3}/;
/** A line of underscores is only a heading if a failure follows this soon. */
const MAX_SOURCE = 500;

/** The long style prints a function's source above its place, and the short style names it after. */
function failureIn(text: string[]): Found {
  const chain: Frame[][] = [[]];
  const raised: string[] = [];
  let name: string | undefined;
  for (const [i, line] of text.entries()) {
    const place = PLACE.exec(line);
    if (place) chain.at(-1)?.unshift(...frameAt(place[1], place[2], place[3] ?? name));
    name = place ? undefined : (name ?? /^[ >] {3}\s*(?:async )?def (\w+)/.exec(line)?.[1]);
    if (/^(?:During handling of|The above exception was)/.test(line)) chain.push([]);
    if (RAISED.test(line) && !RAISED.test(text[i - 1] ?? "")) raised.push(line.slice(1).trim());
  }
  // A syntax error is shown as Python shows it, with its place first.
  const syntax = raised.at(-1)?.startsWith('File "')
    ? raisedIn(text.filter((line) => RAISED.test(line)).map((line) => line.slice(4)))
    : undefined;
  return {
    message: syntax?.message ?? raised.at(-1) ?? "",
    cause: raised.length > 1 ? raised[0] : undefined,
    frames: eachFileOnce([...(syntax?.frames ?? []), ...chain.flat()]),
  };
}

/** What the test printed, and after the last failure the summary, say nothing new. */
function reportEnd(lines: Lines, from: number): number {
  let [isSummary, isPassed] = [false, false];
  return lines.past(from, (body) => {
    if (isSummary) return /^(?:[A-Z]{5,7} | )/.test(body);
    isSummary = body.includes("= short test summary info =");
    // With -rA, tests that did not fail have headings too.
    isPassed ||= /= (?:X?PASSES|XFAILURES) =/.test(body);
    return (isPassed || !HEADING.test(body)) && !TOTALS.test(body) && !body.includes("= FAILURES =");
  });
}

function failure(lines: Lines, [, title = ""]: string[]): Reading | undefined {
  const isOwn = (body: string): boolean => !HEADING.test(body) && !RULE.test(body) && !TOTALS.test(body);
  const isProof = (body: string): boolean => RAISED.test(body) || (body === lines.body(1) && TRACEBACK.test(body));
  if (!isProof(lines.body(lines.past(1, (body, i) => i < MAX_SOURCE && isOwn(body) && !isProof(body)))))
    return undefined;
  const own = lines.past(1, isOwn);
  const errors = python(lines, 1)?.errors ?? [failureIn(lines.bodies(1, own))];
  const [test, shown] = [title.split("[")[0], lines.slice(0, own).map(({ text }) => text)];
  return { end: reportEnd(lines, own), errors: errors.map((it) => ({ shown, ...it, test })) };
}

export const PYTEST: Format[] = [
  // biome-ignore lint/suspicious/noControlCharactersInRegex: a colour code may follow
  { name: "pytest", hint: / _[_\r\n\x1b\\]|rootdir/, start: HEADING, folder: /^rootdir: ([^,]+)/, read: failure },
  {
    name: "pytest with --tb=no",
    hint: /FAIL/,
    start: /^(?:FAILED|ERROR) (\S+?\.py)(?:::([^\s[]+))?(?:\[.*?\])?(?: - (.*))?$/,
    read: (_, [line, file, test, message = line]) => ({
      end: 1,
      errors: [{ message, test, frames: frameAt(file, "0") }],
    }),
  },
];
