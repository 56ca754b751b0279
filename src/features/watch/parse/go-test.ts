// What `go test` prints, with or without -v.

import type { Format, Found, Reading } from "./format";
import { frameAt } from "./frames";
import type { Lines } from "./lines";

const MARK = /^ *(?:===|---) (RUN|CONT|NAME|PAUSE|FAIL|PASS|SKIP):? +(\S+)/;
const LOGGED = /^ {4,}(\S+\.go):(\d+): ?(.*)/;
const LAST = /^(?:panic: |fatal error: |FAIL\b|PASS$|ok {2}\t)/;
/** How far to look for the line that names the package. */
const MAX_AHEAD = 300;

/** It names only a file, so the package says where that is. */
function packageAfter(lines: Lines, end: number): string {
  const at = lines.past(end, (body, i) => i < end + MAX_AHEAD && !/^(?:FAIL|ok {2})\t/.test(body));
  return /^FAIL\t(\S+)/.exec(lines.body(at))?.[1] ?? ".";
}

function failureOf(test: string, said: string[], folder: string): Found {
  // Logging and failing look alike, and a test that stops at its failure says that last.
  const at = said.findLastIndex((line) => LOGGED.test(line));
  const [, file, line, text] = LOGGED.exec(said[at] ?? "") ?? [];
  const byTestify = said.slice(at).find((it) => /^\s+Error: +\t/.test(it));
  const message = text || byTestify?.split("\t").at(-1)?.trim() || "It failed";
  return { message, test, frames: frameAt(file && `${folder}/${file}`, line), shown: [`--- FAIL: ${test}`, ...said] };
}

function goTest(lines: Lines): Reading {
  const said = new Map<string, string[]>();
  const [running, failed, parents] = [new Set<string>(), new Set<string>(), new Set<string>()];
  let current: string[] = [];
  const end = lines.past(0, (body, i) => {
    if (i > 0 && (LAST.test(body) || !(running.size || body.startsWith("    ")))) return false;
    const [, mark, test] = MARK.exec(body) ?? [];
    if (!test) return current.push(body) > 0;
    current = said.get(test) ?? [];
    said.set(test, current);
    if (mark === "RUN") running.add(test);
    if (body.includes("--- ")) running.delete(test);
    if (mark === "FAIL") failed.add(test);
    if (mark === "FAIL") parents.add(test.replace(/\/?[^/]*$/, ""));
    return true;
  });
  // The panic is the error, and a parent fails because its part does.
  const isExplained = (test: string): boolean => parents.has(test) || lines.body(end).startsWith("panic: ");
  const own = [...failed].filter((test) => said.get(test)?.some((line) => LOGGED.test(line)) || !isExplained(test));
  const folder = own.length ? packageAfter(lines, end) : "";
  return { end, errors: own.map((test) => failureOf(test, said.get(test) ?? [], folder)) };
}

export const GO_TEST: Format = {
  name: "go test",
  hint: /FAIL|=== RUN/,
  start: /^(?:=== RUN |--- FAIL: )/,
  read: goTest,
};
