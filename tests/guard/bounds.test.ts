import fc from "fast-check";
import { expect, test } from "vitest";
import { AipassError } from "../../src/team/errors";
import { guardedTeam } from "./fixture";

/** A verdict or a deliberate refusal to give one, in good time. */
function settles(t, line) {
  const start = process.cpuUsage();
  try {
    t.refusal(line);
  } catch (error) {
    if (!(error instanceof AipassError)) throw error;
  }
  // Not by the clock, which on a busy machine says nothing of the guard.
  expect(process.cpuUsage(start).user / 1000, line.slice(0, 200)).toBeLessThan(5000);
}

test("a line that doesn't parse throws, also inside a substitution or bash -c", () => {
  const t = guardedTeam();
  for (const line of ["echo 'a", "echo $(if)", "bash -c 'echo \"a'", "a\0b"]) expect(() => t.refusal(line)).toThrow();
});

test("lines built to be endless settle", () => {
  const t = guardedTeam();
  const nested = (open, close) => `${open.repeat(8)} touch x ${close.repeat(8)}`;
  for (const line of [
    "f() { f; f; }; f",
    "a='eval $a; eval $a'; eval $a",
    nested("for i in {1..30}; do ", "; done"),
    `touch ${"{a,b}".repeat(40)}`,
    `a=xx; ${"a=$a$a; ".repeat(60)}`,
    `echo xx > a; ${"cat a a > b; cat b b > a; ".repeat(40)} sh a`,
    `touch ${"a".repeat(200)}; rm ${"*a".repeat(40)}b`,
    `mkdir -p ${"a/".repeat(2000)}; touch ${"a/".repeat(2000)}`,
    "ln -s a b; ln -s b a; ln -s . c; touch a/x; find -L . -delete",
    `ln -s . a; ln -s . b; rm ${"*/".repeat(40)}x`,
    "echo 'sh s; sh s' > s; sh s",
    "find /usr -exec touch {} +; rm /usr/*/*/*/*",
  ]) {
    settles(t, line);
  }
});

test("a long loop passes, and hides nothing in or after it", () => {
  const t = guardedTeam();
  const loop = "for a in {1..30}; do for b in {1..30}; do for c in {1..30}; do touch build/$a$b$c; done; done; done";
  const many = Array.from({ length: 1000 }, (_, i) => `build/${i}`).join(" ");
  const refuse = [`${loop}; bash -c 'rm ../web/x'`, `for f in ${many} ../web/x ${many}; do rm $f; done`];
  expect(t.wrong({ pass: [loop, "touch build/{1..100000}"], refuse })).toEqual([]);
});

test("no shell text hangs or crashes the guard", () => {
  const t = guardedTeam();
  const words =
    "rm cp mv ln find xargs git npm sed awk tar grep eval bash python3 node perl cd read printf env patch aipass " +
    "-c -e -i -s -rf -l -exec -name -o -C -- ! {} + . .. / * ** ../web peer src $a $@ ~ a=b {a,b} [a- add apply " +
    // biome-ignore lint/suspicious/noTemplateCurlyInString: shell text
    "'' '(' ')' ';' \"$a\" $(pwd) ${a%/*} ${a[@]:1} <(ls) 'open(' 'x=[' '`${' 'f\"{' > < | && || ;";
  const word = fc.constantFrom(...words.split(" "));
  const line = fc.array(fc.oneof({ arbitrary: word, weight: 30 }, { arbitrary: fc.string(), weight: 1 }), {
    maxLength: 12,
  });
  fc.assert(
    fc.property(line, (parts) => settles(t, parts.join(" "))),
    { seed: 1, numRuns: Number(process.env.GUARD_RUNS ?? 2000) },
  );
});
