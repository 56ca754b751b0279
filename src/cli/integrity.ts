import type { Command } from "commander";

export function integrityCommands(_program: Command): void {}
