import type { Command } from "commander";

export function monitorCommands(_: Command): void {}
