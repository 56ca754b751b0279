// Python's tracebacks, with their chains and groups.

import type { Found, Reading } from "./format";
import { eachFileOnce, framesIn } from "./frames";
import type { Lines } from "./lines";

export const TRACEBACK = /Traceback \(most recent call last\):$/;
const CHAIN = /^(?:During handling of the above exception|The above exception was the direct cause)/;
const NAMED = /^(?:[\w.]|<locals>)+(?::|$)/;
const IN_GROUP = /^ +(?:\||\+-)/;
/** How many lines an exception's message may run on before the next of its chain. */
const MAX_MESSAGE = 30;

/** Of one traceback as text. The first exception of a chain is its root cause. */
export function raisedIn(lines: string[]): Found {
  const isRaised = (line: string, i: number): boolean => NAMED.test(line) && /^ {2}/.test(lines[i - 1] ?? "  ");
  const raised = lines.filter(isRaised);
  const message = raised.at(-1) ?? lines[0]?.trim() ?? "";
  return { message, cause: raised.length > 1 ? raised[0] : undefined, frames: framesIn(lines) };
}

/** Each member is an error of its own. */
function membersOf(lines: Lines, start: number, end: number): Found[] {
  const parts: number[][] = [[]];
  for (let i = start; i < end; i++) {
    if (/^ +\+-/.test(lines.body(i))) parts.push([]);
    else parts.at(-1)?.push(i);
  }
  const [group, ...members] = parts.map((part) => ({
    ...raisedIn(part.map((i) => lines.body(i).replace(/^ +[|+] ?/, ""))),
    shown: part.map((i) => lines.at(i)?.text ?? ""),
  }));
  const leaves = members.filter(({ message }) => NAMED.test(message) && !/sub-exceptions?\)$/.test(message));
  const all = leaves.map((it) => ({ ...it, frames: eachFileOnce([...it.frames, ...(group?.frames ?? [])]) }));
  return all.length > 1 ? all : [{ ...(all[0] ?? (group as Found)), shown: undefined }];
}

/** Where the next traceback of a chain starts. */
function nextInChain(lines: Lines, from: number): number | undefined {
  const isMessage = (body: string, i: number): boolean =>
    i < from + MAX_MESSAGE && !CHAIN.test(body) && !TRACEBACK.test(body) && !lines.at(i)?.level?.leads;
  const link = lines.past(from, isMessage);
  if (!CHAIN.test(lines.body(link))) return undefined;
  const next = lines.body(link + 1) ? link + 1 : link + 2;
  return TRACEBACK.test(lines.body(next)) ? next : undefined;
}

export function python(lines: Lines, start: number): Reading | undefined {
  // A syntax error in the main script has no heading.
  if (lines.body(start).startsWith('  File "')) {
    const last = lines.past(start + 1, (body, i) => i < start + 4 && body.startsWith("    "));
    if (!/^\w+Error:/.test(lines.body(last))) return undefined;
    return { end: last + 1, errors: [raisedIn(lines.bodies(start, last + 1))] };
  }
  if (!TRACEBACK.test(lines.body(start))) return undefined;
  for (let from = start; ; ) {
    const isGroup = lines.body(from).includes("Exception Group");
    let end = lines.past(from + 1, (body) =>
      isGroup ? IN_GROUP.test(body) : /^ {2}(?!\+ Exception Group)/.test(body),
    );
    if (!isGroup && NAMED.test(lines.body(end)) && !lines.at(end)?.level?.leads) end++;
    const next = nextInChain(lines, end);
    if (next === undefined)
      return { end, errors: isGroup ? membersOf(lines, from, end) : [raisedIn(lines.bodies(start, end))] };
    from = next;
  }
}
