// Writes docs/commands.md and docs/settings.md from the build: npm run build && node scripts/reference.mjs
import fs from "node:fs";
import { createRequire } from "node:module";
import { fileURLToPath } from "node:url";
import { settingsPage } from "./settings.mjs";

const INTRO = `# Commands

<!-- Made from the verbs by scripts/reference.mjs. Change src/verbs, not this page. -->

Every command takes \`--json\`, and \`--help\`, which prints what stands here. A command that makes something gives its
\`id\` in the JSON, and one that fails gives \`{"error": {"code", "message"}}\`. \`@name\` is an agent or \`operator\`, and a
single name needs no \`@\`. A length of time is seconds, or a number with \`s\`, \`m\`, \`h\`, \`d\` or \`w\`.

| Exit | Meaning |
|---|---|
| 0 | Done, or safely queued with a warning |
| 1 | Refused or failed |
| 2 | Wrong usage, or the guard's refusal |
| 3 | A wait ran out |`;

const cell = (text) => text.replaceAll("|", "\\|");

export function examplesOf(command) {
  let help = "";
  const writeOut = (text) => {
    help += text;
  };
  command.configureOutput({ writeOut }).outputHelp();
  return (help.split("\nExample:\n")[1] ?? "").match(/aipass .*/g) ?? [];
}

function section(command, path) {
  const name = `${path} ${command.name()}`;
  const inner = command.commands.flatMap((it) => section(it, name));
  if (!command.options.length) return inner;
  const flags = command.options
    .filter(({ long }) => long !== "--json")
    .map(
      (it) =>
        `| \`${cell(it.flags)}\` | ${cell(command.createHelp().optionDescription(it))}${it.mandatory ? " (required)" : ""} |`,
    );
  const args = command
    .usage()
    .replace(/\[(options|command)\]/g, "")
    .trim();
  return [
    `### ${name.replace("aipass ", "")}`,
    `\`${`${name} ${args}`.trim()}\`: ${command.description()}.`,
    ...(flags.length ? [["| Flag | Meaning |", "|---|---|", ...flags].join("\n")] : []),
    ["```sh", ...examplesOf(command), "```"].join("\n"),
    ...inner,
  ];
}

export const cli = () => createRequire(import.meta.url)("../dist/cli.js");

export function reference() {
  const { buildProgram, deriveLists, sectionsOf } = cli();
  const groups = sectionsOf(buildProgram()).flatMap(([title, commands]) => [
    `## ${title}`,
    ...commands.flatMap((command) => section(command, "aipass")),
  ]);
  const kept = deriveLists().operator.map((command) => `\`${command}\``);
  const operator = ["## The operator's commands", `The guard refuses these to agents: ${kept.join(", ")}.`];
  return `${[INTRO, ...groups, ...operator].join("\n\n")}\n`;
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  fs.writeFileSync(new URL("../docs/commands.md", import.meta.url), reference());
  fs.writeFileSync(new URL("../docs/settings.md", import.meta.url), settingsPage());
}
