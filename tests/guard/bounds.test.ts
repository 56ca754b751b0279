import fc from "fast-check";
import { expect, test } from "vitest";
import { AipassError } from "../../src/base/errors";
import { guardedTeam } from "./fixture";

/** A verdict, or why it deliberately gives none. */
function outcome(t, line) {
  try {
    return t.refusal(line) ? "refused" : "passes";
  } catch (error) {
    if (!(error instanceof AipassError)) throw error;
    return error.message;
  }
}

test("a line that doesn't parse throws, also inside a substitution or bash -c", () => {
  const t = guardedTeam();
  for (const line of ["echo 'a", "echo $(if)", "bash -c 'echo \"a'", "a\0b"]) expect(() => t.refusal(line)).toThrow();
});

test("lines built to be endless settle", () => {
  const t = guardedTeam();
  const nested = (open, close) => `${open.repeat(8)} touch x ${close.repeat(8)}`;
  const tooLarge = "the shell line is too large to follow. Split it up";
  const lines = [
    ["f() { f; f; }; f", "passes"],
    ["a='eval $a; eval $a'; eval $a", tooLarge],
    [nested("for i in {1..30}; do ", "; done"), "passes"],
    [`touch ${"{a,b}".repeat(40)}`, "passes"],
    [`a=xx; ${"a=$a$a; ".repeat(60)}`, tooLarge],
    [`echo xx > a; ${"cat a a > b; cat b b > a; ".repeat(40)} sh a`, tooLarge],
    [`touch ${"a".repeat(200)}; rm ${"*a".repeat(40)}b`, "passes"],
    [`mkdir -p ${"a/".repeat(2000)}; touch ${"a/".repeat(2000)}`, "passes"],
    ["ln -s a b; ln -s b a; ln -s . c; touch a/x; find -L . -delete", "refused"],
    [`ln -s . a; ln -s . b; rm ${"*/".repeat(40)}x`, "refused"],
    ["echo 'sh s; sh s' > s; sh s", tooLarge],
    ["find /usr -exec touch {} +; rm /usr/*/*/*/*", "refused"],
  ];
  expect(lines.map(([line]) => [line, outcome(t, line)])).toEqual(lines);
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
    fc.property(line, (parts) => void outcome(t, parts.join(" "))),
    { seed: 1, numRuns: Number(process.env.GUARD_RUNS ?? 2000) },
  );
});
