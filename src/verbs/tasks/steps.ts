import type * as v from "valibot";
import { AipassError, messageOf } from "../../base/errors";
import { upTo } from "../../base/limit";
import { elapsed, sleep } from "../../base/process";
import type { Caller } from "../../client/caller";
import { ask } from "../../client/link";
import { readHistory } from "../../features/tasks/history";
import type { acquireRule, Lock, locksRule, releaseRule } from "../../features/tasks/locks";
import type { addRule, listRule, showRule, stepRule, TaskResult } from "../../features/tasks/rules";
import { checkTextSize, type Task, type TaskDetails, type TaskState, type TaskStep } from "../../features/tasks/task";
import type { Next, nextMailRule, nextRule } from "../../features/wake/next";
import type { Priority } from "../../message/format";
import { isAwayFromHome } from "../../team/machines";

export interface NewTask {
  /** The brief. */
  body?: string;
  /** It is kept for this member, who is dispatched once it is ready. */
  owner?: string;
  priority?: Priority;
  /** The tasks that must be done first. */
  after?: string[];
  /** The id of the message or bug report that it is about. */
  link?: string;
}

export interface TaskQuery {
  owner?: string;
  state?: TaskState;
  /** Also those that have ended, the latest first. */
  all?: boolean;
  /** 20 unless given; 0 for all. */
  limit?: number;
}

export type StepInput = v.InferInput<typeof stepRule.schema>;

export function addTask(caller: Caller, title: string, options: NewTask = {}): Promise<TaskResult> {
  checkTextSize(Buffer.byteLength(options.body ?? ""));
  return ask<typeof addRule>(caller, "task-add", { ...options, title });
}

export function stepTask(caller: Caller, input: StepInput): Promise<TaskResult> {
  checkTextSize(Buffer.byteLength(input.text ?? ""));
  return ask<typeof stepRule>(caller, "task-step", input).then(({ historyBytes, ...result }) =>
    historyBytes ? withLongHistory(caller, result, historyBytes) : result,
  );
}

/** The history is read only if it is used, so that a step costs the same however many came before it. */
function withLongHistory({ team }: Caller, result: TaskResult, bytes: number): TaskResult {
  let history: TaskStep[] | undefined;
  return {
    ...result,
    get history(): TaskStep[] {
      history ??= readHistory(team.paths, result.id, bytes);
      return history;
    },
    set history(steps: TaskStep[]) {
      history = steps;
    },
  };
}

export function showTask(caller: Caller, id: string): Promise<TaskDetails> {
  return ask<typeof showRule>(caller, "task-show", { id });
}

export function listTasks(caller: Caller, query: TaskQuery = {}): Promise<Task[]> {
  return ask<typeof listRule>(caller, "task-list", query);
}

export const NEXT_LIMIT = 10;

export async function next(caller: Caller, limit = NEXT_LIMIT): Promise<Next> {
  const mail = isAwayFromHome(caller.team) ? await ask<typeof nextMailRule>(caller, "next-mail", {}) : undefined;
  return ask<typeof nextRule>(caller, "next", { limit, mail }).catch((error) => {
    if (!mail) throw error;
    const items = upTo(mail, limit).map(({ item }) => item);
    return { member: caller.name, items, more: mail.length - items.length, partial: messageOf(error) };
  });
}

/** Tries for `timeout` seconds. */
export async function acquireLock(caller: Caller, name: string, timeout = 0, signal?: AbortSignal): Promise<Lock> {
  const deadline = elapsed() + timeout * 1000;
  for (;;) {
    signal?.throwIfAborted();
    const lock = await ask<typeof acquireRule>(caller, "lock-acquire", { name });
    if (lock.holder === caller.name) return lock;
    if (elapsed() >= deadline) {
      const held = `${lock.name} is held by @${lock.holder}, since ${lock.since}. Write to them, or`;
      throw new AipassError(timeout ? "timeout" : "refused", `${held} ${timeout ? "try again" : "add --timeout 90s"}.`);
    }
    await sleep(Math.min(500, deadline - elapsed()));
  }
}

export function releaseLock(caller: Caller, name: string): Promise<{ name: string; released: boolean }> {
  return ask<typeof releaseRule>(caller, "lock-release", { name });
}

export function listLocks(caller: Caller, name?: string): Promise<Lock[]> {
  return ask<typeof locksRule>(caller, "lock-list", { name });
}
