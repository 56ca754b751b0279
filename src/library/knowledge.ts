import type { Callers } from "./callers";

export type KnowledgeVerbs = object;

export function knowledgeVerbs(_: Callers): KnowledgeVerbs {
  return {};
}
