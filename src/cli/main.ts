import type { Command } from "commander";
import { verb } from "./command";
import { errorsCommands } from "./errors";
import { findingCommands } from "./finding";
import { guardingCommands } from "./guarding";
import { importCommands } from "./importing";
import { integrityCommands } from "./integrity";
import { knowledgeCommands } from "./knowledge";
import { lookingCommands } from "./looking";
import { machineCommands } from "./machines";
import { monitorCommands } from "./monitor";
import { operatorCommands } from "./operator";
import { packCommands } from "./packs";
import { bareProgram, runProgram } from "./program";
import { readingCommands } from "./reading";
import { reportingCommands } from "./reporting";
import { restoreCommand } from "./restore";
import { sendingCommands } from "./sending";
import { taskCommands } from "./tasks";
import { runsCommand, wakingCommands } from "./waking";

export function buildProgram(): Command {
  const program = bareProgram();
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
  program.commandsGroup("Work:");
  taskCommands(program);
  knowledgeCommands(program);
  operatorCommands(program);
  monitorCommands(program);
  packCommands(program);
  importCommands(program);
  wakingCommands(program);
  integrityCommands(program);
  restoreCommand(program);
  machineCommands(program);
  guardingCommands(program);
  return program;
}

export function main(args: string[]): Promise<void> {
  return runProgram(buildProgram(), args);
}
