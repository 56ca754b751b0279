import type { Command } from "commander";
import { write } from "../base/terminal";
import { verb } from "./command";
import { COMPLETE, completionCommand, completions } from "./completion";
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
import { addOverview } from "./overview";
import { packCommands } from "./packs";
import { bareProgram, runProgram } from "./program";
import { readingCommands } from "./reading";
import { reportingCommands } from "./reporting";
import { restoreCommand } from "./restore";
import { sendingCommands } from "./sending";
import { taskCommands } from "./tasks";
import { runsCommand, wakingCommands } from "./waking";

// For bin/reference.mjs.
export { groupsOf } from "./overview";

export function buildProgram(): Command {
  const program = bareProgram();
  sendingCommands(program);
  readingCommands(program);
  reportingCommands(program);
  errorsCommands(program);
  lookingCommands(program);
  findingCommands(program);
  runsCommand(program);
  // The bin runs it without loading any of this.
  verb(program, "mcp", "serve an agent's commands to an MCP client, over stdio", "mcp").option(
    "--json",
    "no effect: the protocol is JSON",
  );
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
  completionCommand(program);
  addOverview(program);
  return program;
}

export async function main(args: string[]): Promise<void> {
  if (args[0] !== COMPLETE) return runProgram(buildProgram(), args);
  const found = completions(buildProgram(), args[1] ?? "");
  write(1, found);
  process.exitCode = found ? 0 : 1;
}
