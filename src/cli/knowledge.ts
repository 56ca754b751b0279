import type { Command } from "commander";

export function knowledgeCommands(_: Command): void {}
