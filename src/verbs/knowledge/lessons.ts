import { misuse, refuse } from "../../base/errors";
import { oneLine, quoted } from "../../base/text";
import type { Caller } from "../../client/caller";
import { ask, tell } from "../../client/link";
import { checkedLesson } from "../../features/knowledge/checks";
import { audienceOf, LESSON_STATES, type Lesson, type LessonContent } from "../../features/knowledge/lesson";
import type { decideRule, listRule, proposeRule, seedRule, showRule } from "../../features/knowledge/lesson-rules";
import { isAwayFromHome } from "../../team/machines";
import type { InputOf } from "../fields";
import * as field from "../fields";
import { compose } from "../mail/report-form";
import { type Sent, send } from "../mail/send";
import { byId, defineGroup, defineVerb, type Verb } from "../verb";
import { decidedText, lessonListText, lessonText, proposedText } from "./text";

const proposalFields = {
  text: field.text("<lesson...>"),
  evidence: field.required(
    field.once("--evidence <text>", "what showed it: a commit, a message, or what you ran and saw"),
  ),
  /** A role, `@AGENT`, or `team`, which is the default. */
  for: field.once("--for <who>", "a role, an @agent, or team (the default)"),
  /** The file of the project's docs where it belongs. Its owner gets it as a brief, and no lesson is kept. */
  docs: field.once("--docs <path>", "it belongs in this file of the project's docs: send it to the owner as a brief"),
};

export type LessonProposal = InputOf<typeof proposalFields>;

export interface Proposed extends LessonContent {
  /** The lesson's, or the brief's. */
  id: string;
  state: "proposed" | "queued" | "briefed";
  author: string;
  /** Why it is queued. */
  reason?: string;
  brief?: Sent;
}

async function briefOwner(caller: Caller, docs: string, text: string, evidence: string): Promise<Sent> {
  const { to, subject, body } = await compose(caller, "brief", {
    // Without a slash, a misspelt file would be taken for a name.
    to: /^@|[/\\]/.test(docs) ? docs : `./${docs}`,
    where: docs.startsWith("@") ? "The project's docs" : undefined,
    subject: `For the docs: ${oneLine(text)}`,
    objective: `Add this lesson to the docs, if you agree with it:\n\n${quoted(text)}`,
    done: "The docs say it where a reader would look, or you end this with --wontfix and a reason.",
    known: quoted(evidence),
  });
  if (to === caller.name)
    refuse(`You own ${oneLine(docs, 200)}, so write the lesson there yourself. Nothing was sent.`);
  return send(caller, { to: [to], subject, kind: "brief", dispatch: true }, { body });
}

async function proposeLesson(caller: Caller, proposal: LessonProposal): Promise<Proposed> {
  const { docs, text = "", evidence = "" } = proposal;
  if (docs && proposal.for) misuse("A lesson is for teammates or for the docs. Give one of the two.");
  const words = checkedLesson({ text, evidence }, true);
  if (docs) {
    const brief = await briefOwner(caller, docs, words.text, words.evidence);
    return { id: brief.id, state: "briefed", ...words, for: "docs", author: caller.name, brief };
  }
  const content = { ...words, for: audienceOf(caller.team, proposal.for ?? "team") };
  const result = await tell<typeof proposeRule>(caller, "lesson-propose", content);
  const lesson = { ...content, author: caller.name };
  if ("answer" in result) return { id: result.answer.id, state: "proposed", ...lesson };
  return { id: result.queued, state: "queued", ...lesson, reason: result.reason };
}

/** Adds a role's or a pack's lessons as accepted. Returns those that the team never had. `source` names the origin. */
export async function seedLessons(operator: Caller, seeds: LessonContent[], source: string): Promise<Lesson[]> {
  const added: Lesson[] = [];
  // Lessons are the home machine's, which seeds its own.
  for (const { text, evidence, for: audience } of isAwayFromHome(operator.team) ? [] : seeds) {
    const lesson = await ask<typeof seedRule>(operator, "lesson-seed", { text, evidence, for: audience, source });
    if (lesson) added.push(lesson);
  }
  return added;
}

const decisionFields = { id: field.text("<id>"), reason: field.reason };

function decisionVerb<As extends "accept" | "reject" | "retire">(
  as: As,
  about: string,
  example: string,
): Verb<
  `lesson ${As}`,
  typeof decisionFields,
  Lesson,
  Lesson,
  (id: string, reason: string) => { id: string; reason: string }
> {
  return {
    name: `lesson ${as}`,
    access: "agent",
    about,
    examples: [`lesson ${as} 7k2m9x4q "${example}"`],
    input: decisionFields,
    run: (caller, { id, reason = "" }) => ask<typeof decideRule>(caller, "lesson-decide", { id, as, reason }),
    text: decidedText,
    method: (id, reason) => ({ id, reason }),
    tool: { fields: ["id", "reason"] },
  };
}

export const verbs = [
  defineGroup({
    name: "lesson",
    section: "agents",
    about: "share advice, which someone else reviews first",
    examples: ["lesson list"],
    toolAbout: "Team advice. propose: text, evidence, for (role or @agent). Others decide: id, reason.",
  }),
  defineVerb({
    name: "lesson propose",
    access: "agent",
    about: "propose a lesson: one paragraph that would have saved you the trouble",
    examples: [
      'lesson propose "Run the date tests with TZ=UTC" --evidence "3f2a1c9 passed only in Berlin" --for developer',
      'lesson propose "Setup needs libvips" --evidence "npm ci fails without it" --docs README.md',
    ],
    input: proposalFields,
    run: proposeLesson,
    text: proposedText,
    method: (lesson: LessonProposal) => lesson,
    tool: {
      fields: ["text", "evidence", "for", "docs"],
    },
  }),
  defineVerb({
    name: "lesson list",
    access: "agent",
    about: "list proposed and accepted lessons, newest first",
    examples: ["lesson list --state proposed"],
    input: {
      state: field.choice(LESSON_STATES, "--state <state>", "only those in this state"),
      all: field.toggle("--all", "rejected and retired ones too"),
      for: field.text("--for <who>", "those for a role or the team, or all that reach an @agent"),
      limit: field.limit(),
    },
    run(caller, { state, all, for: audience }) {
      const states = state ? [state] : LESSON_STATES.slice(0, all ? undefined : 2);
      return ask<typeof listRule>(caller, "lessons", { states, for: audience });
    },
    paged: true,
    text: lessonListText,
    method: true,
    tool: { fields: ["for", "limit"] },
  }),
  defineVerb({
    name: "lesson show",
    access: "agent",
    about: "show a lesson, its evidence and its review",
    examples: ["lesson show 7k2m9x4q"],
    input: { id: field.text("<id>") },
    run: (caller, input) => ask<typeof showRule>(caller, "lesson", input),
    text: lessonText,
    method: byId,
    tool: { fields: ["id"] },
  }),
  decisionVerb("accept", "accept someone else's lesson; its readers get it at session start", "Reproduced it"),
  decisionVerb("reject", "reject someone else's lesson; its author is told why", "The cause was the cache"),
  decisionVerb("retire", "stop giving an accepted lesson", "The tests set TZ themselves now"),
];
