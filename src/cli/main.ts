import type { Command } from "commander";
import { write } from "../base/terminal";
import type { CommandLists } from "../team/commands";
import { DECLARED } from "../verbs";
import * as field from "../verbs/fields";
import { listsOf } from "../verbs/lists";
import { defineVerb, SECTIONS } from "../verbs/verb";
import { COMPLETE, completionScript, completions } from "./completion";
import { overview, type Section } from "./overview";
import { programOf, runNamed, runProgram } from "./program";

const completion = defineVerb({
  name: "completion",
  access: "anyone",
  section: "setup",
  about: "print a script that completes commands, flags and names",
  examples: [
    "completion bash >> ~/.bashrc",
    "completion zsh >> ~/.zshrc   # it must come after compinit",
    "completion fish > ~/.config/fish/completions/aipass.fish",
  ],
  input: { shell: field.text("<bash|zsh|fish>") },
  run: (_, { shell }) => ({ shell, script: completionScript(shell) }),
  text: ({ script }) => script,
});

const COMMANDS = [...DECLARED, completion].filter(({ about }) => about);

export function buildProgram(): Command {
  return programOf(COMMANDS)
    .helpCommand(true)
    .configureHelp({ formatHelp: (program) => overview(sectionsOf(program), program) });
}

export function sectionsOf(program: Command): Section[] {
  return Object.entries(SECTIONS).map(([key, title]) => [
    title,
    program.commands.filter((command) =>
      COMMANDS.some(({ name, section }) => name === command.name() && section === key),
    ),
  ]);
}

export function deriveLists(): CommandLists {
  return listsOf(COMMANDS);
}

export async function main(args: string[]): Promise<void> {
  if (COMMANDS.some(({ name }) => name === args[0])) return runNamed(COMMANDS, args);
  if (args[0] !== COMPLETE) return runProgram(buildProgram(), args);
  const found = completions(buildProgram(), args[1] ?? "");
  write(1, found);
  process.exitCode = found ? 0 : 1;
}
