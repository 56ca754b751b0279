import path from "node:path";
import { type Db, type DefinedEvent, defineEvent, type ViewFile } from "../../events/feature";
import { shortId } from "../../message/id";
import { teamPaths } from "../../team/paths";
import type { Lesson, LessonContent } from "./lesson";
import { formatLesson } from "./lesson-file";
import { records } from "./records";

export const lessons = records<Lesson>("lessons", "lesson", "aipass lesson list --all");

/** A lesson has a file for as long as it is accepted. */
function views(db: Db, root: string, { data }: { data: { lesson: string } }): ViewFile[] {
  const lesson = lessons.find(db, data.lesson);
  const { id, author, review } = lesson;
  const text = formatLesson(lesson, { id, author, accepted_by: review?.by, date: review?.date });
  return [{ path: path.join(teamPaths(root).lessons, `${id}.md`), text: lesson.state === "accepted" ? text : null }];
}

export interface Proposed extends LessonContent {
  lesson: string;
}

export const proposeEvent = defineEvent<Proposed>({
  type: "lesson-propose",
  describe: (data, actor) => `${actor} proposes ${shortId(data.lesson)} for ${data.for}`,
  apply(db, { actor, at, data: { lesson: id, ...content } }) {
    lessons.put(db, { id, state: "proposed", ...content, author: actor, date: at, review: null, retired: null });
  },
});

/** A starting lesson of a role or a pack. Installing that was the operator's decision, so it needs no other. */
export const seedEvent = defineEvent<Proposed & { source: string }>({
  type: "lesson-seed",
  describe: (data) => `${shortId(data.lesson)} for ${data.for}, from ${data.source}: ${data.text}`,
  apply(db, { actor, at, data: { lesson: id, source, ...content } }) {
    const review = { by: actor, reason: `From ${source}`, date: at };
    lessons.put(db, { id, state: "accepted", ...content, author: actor, date: at, review, retired: null });
  },
  views,
});

function decisionEvent(verb: string, state: Lesson["state"]): DefinedEvent<{ lesson: string; reason: string }> {
  return defineEvent<{ lesson: string; reason: string }>({
    type: `lesson-${verb}`,
    describe: ({ lesson, reason }, actor) => `${actor}: ${shortId(lesson)}: ${reason}`,
    apply(db, { actor, at, data }) {
      const decision = { by: actor, reason: data.reason, date: at };
      lessons.amend(db, data.lesson, { state, [state === "retired" ? "retired" : "review"]: decision });
    },
    views: state === "rejected" ? undefined : views,
  });
}

export const DECISIONS = {
  accept: decisionEvent("accept", "accepted"),
  reject: decisionEvent("reject", "rejected"),
  retire: decisionEvent("retire", "retired"),
};
