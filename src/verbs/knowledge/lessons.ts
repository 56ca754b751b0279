import { misuse, refuse } from "../../base/errors";
import { oneLine, quoted } from "../../base/text";
import type { Caller } from "../../client/caller";
import { ask, tell } from "../../client/link";
import { checkedLesson } from "../../features/knowledge/checks";
import { audienceOf, LESSON_STATES, type Lesson, type LessonContent } from "../../features/knowledge/lesson";
import type { decideRule, listRule, proposeRule, seedRule, showRule } from "../../features/knowledge/lesson-rules";
import { isAwayFromHome } from "../../team/machines";
import { compose } from "../mail/report-form";
import { type Sent, send } from "../mail/send";

export interface LessonProposal {
  text: string;
  evidence: string;
  /** A role, `@AGENT`, or `team`, which is the default. */
  for?: string;
  /** The file of the project's docs where it belongs. Its owner gets it as a brief, and no lesson is kept. */
  docs?: string;
}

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

export async function proposeLesson(caller: Caller, proposal: LessonProposal): Promise<Proposed> {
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

export function showLesson(caller: Caller, id: string): Promise<Lesson> {
  return ask<typeof showRule>(caller, "lesson", { id });
}

export function decideLesson(
  caller: Caller,
  id: string,
  as: "accept" | "reject" | "retire",
  reason = "",
): Promise<Lesson> {
  return ask<typeof decideRule>(caller, "lesson-decide", { id, as, reason });
}

export interface LessonQuery {
  /** Proposed and accepted ones, unless this or `all` is given. */
  state?: Lesson["state"];
  all?: boolean;
  /** `team`, a role, or `@AGENT` for all that reach that agent. */
  for?: string;
}

/** Newest first. */
export function listLessons(caller: Caller, { state, all, for: audience }: LessonQuery): Promise<Lesson[]> {
  const states = state ? [state] : LESSON_STATES.slice(0, all ? undefined : 2);
  return ask<typeof listRule>(caller, "lessons", { states, for: audience });
}

/** For a session's start: the accepted lessons, and the proposed ones that the caller could accept. */
export function lessonsToTell(caller: Caller): Promise<Lesson[]> {
  return ask<typeof listRule>(caller, "lessons", { states: ["proposed", "accepted"], acceptable: true });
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
