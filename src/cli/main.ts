import { Command, CommanderError } from "commander";
import { AipassError, type ErrorCode, messageOf } from "../team/errors";
import { printable, safeJson } from "../team/text";
import { shield, verb } from "./command";
import { errorsCommands } from "./errors";
import { findingCommands } from "./finding";
import { guardingCommands } from "./guarding";
import { integrityCommands } from "./integrity";
import { lookingCommands } from "./looking";
import { operatorCommands } from "./operator";
import { warn, write } from "./output";
import { readingCommands } from "./reading";
import { reportingCommands } from "./reporting";
import { restoreCommand } from "./restore";
import { sendingCommands } from "./sending";
import { runsCommand, wakingCommands } from "./waking";

/** Set by the build. */
declare const VERSION: string;

const EXIT: Record<ErrorCode, number> = { refused: 1, failed: 1, usage: 2, timeout: 3 };

export function buildProgram(): Command {
  const program = new Command("aipass")
    .description("Mail for teams of coding agents. You are the agent whose directory you are in, or else the operator.")
    .version(VERSION)
    .enablePositionalOptions()
    .helpCommand(false)
    .exitOverride()
    .showHelpAfterError("Add --help for the usage and an example.")
    .configureOutput({
      writeOut: (text) => write(1, text),
      writeErr: (text) => write(2, printable(text.replaceAll("\0", ""))),
    })
    .addHelpText("after", '\nExample:\n  aipass email @web "Path fails on dotted names" "parse(\'a.b.ts\') gives a"');
  program.commandsGroup("Mail:");
  sendingCommands(program);
  readingCommands(program);
  reportingCommands(program);
  errorsCommands(program);
  lookingCommands(program);
  findingCommands(program);
  runsCommand(program);
  // The bin runs it without loading any of this.
  verb(program, "mcp", "serve your mail commands to an MCP client, over standard input and output", "mcp").option(
    "--json",
    "no effect: the protocol is JSON",
  );
  operatorCommands(program);
  wakingCommands(program);
  integrityCommands(program);
  restoreCommand(program);
  guardingCommands(program);
  return program;
}

export async function main(args: string[]): Promise<void> {
  try {
    await buildProgram().parseAsync(args.map(shield), { from: "user" });
  } catch (error) {
    const parsing = error instanceof CommanderError;
    if (parsing && error.exitCode === 0) return;
    const code = parsing ? "usage" : error instanceof AipassError ? error.code : "failed";
    if (!parsing) warn(messageOf(error));
    if (args.includes("--json")) write(1, `${safeJson({ error: { code, message: messageOf(error) } })}\n`);
    process.exitCode = EXIT[code];
  }
}
