import type { Tool } from "./tool";

export const KNOWLEDGE_TOOLS: Record<string, Tool> = {};
