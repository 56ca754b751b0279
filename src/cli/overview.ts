// `aipass --help`: every command, grouped by who uses it.
import type { Command } from "commander";
import { isOperatorCommand } from "../guard/verbs";

/** The first group must fit one screen, with the lines above it. */
const GROUPS: Record<string, string> = {
  "For agents, every day":
    "email dispatch ask bug inbox view reply close wait thread sent search next task remember contacts whoami",
  "For agents, now and then": "brief pushback bugs owner errors lock forget lesson role",
  "For anyone, to see what is happening": "status log runs verify",
  "For the operator, to set up": "init agent config doctor pack import machine completion uninstall",
  "For the operator, to watch and steer": "monitor digest sound run allow held approve reject pause resume stop",
  "For the operator, to keep the mail safe": "writer repair keys restore",
  "For runtimes to call": "guard mcp",
};

export function groupsOf(program: Command): [title: string, commands: Command[]][] {
  return Object.entries(GROUPS).map(([title, names]) => [
    title,
    names.split(" ").flatMap((name) => program.commands.filter((command) => command.name() === name)),
  ]);
}

function termOf(command: Command): string {
  const args =
    command.commands.length && !command.options.length ? "..." : command.usage().replace("[options]", "").trim();
  return `${command.name()} ${args.replace(/[<>]|(?<=\w)\.\.\./g, "").toUpperCase()}`.trim();
}

function overview(program: Command): string {
  const width = Math.max(...program.commands.map((command) => termOf(command).length));
  const groups = groupsOf(program).map(([title, commands]) =>
    [`${title}:`, ...commands.map((it) => `  ${termOf(it).padEnd(width)}  ${it.description()}`)].join("\n"),
  );
  return [
    `Usage: aipass COMMAND [--json] [--help], or aipass --version\n${program.description()}`,
    ...groups,
    "Exit 0: done, or safely queued. 1: refused or failed. 2: wrong usage. 3: a wait ran out.\n",
  ].join("\n\n");
}

export function addOverview(program: Command): void {
  for (const parent of program.commands) {
    const operators = parent.commands.filter((it) => isOperatorCommand([parent.name(), it.name()]));
    for (const command of operators) command.description(`${command.description()} (operator)`);
  }
  program.helpCommand(true).configureHelp({ formatHelp: overview });
}
