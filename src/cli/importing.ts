import type { Command } from "commander";

export function importCommands(_: Command): void {}
