import type { Feature } from "../events/feature";
import { DECISIONS, lessons, proposeEvent, seedEvent } from "./lesson-events";
import { decideRule, listRule, proposeRule, seedRule, showRule } from "./lesson-rules";

export const knowledgeFeature: Feature = {
  tables: [lessons.table].join("\n"),
  events: [proposeEvent, seedEvent, ...Object.values(DECISIONS)],
  rules: [proposeRule, seedRule, decideRule, showRule, listRule],
};
