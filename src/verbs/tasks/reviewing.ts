import type { Caller } from "../../client/caller";
import { members } from "../../team/team";
import * as field from "../fields";
import { byId, defineVerb } from "../verb";
import type { ReviewRequest } from "./review-git";
import { seen, stepVerb, taskBody } from "./steps";
import { checkedOutText, stepText } from "./text";

const id = field.text("<id>");

/** Loaded only when it is used, since it brings in Node's modules for running programs. */
const withGit = (): Promise<typeof import("./review-git")> => import("./review-git");

function isMember([word = ""]: string[], { team }: Caller): boolean {
  return /^@\S+$/.test(word) || members(team).includes(word);
}

export const verbs = [
  defineVerb({
    name: "task review",
    access: "agent",
    about: "dispatch a reviewer to your latest commit; again for each round",
    examples: ["task review t1 @reviewer --body-file review.md"],
    input: {
      id,
      reviewer: field.text("[@reviewer]", "", { take: (words, caller) => (isMember(words, caller) ? 1 : 0) }),
      text: taskBody("[text...]"),
      commit: field.once("--commit <commit>", "another commit than HEAD"),
    },
    run: async (caller, { id, ...request }) => (await withGit()).requestReview(caller, id, request),
    text: (result) => stepText("review", result),
    method: (id: string, request?: ReviewRequest) => ({ ...request, id }),
    tool: { fields: ["id", "reviewer", "text", "commit"], rename: { reviewer: "to" } },
  }),
  defineVerb({
    name: "task checkout",
    access: "agent",
    about: "put the commit under review in your own worktree",
    examples: ["task checkout t1"],
    input: { id },
    run: async (caller, { id }) => (await withGit()).checkOut(caller, id),
    text: checkedOutText,
    method: byId,
  }),
  defineVerb({
    ...stepVerb("approve"),
    about: "approve the commit that you tested",
    examples: ["task approve t1 3f9c2ab"],
    input: { id, commit: field.text("<commit>"), text: taskBody("[text...]") },
    page: {},
    method: (id: string, commit: string, text?: string) => ({ id, commit, text }),
    tool: { fields: ["id", "commit", "text"] },
  }),
  defineVerb({
    ...stepVerb("reject"),
    about: "send the work back, saying what must change",
    examples: ['task reject t1 "It needs a test"'],
    input: { id, text: taskBody("[reason...]"), seen },
    page: {},
    method: (id: string, text: string) => ({ id, text }),
    tool: { fields: ["id", "text"] },
  }),
];
