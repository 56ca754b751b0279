import fs from "node:fs";
import { isBuiltin } from "node:module";
import path from "node:path";
import { expect, test } from "vitest";
import { teamFrom } from "../src/team/team";
import { EVENTS, FEATURES } from "../src/writer/features";
import { REPO } from "./support/team";

const LAYERS = [
  ["cli", "hooks", "mcp", "web", "library", "index.ts"],
  ["writer"],
  ["client"],
  ["monitor"],
  ["wake", "watch", "relay"],
  ["runtimes"],
  ["mail", "tasks", "knowledge"],
  ["events"],
  ["guard"],
  ["audit"],
  ["team", "message"],
];
const layerOf = (file) => LAYERS.findIndex((names) => names.includes(file.split(path.sep)[0]));

test("imports point down the layers, never up", () => {
  const src = path.join(REPO, "src");
  const files = fs.readdirSync(src, { recursive: true }).filter((file) => file.endsWith(".ts"));
  const imports = files.flatMap((file) =>
    [...fs.readFileSync(path.join(src, file), "utf8").matchAll(/(?:from |import\(|require\()"(\.[^"]+)"/g)].map(
      ([, target]) => [file, path.join(path.dirname(file), target)],
    ),
  );
  expect(imports.length).toBeGreaterThan(100);
  expect(files.filter((file) => layerOf(file) < 0)).toEqual([]);
  expect(imports.filter(([from, to]) => layerOf(to) < layerOf(from))).toEqual([]);
});

test("no two events share a type", () => {
  expect(EVENTS.size).toBe(FEATURES.flatMap(({ events }) => events).length);
});

test("the everyday bundles hold no YAML parser, SQLite or pack writer", () => {
  for (const bundle of ["cli", "everyday", "guard", "index"]) {
    expect(fs.readFileSync(path.join(REPO, `dist/${bundle}.js`), "utf8")).not.toMatch(
      /gray-matter|sqlite3-wasm|node:zlib/,
    );
  }
});

test("the bundles load no package, and ship the licences of those that they hold", () => {
  const read = (name) => fs.readFileSync(path.join(REPO, "dist", name), "utf8");
  const bundles = fs.readdirSync(path.join(REPO, "dist")).filter((name) => name.endsWith(".js"));
  // In a quote, it is code that ajv can print.
  const loaded = bundles.flatMap((name) =>
    [...read(name).matchAll(/(?<!['`])require\("([^"]+)"\)/g)].map((it) => it[1]),
  );
  expect(new Set(loaded.filter((name) => !isBuiltin(name)))).toEqual(
    new Set(["../dist/isomorphic-git.js", "../dist/proper-lockfile.js"]),
  );
  expect(bundles.filter((name) => /=\s*require\s*[,;)}]/.test(read(name)))).toEqual([]);
  for (const name of ["commander", "isomorphic-git", "@nats-io/nats-core", "preact", "diff3"])
    expect(read("LICENSES.txt")).toMatch(new RegExp(`=\\n${name} \\d(?:(?!={80})[^])*(Permission is|Apache License)`));
});

test("this repository's own team is valid, and its directories exist", () => {
  const team = teamFrom(REPO, JSON.parse(fs.readFileSync(path.join(REPO, ".aipass/team.json"), "utf8")));
  expect(team.agents.size).toBeGreaterThan(1);
  expect([...team.agents.values()].filter(({ dir }) => !fs.existsSync(dir))).toEqual([]);
});
