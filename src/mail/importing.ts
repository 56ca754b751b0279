import type { Feature } from "../events/feature";

export const importingFeature: Feature = { tables: "", events: [], rules: [] };
