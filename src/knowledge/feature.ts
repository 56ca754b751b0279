import type { Feature } from "../events/feature";

export const knowledgeFeature: Feature = { tables: "", events: [], rules: [] };
