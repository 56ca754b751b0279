import type { Limited } from "../base/limit";
import { upTo } from "../base/limit";
import type { Lock } from "../features/tasks/locks";
import type { TaskResult } from "../features/tasks/rules";
import type { Task, TaskDetails } from "../features/tasks/task";
import type { Next } from "../features/wake/next";
import {
  type CheckedOut,
  checkOut,
  type Merged,
  mergeTask,
  type ReviewRequest,
  requestReview,
} from "../verbs/tasks/review-git";
import * as tasks from "../verbs/tasks/steps";
import type { Callers } from "./callers";

export interface TaskVerbs {
  /** What to do now, the most pressing first. 10 items unless given; 0 for all. */
  next(options?: { limit?: number }): Promise<Next>;
  task: {
    add(title: string, options?: tasks.NewTask): Promise<TaskResult>;
    list(query?: tasks.TaskQuery): Promise<Task[]>;
    show(id: string): Promise<TaskDetails>;
    set(id: string, changes: { title?: string; priority?: Task["priority"] }): Promise<TaskResult>;
    /** Throws if someone else has it. */
    claim(id: string): Promise<TaskResult>;
    assign(id: string, owner: string, text?: string): Promise<TaskResult>;
    release(id: string, text?: string): Promise<TaskResult>;
    /** `on`: tasks to wait for. Without any, `text` is what blocks it. */
    block(id: string, options: { text?: string; on?: string[] }): Promise<TaskResult>;
    unblock(id: string, options?: { text?: string; on?: string[] }): Promise<TaskResult>;
    comment(id: string, text: string): Promise<TaskResult>;
    done(id: string, text?: string): Promise<TaskResult>;
    cancel(id: string, text?: string): Promise<TaskResult>;
    review(id: string, request?: ReviewRequest): Promise<TaskResult>;
    checkout(id: string): Promise<CheckedOut>;
    approve(id: string, commit: string, text?: string): Promise<TaskResult>;
    reject(id: string, text: string): Promise<TaskResult>;
    /** The operator's. */
    merge(id: string): Promise<Merged>;
  };
  lock: {
    /** Throws if someone else still holds it after `timeout` seconds. */
    acquire(name: string, options?: { timeout?: number }): Promise<Lock>;
    release(name: string): Promise<{ name: string; released: boolean }>;
    list(options?: { name?: string } & Limited): Promise<Lock[]>;
  };
}

export function taskVerbs({ me, operator }: Callers): TaskVerbs {
  const take = async (input: tasks.StepInput): Promise<TaskResult> => tasks.stepTask(me(), input);
  return {
    next: async (options) => tasks.next(me(), options?.limit),
    task: {
      add: async (title, options) => tasks.addTask(me(), title, options),
      list: async (query) => tasks.listTasks(me(), query),
      show: async (id) => tasks.showTask(me(), id),
      set: (id, changes) => take({ ...changes, step: "set", id }),
      claim: (id) => take({ step: "claim", id }),
      assign: (id, to, text) => take({ step: "assign", id, to, text }),
      release: (id, text) => take({ step: "release", id, text }),
      block: (id, options) => take({ ...options, step: "block", id }),
      unblock: (id, options) => take({ ...options, step: "unblock", id }),
      comment: (id, text) => take({ step: "comment", id, text }),
      done: (id, text) => take({ step: "done", id, text }),
      cancel: (id, text) => take({ step: "cancel", id, text }),
      review: async (id, request) => requestReview(me(), id, request),
      checkout: async (id) => checkOut(me(), id),
      approve: (id, commit, text) => take({ step: "approve", id, commit, text }),
      reject: (id, text) => take({ step: "reject", id, text }),
      merge: async (id) => mergeTask(operator(), id),
    },
    lock: {
      acquire: async (name, options) => tasks.acquireLock(me(), name, options?.timeout),
      release: async (name) => tasks.releaseLock(me(), name),
      list: async (options) => upTo(await tasks.listLocks(me(), options?.name), options?.limit),
    },
  };
}
