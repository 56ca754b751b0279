// Who may propose, accept, reject and retire a lesson. These rules draft lesson events and notices, and nothing else.

import * as v from "valibot";
import { refuse } from "../../base/errors";
import { oneLine, quoted } from "../../base/text";
import type { Committed, Draft } from "../../events/event";
import { type Context, defineRule } from "../../events/feature";
import { shortId } from "../../message/id";
import { OPERATOR } from "../../team/names";
import { agentNamed } from "../../team/team";
import { noticeDraft } from "../mail/events";
import { crossesTrust } from "../mail/holding";
import { checkedLesson, checkedReason } from "./checks";
import { audienceOf, isFor, LESSON_STATES, type Lesson, type LessonContent } from "./lesson";
import { DECISIONS, lessons, type Proposed, proposeEvent, seedEvent } from "./lesson-events";
import { closeNotice, refuseFlood, refuseRevoked } from "./records";

const content = { text: v.string(), evidence: v.string(), for: v.string() };

function contentOf({ team }: Context, input: LessonContent, needsEvidence: boolean): LessonContent {
  return { ...checkedLesson(input, needsEvidence), for: audienceOf(team, input.for) };
}

function sameAs({ db }: Context, { text, for: audience }: LessonContent): Lesson[] {
  return lessons.all(db).filter((it) => it.text === text && it.for === audience);
}

function lessonIn({ db }: Context, [event]: Committed[]): Lesson {
  return lessons.find(db, (event as Committed<Proposed>).data.lesson);
}

export const proposeRule = defineRule({
  type: "lesson-propose",
  atHome: true,
  schema: v.strictObject(content),
  decide(context, { id, from, input }): Draft[] {
    const { db } = context;
    refuseRevoked(db, from);
    const lesson = contentOf(context, input, true);
    const twin = sameAs(context, lesson).find(({ state }) => state === "proposed" || state === "accepted");
    if (twin) refuse(`That lesson is already ${twin.state}, as ${shortId(twin.id)}.`);
    refuseFlood(lessons.all(db, "proposed").filter(({ author }) => author === from));
    const proposed = proposeEvent.draft(from, { lesson: id, ...lesson });
    if (from === OPERATOR) return [proposed];
    const name = shortId(id);
    const body = `${quoted(lesson.text)}\n\nIts evidence: aipass lesson show ${name}. You or another agent can decide: aipass lesson accept|reject ${name} "REASON".\n`;
    const subject = `${from} proposes lesson ${name} for ${lesson.for}`;
    return [proposed, noticeDraft(context, [OPERATOR], subject, body, { about: { topic: "proposal", id } })];
  },
  answer: (context, _, events): Lesson => lessonIn(context, events),
});

/** One that the team has had before, in whatever state, is left alone: a retired lesson must not come back. */
export const seedRule = defineRule({
  type: "lesson-seed",
  atHome: true,
  operatorOnly: true,
  schema: v.strictObject({ ...content, source: v.string() }),
  decide(context, { id, from, input }): Draft[] {
    const lesson = contentOf(context, input, false);
    if (sameAs(context, lesson).length) return [];
    return [seedEvent.draft(from, { lesson: id, ...lesson, source: oneLine(input.source) })];
  },
  answer: (context, _, events): Lesson | null => (events.length ? lessonIn(context, events) : null),
});

/** Mail between an agent that bypasses permissions and one that doesn't waits for the operator. So does a lesson. */
function needsOperator(context: Context, lesson: Lesson): boolean {
  const readers = [...context.team.agents.values()].filter((agent) => isFor(lesson.for, agent));
  return readers.some(({ name }) => crossesTrust(context, lesson.author, name));
}

/** For the same reason, such an agent doesn't see the other's words until they are accepted. */
function isHeldFrom(context: Context, { state, author }: Lesson, viewer: string): boolean {
  return (state === "proposed" || state === "rejected") && crossesTrust(context, author, viewer);
}

function lessonFor(context: Context, id: string, viewer: string): Lesson {
  const lesson = lessons.find(context.db, id);
  if (isHeldFrom(context, lesson, viewer))
    refuse(`Lesson ${shortId(lesson.id)} is for the operator to review: you or its author bypasses permissions.`);
  return lesson;
}

export const decideRule = defineRule({
  type: "lesson-decide",
  atHome: true,
  schema: v.strictObject({ id: v.string(), as: v.picklist(["accept", "reject", "retire"]), reason: v.string() }),
  decide(context, { from, input: { id, as, reason: typed } }): Draft[] {
    const { db, team } = context;
    refuseRevoked(db, from);
    const lesson = lessonFor(context, id, from);
    const name = shortId(lesson.id);
    const needed = as === "retire" ? "accepted" : "proposed";
    if (lesson.state !== needed) refuse(`Lesson ${name} is ${lesson.state}. You can ${as} only one that is ${needed}.`);
    if (as !== "retire" && from === lesson.author)
      refuse(`You are ${from}, who proposed ${name}, so someone else must ${as} it. Ask a teammate.`);
    if (as === "accept" && from !== OPERATOR && needsOperator(context, lesson))
      refuse(`Only the operator can accept ${name}: either its author or one of its readers bypasses permissions.`);
    const reason = checkedReason(typed);
    const decided = [DECISIONS[as].draft(from, { lesson: lesson.id, reason }), ...closeNotice(db, from, lesson.id)];
    const told = as === "retire" || !team.agents.has(lesson.author) ? OPERATOR : lesson.author;
    if (as === "accept" || told === from) return decided;
    const why = crossesTrust(context, from, told) ? "" : `${from}'s reason:\n${quoted(reason)}\n\n`;
    const subject = `${from} ${as === "retire" ? "retired" : "rejected"} lesson ${name}`;
    return [...decided, noticeDraft(context, [told], subject, `${why}See: aipass lesson show ${name}\n`)];
  },
  answer: (context, _, events): Lesson => lessonIn(context, events),
});

export const showRule = defineRule({
  type: "lesson",
  atHome: true,
  schema: v.object({ id: v.string() }),
  answer: (context, { from, input }): Lesson => lessonFor(context, input.id, from),
});

export const listRule = defineRule({
  type: "lessons",
  atHome: true,
  schema: v.object({
    states: v.array(v.picklist(LESSON_STATES, `must be one of ${LESSON_STATES.join(", ")}`)),
    for: v.optional(v.string()),
    /** Of the proposed ones, only those that the agent who asks could accept. */
    acceptable: v.optional(v.boolean()),
  }),
  /** Newest first. For an agent, that is all that it gets: its own, its role's and the team's. */
  answer(context, { from, input }): Lesson[] {
    const { db, team } = context;
    const audience = input.for && audienceOf(team, input.for);
    const reader = audience?.startsWith("@") ? agentNamed(team, audience) : undefined;
    return lessons
      .all(db)
      .filter((it) => input.states.includes(it.state) && !isHeldFrom(context, it, from))
      .filter((it) => !audience || (reader ? isFor(it.for, reader) : it.for === audience))
      .filter(
        (it) => !input.acceptable || it.state !== "proposed" || (it.author !== from && !needsOperator(context, it)),
      )
      .reverse();
  },
});
