import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { cli, examplesOf, reference } from "../../scripts/reference.mjs";
import { settingsPage } from "../../scripts/settings.mjs";
import { REPO } from "../support/team";

const read = (file) => fs.readFileSync(path.join(REPO, file), "utf8");
const filesIn = (dir, ending) =>
  fs
    .readdirSync(path.join(REPO, dir), { recursive: true })
    .filter((file) => ending.test(file))
    .map((file) => path.join(dir, file));

test.each([
  ["docs/commands.md", reference],
  ["docs/settings.md", settingsPage],
])("%s is up to date", (page, make) => {
  expect(read(page), "To make it anew: npm run build && node scripts/reference.mjs").toBe(make());
});

/** What follows `aipass` in a page's code blocks and code spans. */
function linesInPage(text) {
  const parts = text.replaceAll("\\\n", " ").split(/^ *```.*$/m);
  const spans = parts.flatMap((part, i) => (i % 2 ? part.split("\n") : part.split("`").filter((_, j) => j % 2)));
  return spans.flatMap((span) => span.split(/(?:^\s*|[$&|;(] ?|npx )aipass (?=\S)/).slice(1));
}

/** The same in messages, where a command follows a colon or stands in backticks. */
function linesInSource(text) {
  return text.replace(/\$\{[^}]*\}/g, "X").match(/(?<=(?:: |\\`|"[^"`\n]*`)aipass )[^`\\"\n,.]*/g) ?? [];
}

function faultsOf(program, line) {
  const bare = line.replace(/"[^"]*"|'[^']*'/g, "TEXT").split(/ (?:[|#<>]|&&|--) |;/)[0];
  const words = bare.replaceAll("\\|", "|").split(/\s+/);
  let commands = [program];
  // `a|b` names each; a word in capitals stands for any.
  while (commands[0].commands.length && /^[a-z]/.test(words[0] ?? "")) {
    const names = words.shift().split("|");
    commands = names.map((name) => commands[0].commands.find((it) => it.name() === name));
    if (commands.includes(undefined)) return [names.join("|")];
  }
  const known = ["--help", "--json", ...commands.flatMap(({ options }) => options.map(({ long }) => long))];
  return (words.join(" ").match(/(?<![\w-])--[a-z][\w-]*/g) ?? []).filter((flag) => !known.includes(flag));
}

test("every command line in the docs, templates, examples and messages names real commands and flags", () => {
  const program = cli().buildProgram();
  const faults = (line) => faultsOf(program, line);
  expect(["task clam t1", "inbox [--al]", "keys list|spin", 'email @a "--x"'].map(faults)).toEqual([
    ["clam"],
    ["--al"],
    ["list|spin"],
    [],
  ]);
  const pages = ["README.md", "CHANGELOG.md", ...filesIn("docs", /\.md$/), ...filesIn("templates", /\.md$/)];
  const lines = [
    ...examplesOf(program).map((line) => ({ file: "--help", line: line.slice("aipass ".length) })),
    ...pages.flatMap((file) => linesInPage(read(file)).map((line) => ({ file, line }))),
    ...filesIn("src", /\.tsx?$/).flatMap((file) => linesInSource(read(file)).map((line) => ({ file, line }))),
  ];
  expect(lines.length).toBeGreaterThan(400);
  expect(lines.flatMap(({ file, line }) => faults(line).map((it) => `${file}: ${it} in aipass ${line}`))).toEqual([]);
});
