import * as v from "valibot";
import { DEFAULT_LIMIT } from "../base/limit";
import { decideLesson, listLessons, proposeLesson, showLesson } from "../verbs/knowledge/lessons";
import { remember, rememberedText } from "../verbs/knowledge/memory";
import { proposeRole } from "../verbs/knowledge/role-changes";
import { decidedText, lessonListText, lessonText, proposedText, roleProposedText } from "../verbs/knowledge/text";
import { limit, optional, type Tool, tool } from "./tool";

const words = v.optional(v.string());

export const KNOWLEDGE_TOOLS: Record<string, Tool> = {
  remember: tool("Keep a note for your later sessions.", { note: v.string() }, async (caller, { note }) =>
    rememberedText(await remember(caller, note)),
  ),
  lesson: tool(
    "Advice for teammates. propose: text, evidence, for. Others then accept, reject or retire: id, reason.",
    {
      action: v.picklist(["propose", "list", "show", "accept", "reject", "retire"]),
      ...{ text: words, evidence: words, id: words, reason: words },
      for: optional(v.string(), "A role, @agent or team"),
      docs: optional(v.string(), "Instead: the docs file where it belongs"),
      limit,
    },
    async (caller, { action, text = "", evidence = "", id = "", reason = "", limit = DEFAULT_LIMIT, ...whom }) => {
      if (action === "propose") return proposedText(await proposeLesson(caller, { text, evidence, ...whom }));
      if (action === "list") return lessonListText(await listLessons(caller, whom), limit);
      if (action === "show") return lessonText(await showLesson(caller, id));
      return decidedText(await decideLesson(caller, id, action, reason));
    },
  ),
  propose_role: tool(
    "Ask the operator to add text to your role, or to replace a passage.",
    { text: v.string(), replaces: words, reason: v.string() },
    async (caller, change) => roleProposedText(await proposeRole(caller, change)),
  ),
};
