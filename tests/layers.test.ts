import fs from "node:fs";
import { isBuiltin } from "node:module";
import path from "node:path";
import { expect, test } from "vitest";
import { cli } from "../scripts/reference.mjs";
import { teamFrom } from "../src/team/team";
import { byType, RULES } from "../src/writer/features";
import { REPO } from "./support/team";

const LAYERS = [
  ["cli", "hooks", "mcp", "web", "index.ts"],
  ["verbs"],
  ["client"],
  ["writer"],
  ["features"],
  ["runtimes"],
  ["guard", "sandbox"],
  ["events"],
  ["audit"],
  ["message", "team"],
  ["base"],
];

const src = path.join(REPO, "src");
const folderOf = (file) => file.split(path.sep)[0];
const layerOf = (file) => LAYERS.findIndex((names) => names.includes(folderOf(file)));
const files = fs.readdirSync(src, { recursive: true }).filter((file) => /\.tsx?$/.test(file));
const imports = files.flatMap((from) =>
  [
    ...fs.readFileSync(path.join(src, from), "utf8").matchAll(/^(?:import|export)( type)?[^;]*? from "(\.[^"]*)";/gm),
  ].map(([, type, target]) => {
    const stem = path.join(path.dirname(from), target);
    return { from, to: [".ts", ".tsx", "/index.ts"].map((end) => stem + end).find((it) => files.includes(it)), type };
  }),
);

test("imports point down the layers, and no front end imports another", () => {
  expect(imports.length).toBeGreaterThan(100);
  expect(files.filter((file) => layerOf(file) < 0)).toEqual([]);
  const isWrong = ({ from, to }) =>
    layerOf(to) < layerOf(from) || (layerOf(to) === 0 && folderOf(to) !== folderOf(from));
  expect(imports.filter(isWrong)).toEqual([]);
});

test("no files import each other in a circle", () => {
  let left = imports.filter(({ type }) => !type);
  for (let before = 0; before !== left.length; ) {
    const [sources, targets] = [new Set(left.map(({ from }) => from)), new Set(left.map(({ to }) => to))];
    before = left.length;
    left = left.filter(({ from, to }) => sources.has(to) && targets.has(from));
  }
  expect(left).toEqual([]);
});

test("every rule that is defined is registered", () => {
  const sources = files.map((file) => fs.readFileSync(path.join(src, file), "utf8")).join("");
  const defined = sources.match(/(?<=defineRule\(\{\s+type: ")[\w-]+/g);
  expect(defined.sort()).toEqual([...RULES.keys()].sort());
});

test("two rules or events of one name are an error", () => {
  expect(() => byType([{ type: "send" }, { type: "read" }, { type: "send" }])).toThrow('"send" is registered twice');
});

/** In KiB. Loading a bundle is most of what a command or a hook costs. */
const MOST = { "cli-mail": 160, "cli-tasks": 140, "cli-knowledge": 150, hook: 80, "session-start": 140, guard: 270 };

test.each(Object.entries(MOST))("the bundle %s is small, and holds no YAML parser, SQLite or packs", (name, most) => {
  const text = fs.readFileSync(path.join(REPO, `dist/${name}.js`), "utf8");
  expect(text.length / 1024).toBeLessThan(most);
  expect(text).not.toMatch(/YAMLException|sqlite3-wasm|node:zlib/);
});

test("every everyday command has one of those bundles", () => {
  const { bundles } = JSON.parse(fs.readFileSync(path.join(REPO, "dist/commands.json"), "utf8"));
  const [[, everyday]] = cli().sectionsOf(cli().buildProgram());
  expect(everyday.length).toBeGreaterThan(10);
  expect(everyday.filter((command) => !MOST[bundles[command.name()]])).toEqual([]);
});

test("the bundles load no package, and ship the licences of those that they hold", () => {
  const read = (name) => fs.readFileSync(path.join(REPO, "dist", name), "utf8");
  const bundles = fs.readdirSync(path.join(REPO, "dist")).filter((name) => name.endsWith(".js"));
  // In a quote, it is code that ajv can print.
  const loaded = bundles.flatMap((name) =>
    [...read(name).matchAll(/(?<!['`])require\("([^"]+)"\)/g)].map((it) => it[1]),
  );
  expect(new Set(loaded.filter((name) => !isBuiltin(name)))).toEqual(
    new Set(
      ["isomorphic-git", "proper-lockfile", "gray-matter", "picomatch", "brace-expansion", "cross-spawn"].map(
        (it) => `../dist/${it}.js`,
      ),
    ),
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
