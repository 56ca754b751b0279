import type { Tool } from "./tool";

export const TASK_TOOLS: Record<string, Tool> = {};
