// What real tools print, through a real writer. The logs are from one small project, with its path changed.
import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { makeTeam } from "../support/team";

const FILES = {
  api: "app.js broken.jest.js broken.node.js broken.test.mjs cart.jest.js cart.node.js cart.test.mjs late.test.mjs main_test.go tasks.py test_broken.py test_cart.py Program.cs src/lib.rs src/index.js bad.ts bad.go",
  lib: "bad.go bad.ts main_test.go money.go money.js money.mjs money.py Totals.cs src/lib.rs src/index.js",
};

async function shop() {
  const t = await makeTeam([]);
  const operator = t.as("operator");
  for (const [name, files] of Object.entries(FILES)) {
    for (const file of files.split(" ")) t.put(`packages/${name}/${file}`, "");
    t.put(`packages/${name}/package.json`, JSON.stringify({ name: `@shop/${name}` }));
    await operator.agent.add(name, { dir: `packages/${name}`, runtime: "none" });
  }
  await operator.config.set("limits.mailPerMinute", 0);
  await operator.config.set("errors.stormErrors", 0);
  const report = async (text) => (await operator.errors.report(text)).errors;
  return { ...t, operator, report, ids: async (text) => (await report(text)).map(({ id }) => id) };
}

const OWNERS = {
  "cargo-build": "lib lib",
  "cargo-short": "lib lib",
  "cargo-test": "api lib api operator",
  "cargo-test-backtrace": "api lib api operator",
  concurrently: "lib lib lib",
  dotnet: "lib lib operator",
  "go-build": "lib lib",
  "go-test": "lib lib lib",
  "go-test-build": "lib lib",
  "go-test-v": "lib lib",
  "jest-29": "lib api api api",
  "jest-30": "lib api api api",
  "node-20-spec": "lib lib api api",
  "node-20-tap": "lib api api",
  "node-22-tap": "lib api api",
  pnpm: "lib",
  "pytest-7-short": "api lib api lib",
  "pytest-9": "api api lib api lib",
  "pytest-native": "lib api",
  "pytest-none": "api api api api",
  "python-asyncio": "lib",
  "python-task-group": "lib api",
  tsc: "lib lib",
  "tsc-pretty": "lib lib",
  turbo: "lib lib lib",
  "vitest-1": "api lib api api api",
  "vitest-4": "api lib api api api",
};

test("each failure goes to its owner, and is the same one when it comes from a container", async () => {
  const t = await shop();
  for (const [name, owners] of Object.entries(OWNERS)) {
    const text = fs.readFileSync(path.join(__dirname, "logs", `${name}.log`), "utf8");
    const errors = await t.report(text.replaceAll("/srv/shop", t.root));
    expect.soft(errors.map(({ owner }) => owner).sort(), name).toEqual(owners.split(" ").sort());
    expect.soft(await t.ids(text.replaceAll("/srv/shop", "/app")), name).toEqual(errors.map(({ id }) => id));
  }
});

test("a frame is placed through a link, and never by an ending that several files or a library's have", async () => {
  const t = await shop();
  fs.mkdirSync(t.at("packages/api/node_modules/@shop"), { recursive: true });
  fs.symlinkSync(t.at("packages/lib"), t.at("packages/api/node_modules/@shop/lib"));
  const fileOf = async (place, ...more) =>
    (await t.operator.errors.report(`Error: x\n    at f (${place}:1:1)`, ...more)).file;
  expect([
    await fileOf(t.at("packages/api/node_modules/@shop/lib/money.js")),
    await fileOf("/app/node_modules/@shop/lib/money.js", { agent: "api" }),
    await fileOf("C:\\build\\lib\\src\\index.js"),
    await fileOf("/app/src/index.js", { agent: "api" }),
    await fileOf("/app/src/index.js"),
    await fileOf("/app/node_modules/other/money.js"),
    await fileOf("/usr/local/lib/python3.99/asyncio/tasks.py"),
  ]).toEqual(
    ["lib/money.js", "lib/money.js", "lib/src/index.js", "api/src/index.js", 0, 0, 0].map((it) =>
      it ? `packages/${it}` : null,
    ),
  );
});

const thrown = (message, name = "split", line = 1) =>
  `${message}\n    at Object.${name} (packages/lib/money.js:${line}:1)\n`;
const wrapped = (cause) => `${thrown("Error: request failed")}Caused by: ${thrown(cause)}`;
const nginx = (tail) =>
  `2026/11/03 08:15:00 [error] 29#29: *3 connect() failed, client: 10.0.0.4, server: a.test, ${tail}`;

test("different bugs stay different, and what varies splits none", async () => {
  const t = await shop();
  const kinds = async (...texts) => new Set((await Promise.all(texts.map(t.ids))).flat()).size;
  const unset = (name) => thrown(`TypeError: Cannot read properties of undefined (reading '${name}')`);
  t.put("packages/lib/src/lib.rs", "pub fn net() {\n  a.unwrap();\n  b.unwrap();\n}\nfn rate() {\n  c.unwrap();\n}\n");
  const panic = (line) => `thread 'main' panicked at packages/lib/src/lib.rs:${line}:5:\nno value\n`;
  const failed = (name) => `not ok 1 - ${name}\n`;
  const asserted = (name) => ` FAIL  cart.test.mjs > ${name}\nAssertionError: expected 1 to be 2\n`;
  const request = (statusCode) => JSON.stringify({ level: 50, res: { statusCode }, msg: "request errored" });
  for (const pair of [
    [panic(2), panic(6)],
    [asserted("GET /orders"), asserted("GET /users")],
    [asserted("answers 404"), asserted("answers 500")],
    [request(404), request(500)],
    [thrown("Error: no rate"), thrown("Error: no rate", "rate")],
    [unset("net"), unset("zip")],
    ["AttributeError: 'A' object has no attribute 'net'", "AttributeError: 'A' object has no attribute 'zip'"],
    [wrapped("RangeError: negative"), wrapped("SyntaxError: bad code")],
    ["ERROR GET /api/orders failed with HTTP 404", "ERROR GET /api/payments failed with HTTP 500"],
    ["Error: Request failed with status code 401", "Error: Request failed with status code 503"],
    ["db-1  | ERROR out of memory", "cache-1  | ERROR out of memory"],
  ])
    expect.soft(await kinds(...pair), pair[0]).toBe(2);
  for (const pair of [
    [thrown("Error: order 404 is lost", "split", 1), thrown("Error: order 500 is lost", "split", 9)],
    [panic(2), panic(3)],
    [failed("adds # time=1.2ms"), failed("adds # time=31ms")],
    ["KeyError: 'ord_81'", "KeyError: 'ord_93'"],
    [wrapped("Error: no row 1"), wrapped("Error: no row 2")],
    [nginx('request: "GET /a HTTP/1.1"'), nginx('request: "POST /b HTTP/1.1", referrer: "https://a.test/"')],
    ["api-1  | ERROR out of disk", "api-2  | ERROR out of disk"],
  ])
    expect.soft(await kinds(...pair), pair[0]).toBe(1);

  const [id] = await t.ids(
    ["/a/1", "/a/2", "/b password=hunter2secret"].map((it) => `ERROR no answer from '${it}'\n`).join(""),
  );
  expect((await t.operator.errors.show(id)).variants).toEqual([
    "ERROR no answer from '/a/1'",
    expect.stringMatching(/^ERROR no answer from '\/b password=(?!hunter)/),
  ]);
  expect((await t.aipass(["errors", "show", id])).stdout).toMatch(
    /Told: +operator, at 2[\s\S]*Grouped as this one:\n> ERROR/,
  );
});
