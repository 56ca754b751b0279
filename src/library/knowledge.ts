import type { Limited } from "../base/limit";
import { upTo } from "../base/limit";
import type { Lesson } from "../features/knowledge/lesson";
import type { RoleChange } from "../features/knowledge/role-changes";
import * as lessons from "../verbs/knowledge/lessons";
import { forget, type Remembered, remember } from "../verbs/knowledge/memory";
import * as roles from "../verbs/knowledge/role-changes";
import type { Callers } from "./callers";

export interface KnowledgeVerbs {
  remember(note: string): Promise<Remembered>;
  forget(id: string): Promise<{ id: string }>;
  lesson: {
    propose(lesson: lessons.LessonProposal): Promise<lessons.Proposed>;
    list(options?: lessons.LessonQuery & Limited): Promise<Lesson[]>;
    show(id: string): Promise<Lesson>;
    accept(id: string, reason: string): Promise<Lesson>;
    reject(id: string, reason: string): Promise<Lesson>;
    retire(id: string, reason: string): Promise<Lesson>;
  };
  role: {
    propose(change: roles.RoleProposal): Promise<RoleChange>;
    list(options?: { all?: boolean } & Limited): Promise<RoleChange[]>;
    show(id: string): Promise<RoleChange>;
    apply(id: string): Promise<RoleChange>;
    reject(id: string, reason: string): Promise<RoleChange>;
  };
}

export function knowledgeVerbs({ me, operator }: Callers): KnowledgeVerbs {
  return {
    remember: async (note) => remember(me(), note),
    forget: async (id) => forget(me(), id),
    lesson: {
      propose: async (lesson) => lessons.proposeLesson(me(), lesson),
      list: async ({ limit, ...query } = {}) => upTo(await lessons.listLessons(me(), query), limit),
      show: async (id) => lessons.showLesson(me(), id),
      accept: async (id, reason) => lessons.decideLesson(me(), id, "accept", reason),
      reject: async (id, reason) => lessons.decideLesson(me(), id, "reject", reason),
      retire: async (id, reason) => lessons.decideLesson(me(), id, "retire", reason),
    },
    role: {
      propose: async (change) => roles.proposeRole(me(), change),
      list: async (options) => upTo(await roles.listRoleChanges(me(), options?.all), options?.limit),
      show: async (id) => roles.showRoleChange(me(), id),
      apply: async (id) => roles.applyRole(operator(), id),
      reject: async (id, reason) => roles.rejectRole(operator(), id, reason),
    },
  };
}
