import fs from "node:fs";
import path from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { type LoggedError, parseLog } from "../../src/features/watch/parse";

// The logs are real programs' output with the paths changed, but for Go's, which follows its documented format.
const log = (name: string): string => fs.readFileSync(path.join(__dirname, "logs", `${name}.log`), "utf8");
const errorsIn = (text: string): LoggedError[] => parseLog(Buffer.from(text), true).errors;
const gist = (text: string): unknown[] => errorsIn(text).map(({ message, frames }) => [message, frames]);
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
  ["python-group", "KeyError: 'items'", shop("api/group.py", "web/cart.py")],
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
  expect(errorsIn(`INFO up\n${text}INFO up\n`)).toEqual([
    { message, frames, text: text.replace("listening on 8080", "").replace(/^\n|\n$/g, "") },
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
  ["cart.c:1:2: error: expected ';'", "cart.c:1:2: error: expected ';'"],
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
  expect(parseLog(Buffer.from("INFO a\nERROR hal"), true)).toEqual({ errors: [], consumed: 7 });
  expect(parseLog(Buffer.from(`INFO a\n${STACK}\n`), false)).toEqual({ errors: [], consumed: 7 });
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
  for (const unit of [" ", "a", "a.", ":1", "\x1b[", "(", "Error", "at ", "', ", "hook error Refused", "\r"]) {
    for (const lead of ["", "ERROR ", "Error: x\n    at ", '{"level":50,"stack":"', "thread 'a' panicked at '"]) {
      for (const { text } of errorsIn(`${lead}${unit.repeat(500_000)}"}\n`)) expect(text.length).toBeLessThan(6001);
    }
  }
});

test("any pieces give the errors of one call", () => {
  const whole = [
    ...TRACES.map(([name]) => log(name)),
    ...[...ERRORS.map(([text]) => text), ...QUIET].map((s) => `${s}\n`),
  ];
  const part = fc.oneof(fc.constantFrom(...whole), fc.constantFrom(...whole.flatMap((text) => text.split(/(?<=\n)/))));
  const sizes = fc.array(fc.integer({ min: 1, max: 200 }), { minLength: 1 });
  const property = fc.property(fc.array(part, { maxLength: 20, size: "max" }), sizes, (parts, steps) => {
    const bytes = Buffer.from(parts.join(""));
    const errors: LoggedError[] = [];
    let consumed = 0;
    for (let i = 0, written = 0; written < bytes.length; i++) {
      written += steps[i % steps.length];
      const piece = parseLog(bytes.subarray(consumed, written), written >= bytes.length);
      errors.push(...piece.errors);
      consumed += piece.consumed;
    }
    expect({ errors, consumed }).toEqual(parseLog(bytes, true));
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});
