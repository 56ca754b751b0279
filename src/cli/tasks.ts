import type { Command } from "commander";

export function taskCommands(_: Command): void {}
