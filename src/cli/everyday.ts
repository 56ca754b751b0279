// The commands that agents run all day, in a bundle of their own: start-up is most of what they cost.
import { findingCommands } from "./finding";
import { bareProgram, runProgram } from "./program";
import { readingCommands } from "./reading";
import { sendingCommands } from "./sending";

export function main(args: string[]): Promise<void> {
  const program = bareProgram();
  for (const addCommands of [sendingCommands, readingCommands, findingCommands]) addCommands(program);
  return runProgram(program, args);
}
