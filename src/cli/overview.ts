// `aipass --help`: every command, grouped by who uses it.
import type { Command } from "commander";

export type Section = [title: string, commands: Command[]];

function termOf(command: Command): string {
  const args =
    command.commands.length && !command.options.length ? "..." : command.usage().replace("[options]", "").trim();
  return `${command.name()} ${args.replace(/[<>]|(?<=\w)\.\.\./g, "").toUpperCase()}`.trim();
}

export function overview(sections: Section[], program: Command): string {
  const width = Math.max(...program.commands.map((command) => termOf(command).length));
  const groups = sections.map(([title, commands]) =>
    [`${title}:`, ...commands.map((it) => `  ${termOf(it).padEnd(width)}  ${it.description()}`)].join("\n"),
  );
  return [
    `Usage: aipass COMMAND [--json] [--help], or aipass --version\n${program.description()}`,
    ...groups,
    "Exit 0: done, or safely queued. 1: refused or failed. 2: wrong usage. 3: a wait ran out.\n",
  ].join("\n\n");
}
