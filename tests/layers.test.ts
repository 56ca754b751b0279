import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { teamFrom } from "../src/team/team";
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

test("the everyday bundles hold no YAML parser, SQLite or pack writer", () => {
  for (const bundle of ["cli", "everyday", "guard", "index"]) {
    expect(fs.readFileSync(path.join(REPO, `dist/${bundle}.js`), "utf8")).not.toMatch(
      /gray-matter|sqlite3-wasm|node:zlib/,
    );
  }
});

test("this repository's own team is valid, and its directories exist", () => {
  const team = teamFrom(REPO, JSON.parse(fs.readFileSync(path.join(REPO, ".aipass/team.json"), "utf8")));
  expect(team.agents.size).toBeGreaterThan(1);
  expect([...team.agents.values()].filter(({ dir }) => !fs.existsSync(dir))).toEqual([]);
});
