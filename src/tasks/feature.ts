import type { Feature } from "../events/feature";

export const tasksFeature: Feature = { tables: "", events: [], rules: [] };
