import { LESSON_STATES, type Lesson, type LessonContent } from "../knowledge/lesson";
import type { listRule, seedRule } from "../knowledge/lesson-rules";
import type { Caller } from "./caller";
import { ask } from "./link";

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

/** Adds a role's or a pack's lessons as accepted. Returns those that the team never had. `source` names the origin. */
export async function seedLessons(operator: Caller, seeds: LessonContent[], source: string): Promise<Lesson[]> {
  const added: Lesson[] = [];
  for (const { text, evidence, for: audience } of seeds) {
    const lesson = await ask<typeof seedRule>(operator, "lesson-seed", { text, evidence, for: audience, source });
    if (lesson) added.push(lesson);
  }
  return added;
}
