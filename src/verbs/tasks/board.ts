import { ask } from "../../client/link";
import type { addRule, TaskResult } from "../../features/tasks/rules";
import { checkTextSize, TASK_STATES } from "../../features/tasks/task";
import type { Priority } from "../../message/format";
import type { InputOf } from "../fields";
import * as field from "../fields";
import type { Claimed } from "../landing/task-branch";
import { byId, defineGroup, defineVerb } from "../verb";
import { NEXT_LIMIT, next, nextText } from "./next";
import { listTasks, seen, showTask, stepTask, stepVerb, taskBody } from "./steps";
import { claimedText, stepText, taskListText, taskText } from "./text";

const id = field.text("<id>");
const newTask = {
  /** The brief. */
  body: taskBody("[text...]"),
  /** It is kept for this member, who is dispatched once it is ready. */
  owner: field.once("--owner <@name>", "who it is for"),
  /** Instead of an owner: a free agent with this role gets it once it is ready. */
  role: field.once("--role <role>", "give it to a free agent with this role, such as developer"),
  priority: field.priority,
  /** The tasks that must be done first. */
  after: field.commaList("--after <id>", "a task that must be done first; may be repeated"),
  /** The id of the message or bug report that it is about. */
  link: field.once("--link <id>", "the message or bug report that it is about"),
};

const withBranches = (): Promise<typeof import("../landing/task-branch")> => import("../landing/task-branch");

const withOptionalText = (id: string, text?: string): { id: string; text?: string } => ({ id, text });

export const verbs = [
  defineVerb({
    name: "next",
    access: "agent",
    section: "daily",
    about: "say what to do now",
    examples: ["next"],
    input: { limit: field.limit(NEXT_LIMIT) },
    run: (caller, { limit }) => next(caller, limit),
    text: nextText,
    method: true,
    tool: { about: "Say what to do now.", fields: ["limit"] },
  }),
  defineGroup({
    name: "task",
    section: "daily",
    about: "share out work, review it and merge it",
    examples: ["task claim t1"],
    toolAbout: "Shared tasks. add needs title; most need id. to: owner or reviewer. on: tasks to wait for.",
  }),
  defineVerb({
    name: "task add",
    access: "agent",
    about: "add a task; its owner, if you name one, is dispatched once it is ready",
    examples: ['task add "Keep dots in names" --body-file brief.md --owner @dev --after t1'],
    input: { title: field.text("<title>"), ...newTask },
    run(caller, input) {
      checkTextSize(Buffer.byteLength(input.body ?? ""));
      return ask<typeof addRule>(caller, "task-add", input) as Promise<TaskResult>;
    },
    text: (added) => stepText("add", added),
    method: (title: string, options?: InputOf<typeof newTask>) => ({ ...options, title }),
    tool: {
      fields: ["title", "body", "owner", "role", "after", "link", "priority"],
      rename: { body: "text", owner: "to", after: "on" },
    },
    page: {},
  }),
  defineVerb({
    name: "task list",
    access: "agent",
    about: "list unfinished tasks, the most urgent first",
    examples: ["task list @dev"],
    input: {
      owner: field.text("[@owner]"),
      state: field.choice(TASK_STATES, "--state <state>", "only those in this state"),
      all: field.toggle("--all", "ended ones too"),
      limit: field.limit(),
    },
    run: listTasks,
    paged: true,
    text: taskListText,
    method: true,
    tool: { fields: ["owner", "all", "limit"], rename: { owner: "to" } },
    page: {},
  }),
  defineVerb({
    name: "task show",
    access: "agent",
    about: "show a task and its history",
    examples: ["task show t1"],
    input: { id, full: field.full },
    run: (caller, { id }) => showTask(caller, id),
    text: (task, { full }) => taskText(task, full),
    method: byId,
    tool: { fields: ["id", "full"] },
    page: { fields: ["id"], automatic: true },
  }),
  defineVerb({
    ...stepVerb("set"),
    about: "correct a task's title or priority; it wakes nobody",
    examples: ["task set t1 --priority urgent"],
    input: { id, title: field.once("--title <title>", "the new title"), priority: field.priority, text: field.text() },
    method: (id: string, changes: { title?: string; priority?: Priority }) => ({ ...changes, id }),
    tool: { fields: ["id", "title", "priority", "text"] },
  }),
  defineVerb({
    ...stepVerb("claim"),
    about: "take a task, and in a worktree go to its branch",
    async run(caller, input): Promise<Claimed> {
      const task = await stepTask(caller, { ...input, step: "claim" });
      const agent = caller.team.agents.get(caller.name);
      return agent?.worktree ? (await withBranches()).goToTaskBranch(caller, agent, task) : task;
    },
    text: claimedText,
    examples: ["task claim t1"],
    input: { id, text: field.text() },
    method: byId,
    tool: { fields: ["id", "text"] },
  }),
  defineVerb({
    ...stepVerb("assign"),
    about: "hand a task to a teammate",
    examples: ["task assign t1 @dev"],
    input: { id, to: field.text("<@name>"), text: taskBody("[text...]"), seen },
    page: {},
    method: (id: string, owner: string, text?: string) => ({ id, to: owner, text }),
    tool: { fields: ["id", "to", "text"] },
  }),
  defineVerb({
    ...stepVerb("release"),
    about: "give a task up",
    examples: ['task release t1 "Needs someone who knows the parser"'],
    input: { id, text: taskBody("[reason...]") },
    method: withOptionalText,
    tool: { fields: ["id", "text"] },
  }),
  defineVerb({
    ...stepVerb("block"),
    about: "say what a task waits for",
    examples: ["task block t2 --on t1"],
    input: {
      id,
      text: taskBody("[reason...]"),
      on: field.commaList("--on <id>", "a task that must be done first; may be repeated"),
    },
    method: (id: string, options: { text?: string; on?: string[] }) => ({ ...options, id }),
    tool: { fields: ["id", "text", "on"] },
  }),
  defineVerb({
    ...stepVerb("unblock"),
    about: "let a blocked task go on",
    examples: ['task unblock t2 "The key is in the vault"'],
    input: {
      id,
      text: taskBody("[text...]"),
      on: field.commaList("--on <id>", "stop waiting for this task; may be repeated"),
      seen,
    },
    page: {},
    method: (id: string, options?: { text?: string; on?: string[] }) => ({ ...options, id }),
    tool: { fields: ["id", "text", "on"] },
  }),
  defineVerb({
    ...stepVerb("comment"),
    about: "add a note; it wakes nobody",
    examples: ['task comment t1 "Also seen with .d.ts"'],
    input: { id, text: taskBody("[text...]") },
    method: (id: string, text: string) => ({ id, text }),
    tool: { fields: ["id", "text"] },
  }),
  defineVerb({
    ...stepVerb("done"),
    about: "finish a task that needs no review",
    async run(caller, input) {
      const { agents } = caller.team;
      if (agents.has(caller.name) && [...agents.values()].some(({ worktree }) => worktree))
        await (await withBranches()).checkNothingStranded(caller, input.id);
      return stepTask(caller, { ...input, step: "done" });
    },
    examples: ['task done t1 "The cause was the cache"'],
    input: { id, text: taskBody("[result...]") },
    method: withOptionalText,
    tool: { fields: ["id", "text"] },
  }),
  defineVerb({
    ...stepVerb("cancel"),
    about: "end a task undone",
    examples: ['task cancel t1 "No longer needed"'],
    input: { id, text: taskBody("[reason...]"), seen },
    page: {},
    method: withOptionalText,
    tool: { fields: ["id", "text"] },
  }),
];
