import fs from "node:fs";
import path from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { type LoggedError, parseLog } from "../../src/features/watch/parse";

// The logs are real programs' output with the paths changed, but for go-panic, which follows its documented format.
const log = (name: string): string => fs.readFileSync(path.join(__dirname, "logs", `${name}.log`), "utf8");
const errorsIn = (text: string): LoggedError[] => parseLog(Buffer.from(text), true).errors;
const gist = (text: string): unknown[] =>
  errorsIn(text).map(({ message, frames }) => [message, frames.map(({ file }) => file)]);
const shop = (...files: string[]): string[] => files.map((file) => `/srv/shop/${file}`);
const UNDEFINED = "TypeError: Cannot read properties of undefined";
const BOUNDS = "index out of bounds: the len is 0 but the index is 3";

const TRACES: [name: string, message: string, frames: string[]][] = [
  ["node-crash", `${UNDEFINED} (reading 'cents')`, shop("web/cart.js", "api/crash.js")],
  ["node-cause", "Error: checkout failed", shop("web/cart.js", "api/cause.mjs")],
  ["node-logged", `ERROR request failed: ${UNDEFINED} (reading 'map')`, shop("web/cart.js", "api/logged.js")],
  ["node-missing", "Error: Cannot find module './missing'", shop("api/missing-module.js")],
  ["node-assert", "AssertionError [ERR_ASSERTION]: Expected values to be strictly deep-equal:", shop("api/assert.js")],
  ["node-string", "out of stock", shop("api/string.js")],
  ["python-chain", "RuntimeError: checkout failed", shop("web/cart.py", "api/chain.py")],
  ["python-logged", "ERROR root: request failed: KeyError: 'items'", shop("web/cart.py", "api/logged.py")],
  ["python-group", "KeyError: 'items'", shop("web/cart.py", "api/group.py")],
  ["python-syntax", "SyntaxError: invalid syntax", shop("api/syntax.py")],
  [
    "java-cause",
    'Exception in thread "main" java.lang.IllegalStateException: checkout failed',
    ["java/lang/NumberFormatException.java", "java/lang/Integer.java", "com/acme/web/Cart.java", "com/acme/Shop.java"],
  ],
  [
    "go-panic",
    "panic: runtime error: invalid memory address or nil pointer dereference",
    shop("web/cart.go", "api/main.go", "api/worker.go"),
  ],
  ["rust-panic", BOUNDS, ["web/cart.rs"]],
  ["rust-backtrace", BOUNDS, ["web/cart.rs", "./web/cart.rs", "./main.rs"]],
];

test.each(TRACES)("%s is one error, however it is dressed or repeated", (name, message, frames) => {
  const text = log(name);
  expect(errorsIn(`INFO up\n${text}INFO up\n`)).toMatchObject([
    { message, text: text.replace("listening on 8080", "").replace(/^\n|\n$/g, "") },
  ]);
  const prefixes = ["2025-03-01T10:00:00.123Z ", "Mar  1 10:00:00 host shop[12]: ", "web-1  | "];
  const stamped = prefixes.map((prefix) => text.replace(/.*\n/g, `${prefix}$&`));
  for (const form of [text, `\ufeff${text.replaceAll("\n", "\r\n")}`, ...stamped]) {
    expect(gist(form.repeat(3))).toEqual(Array(3).fill([message, frames]));
  }
});

test("different traces back to back stay apart", () => {
  for (const a of TRACES) {
    for (const b of TRACES) expect(gist(log(a[0]) + log(b[0]))).toEqual([a.slice(1), b.slice(1)]);
  }
});

const STACK = "TypeError: no cart\n    at total (/srv/shop/web/cart.js:1:2)";
const CART = shop("web/cart.js");
const json = JSON.stringify;
const ERRORS: [logged: string, message: string, frames?: string[]][] = [
  ["2025-03-01 10:00:00,123 CRITICAL disk full", "CRITICAL disk full"],
  ["\x1b[2m10:00:00\x1b[0m \x1b[31mERROR\x1b[0m café closed", "ERROR café closed"],
  ["2025/03/01 10:00:00 [error] 7#7: no upstream", "[error] 7#7: no upstream"],
  ['time="2025-03-01T10:00:00Z" level=error msg="no info"', 'level=error msg="no info"'],
  ["E0301 10:00:00.123456    12 cart.go:7] no cart", "cart.go:7] no cart"],
  ["cart.c:1:2: error: expected ';'", "error: expected ';'", ["cart.c"]],
  [`checkout failed: ${STACK}`, "checkout failed: TypeError: no cart", CART],
  [`error: failed ${json({ stack: STACK })}`, "error: failed: TypeError: no cart", CART],
  [`level=error msg=failed stack=${json(STACK)}`, "level=error msg=failed: TypeError: no cart", CART],
  [json({ level: "error", msg: "failed", meta: { reason: { stack: STACK } } }), "failed: TypeError: no cart", CART],
  ["npm error code ERESOLVE\nnpm error ERESOLVE unable to resolve\nnpm error", "npm error ERESOLVE unable to resolve"],
  [`10:00:00 [main] ERROR failed\n${STACK}`, "ERROR failed: TypeError: no cart", CART],
  ["ERROR:root:no cart", "ERROR:root:no cart"],
  ["ERROR Connection Refused: db", "ERROR Connection Refused: db"],
  ["TypeError: DEBUG is not a function", "TypeError: DEBUG is not a function"],
  [STACK.replace("TypeError", "NotFound"), "NotFound: no cart", CART],
  [STACK.replace(/^/gm, "10:00:00 ERROR "), "ERROR TypeError: no cart", CART],
  ["ERROR failed\n\ncom.acme.Boom: x\n\tat a.B.c(B.java:1) ~[a.jar:1]", "ERROR failed: com.acme.Boom: x", ["a/B.java"]],
  ["thread 'main' panicked at 'no cart', src/main.rs:2:5", "no cart", ["src/main.rs"]],
  [json({ level: 50, msg: "failed", err: { message: "no cart", stack: STACK } }), "failed: TypeError: no cart", CART],
  [json({ level: "error", message: "no cart", stack: STACK }), "TypeError: no cart", CART],
  [
    json({ level: "fatal", msg: "failed", error: "EOF", stacktrace: "main.f\n\t/a/b.go:1" }),
    "failed: EOF",
    ["/a/b.go"],
  ],
  [
    json({ level: "error", event: "failed", exception: log("python-chain") }),
    "failed: RuntimeError: checkout failed",
    shop("web/cart.py", "api/chain.py"),
  ],
];

test.each(ERRORS)("an error: %j", (logged, message, frames = []) => {
  expect(gist(`${logged}\n2025-03-01 10:00:00   INFO up\n`)).toEqual([[message, frames]]);
});

const QUIET = [
  "2025-03-01 10:00:00 INFO retrying after ERROR: timeout",
  "[warn] TypeError: ignored",
  "level=debug msg=ERROR",
  "W0301 10:00:00.123456    12 cart.go:7] error: slow",
  "Compiled with 0 errors",
  "last error: none",
  " ✓ a.test.js > maps ERROR to 500 1ms",
  "test_a.py::test_b[ERROR] PASSED [ 50%]",
  "make: *** [Makefile:2: test] Error 1",
  "##[error]Process completed with exit code 1.",
  "warn: Shop.Api[0]\n      Error: tried again\n         at A.B() in /srv/shop/a.cs:line 1",
  "  console.log\n    ERROR on purpose",
  "saw a TypeError: carried on",
  '10.0.0.1 - - "GET /ERROR?level=1 HTTP/1.1" 200',
  json({ level: 30, msg: "ERROR", err: { stack: STACK } }),
  json({ level: 200, level_name: "INFO", message: "error: x" }),
];
const OURS = [
  "Refused: web/ERROR is outside your directory.",
  "10:00:00 ERROR Refused: web/cart.js belongs to @web.",
  "[error] Refused, because the aipass guard can't judge this call: Error: EIO.",
  "PreToolUse:Write hook error: [aipass hook guard]: Refused: web/cart.js belongs to @web.",
  json({ level: "error", msg: "Refused: web/cart.js belongs to @web." }),
  ...TRACES.map(([name]) => log(name).replace(/^/gm, "> ")),
];

test("a line that only mentions an error is none", () => {
  expect(gist(`${QUIET.join("\n")}\n`)).toEqual([]);
});

test("a refusal is not an error, and the watcher never feeds on itself", () => {
  expect(gist(`${OURS.join("\n")}\n`)).toEqual([]);
});

test("waits for a half-written line, and for an error that could go on", () => {
  expect(parseLog(Buffer.from("INFO a\nERROR hal"), true)).toMatchObject({ errors: [], consumed: 7 });
  expect(parseLog(Buffer.from(`INFO a\n${STACK}\n`), false)).toMatchObject({ errors: [], consumed: 7 });
  expect(parseLog(Buffer.from("ERROR \xff\nINFO a\n", "latin1"), false)).toMatchObject({ errors: [{}], consumed: 15 });
});

test("an endless trace is cut short, keeping both ends", () => {
  const { errors, consumed } = parseLog(Buffer.from(`Error: deep\n${"    at f (/a.js:1:1)\n".repeat(50_000)}`), false);
  expect(errors).toMatchObject([{ text: expect.stringMatching(/^Error: deep\n.*left out.*1:1\)$/s) }]);
  expect(errors[0].text.split("\n")).toHaveLength(60);
  expect(consumed).toBeGreaterThan(1e6);
});

// Long enough for a pattern that backtracks to run into the timeout.
test("a long line is cut short, whatever it repeats", () => {
  const units = [" ", "a", "a.", "a/", ":1", "\x1b[", "(", " (", "_ ", "\t", "Error", "at ", "', ", '\\nstack="', "\r"];
  const leads = [
    "",
    "ERROR ",
    "Error: x\n    at ",
    '{"level":50,"stack":"',
    "thread 'a' panicked at '",
    "__ ",
    " FAIL  ",
  ];
  for (const unit of [...units, "hook error Refused"]) {
    for (const lead of leads) {
      for (const { text } of errorsIn(`${lead}${unit.repeat(200_000)}"}\n`)) expect(text.length).toBeLessThan(6001);
    }
  }
});

const LOGS = fs.readdirSync(path.join(__dirname, "logs")).map((name) => log(name.slice(0, -4)));
const UNPREFIXED = LOGS.filter((text) => !/^(?:\[api\]|@shop|packages\/api start)/m.test(text));
const CARRIERS = {
  "Docker Compose": (line) => `api-1  | ${line}`,
  "Compose with times": (line) => `shop_api  | 2025-03-01T10:00:00.123456789Z ${line}`,
  kubectl: (line) => `[pod/api-7d9f-x2k/app] ${line}`,
  "a node's log": (line) => `2025-03-01T10:00:00.123Z stderr F ${line}`,
  "Docker's JSON": (line) => json({ log: `${line}\n`, stream: "stderr", time: "2025-03-01T10:00:00Z" }),
  GitHub: (line) => `test (20)\tRun npm test\t2025-03-01T10:00:00.1234567Z ${line}`,
  Turborepo: (line) => `\x1b[35m@shop/api:test:unit: \x1b[0m${line}`,
  concurrently: (line) => `[0] ${line}`,
  "concurrently, named and padded": (line) => `[api tests  ] ${line}`,
  pnpm: (line) => `packages/api test: ${line}`,
};
const carried = (text, carry) =>
  text
    .replace(/\n$/, "")
    .split("\n")
    // pnpm leaves out empty lines.
    .filter((line) => line || carry !== CARRIERS.pnpm)
    .map((line) => `${carry(line)}\n`);

test.each(Object.entries(CARRIERS))("every log gives the same errors through %s", (_, carry) => {
  for (const text of UNPREFIXED) expect(gist(carried(text, carry).join(""))).toEqual(gist(text));
});

const mixed = (a, b) => {
  const [ours, theirs] = [carried(a, (line) => `[a] ${line}`), carried(b, (line) => `[b] ${line}`)];
  return Array.from(
    { length: Math.max(ours.length, theirs.length) },
    (_, i) => (ours[i] ?? "") + (theirs[i] ?? ""),
  ).join("");
};

test("two programs whose lines alternate each keep their own errors", () => {
  for (const [i, a] of UNPREFIXED.entries()) {
    const b = UNPREFIXED.at(i - 7);
    expect(gist(mixed(a, b)).sort()).toEqual([...gist(a), ...gist(b)].sort());
  }
});

test("an error that asyncio logs is one, with its traceback", () => {
  const logged = log("python-asyncio").replace(/^(?=Task exc|Exception in)/gm, "ERROR:asyncio:");
  expect(gist(logged).map(([, frames]) => frames[0])).toEqual(shop("packages/lib/money.py", "packages/lib/money.py"));
});

test("any pieces give the errors of one call", () => {
  const whole = [
    ...LOGS,
    ...TRACES.map(([name], i) => mixed(log(name), UNPREFIXED[i])),
    ...[...ERRORS.map(([text]) => text), ...QUIET].map((s) => `${s}\n`),
  ];
  const part = fc.oneof(fc.constantFrom(...whole), fc.constantFrom(...whole.flatMap((text) => text.split(/(?<=\n)/))));
  const sizes = fc.array(fc.integer({ min: 50, max: 900 }), { minLength: 1 });
  const property = fc.property(fc.array(part, { maxLength: 10, size: "max" }), sizes, (parts, steps) => {
    const bytes = Buffer.from(parts.join(""));
    const all = { errors: [], consumed: 0, folders: [] };
    for (let i = 0, written = 0; written < bytes.length; i++) {
      written += steps[i % steps.length];
      const piece = parseLog(bytes.subarray(all.consumed, written), written >= bytes.length, all.folders);
      all.errors.push(...piece.errors);
      all.consumed += piece.consumed;
      all.folders = piece.folders;
    }
    expect(all).toEqual(parseLog(bytes, true));
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test.each([
  "  ● cart › wraps\n\n    checkout failed\n\n      at a (api.js:6:4)\n\n    Cause:\n        RangeError: no rate\n\n          at b (lib.js:2:3)\n",
  "AggregateError: all failed\n    at a (api.js:6:4) {\n  [errors]: [\n    RangeError: no rate\n        at b (lib.js:2:3)\n  ]\n}\n",
])("a cause under a heading is the root: %j", (text) => {
  expect(errorsIn(text)).toMatchObject([{ cause: "RangeError: no rate", frames: [{ file: "lib.js" }, {}] }]);
});

test("pytest's summary repeats no failure after the output of passing tests", () => {
  const passes = "=== PASSES ===\n___ test_ok ___\n--- Captured log call ---\nERROR    root:a.py:6 on purpose\n";
  const text = log("pytest-9").replace(/^(?=.*= short test summary)/m, passes);
  expect(text).toContain(passes);
  expect(gist(text)).toEqual(gist(log("pytest-9")));
});

test("lines that only resemble npm's heading are read quickly", () => {
  expect(errorsIn(`> ${"@".repeat(1990)}\n`.repeat(20_000))).toEqual([]);
});

// A mute from format 1 is found by the message.
test("a record's status is no part of its message", () => {
  expect(errorsIn(`${json({ level: 50, res: { statusCode: 404 }, msg: "request errored" })}\n`)).toMatchObject([
    { message: "request errored", status: "404" },
  ]);
});
