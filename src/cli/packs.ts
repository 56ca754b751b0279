import type { Command } from "commander";

export function packCommands(_: Command): void {}
