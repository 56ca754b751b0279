import * as v from "valibot";
import { misuse } from "../base/errors";
import { DEFAULT_LIMIT } from "../base/limit";
import { PRIORITIES } from "../message/format";
import { nextText } from "../verbs/tasks/next";
import { requestReview } from "../verbs/tasks/review-git";
import * as tasks from "../verbs/tasks/steps";
import { locksText, lockText, stepText, taskListText, taskText, unlockText } from "../verbs/tasks/text";
import { full, limit, optional, seconds, type Tool, tool } from "./tool";

const STEPS = [
  "set",
  "claim",
  "assign",
  "release",
  "block",
  "unblock",
  "comment",
  "done",
  "cancel",
  "approve",
  "reject",
] as const;

export const TASK_TOOLS: Record<string, Tool> = {
  next: tool("Say what to do now.", { limit }, async (caller, { limit }) => nextText(await tasks.next(caller, limit))),
  task: tool(
    "Shared tasks. add needs title; all but add and list need id.",
    {
      action: v.picklist(["add", "list", "show", "review", ...STEPS]),
      id: v.optional(v.string()),
      title: v.optional(v.string()),
      text: v.optional(v.string()),
      to: optional(v.string(), "Owner, or reviewer"),
      on: optional(v.array(v.string()), "Tasks it waits for"),
      commit: optional(v.string(), "To review or approve"),
      link: optional(v.string(), "A message's id"),
      priority: v.optional(v.picklist(PRIORITIES)),
      all: v.optional(v.boolean()),
      limit,
      full,
    },
    async (caller, { action, id, title, text, to, on, commit, link, priority, all, limit = DEFAULT_LIMIT, full }) => {
      if (action === "list") {
        return taskListText(await tasks.listTasks(caller, { owner: to, all, limit: limit && limit + 1 }), limit);
      }
      if (action === "add") {
        return stepText(
          action,
          await tasks.addTask(caller, title ?? "", { body: text, owner: to, after: on, link, priority }),
        );
      }
      if (!id) misuse("Give the task's id. Nothing was done.");
      if (action === "show") return taskText(await tasks.showTask(caller, id), full);
      if (action === "review") return stepText(action, await requestReview(caller, id, { reviewer: to, text, commit }));
      return stepText(
        action,
        await tasks.stepTask(caller, { step: action, id, text, to, on, commit, title, priority }),
      );
    },
  ),
  lock: tool(
    "Take turns at a shared thing.",
    {
      action: v.picklist(["acquire", "release", "list"]),
      name: v.optional(v.string()),
      timeout: optional(seconds, "Seconds to wait"),
      limit,
    },
    async (caller, { action, name, timeout, limit = DEFAULT_LIMIT }, signal) => {
      if (action === "list") return locksText(await tasks.listLocks(caller, name), limit);
      if (action === "acquire") return lockText(await tasks.acquireLock(caller, name ?? "", timeout, signal));
      return unlockText(await tasks.releaseLock(caller, name ?? ""));
    },
  ),
};
