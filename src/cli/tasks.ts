import { type Command, Option } from "commander";
import { upTo } from "../base/limit";
import type { StepName } from "../features/tasks/rules";
import { checkTextSize, TASK_STATES } from "../features/tasks/task";
import { members } from "../team/team";
import { nextText } from "../verbs/tasks/next";
import { checkOut, mergeTask, requestReview } from "../verbs/tasks/review-git";
import * as tasks from "../verbs/tasks/steps";
import * as text from "../verbs/tasks/text";
import { action, me, once, operator, type Result, verb } from "./command";
import {
  bodyFileFlag,
  fullFlag,
  type Limited,
  limitFlag,
  priorityFlag,
  reasonFlag,
  textOf,
  timeoutFlag,
  type WithBodyFile,
} from "./flags";

const taskIds = (value: string, earlier: string[] = []): string[] => [...earlier, ...value.split(",")];
const printed = <T>(json: T, print: (json: T) => string): Result => ({ json, text: print(json) });

const withText = (command: Command): Command => command.addOption(bodyFileFlag());

/** `second` names the argument, if any, that comes between the id and the text. */
function stepCommand(task: Command, usage: string, about: string, example: string, second?: "to" | "commit"): Command {
  const step = usage.split(" ")[0] as StepName;
  const command = verb(task, usage, about, `task ${step} ${example}`);
  if (usage.includes("[reason...]")) command.addOption(reasonFlag());
  action<WithBodyFile & { on?: string[]; reason?: string }>(
    usage.includes("...") ? withText(command) : command,
    async ([id = "", ...words], { bodyFile, on, reason }) => {
      const named = second ? { [second]: words.shift() } : {};
      const result = await tasks.stepTask(me(), {
        step,
        id,
        on,
        ...named,
        text: textOf(reason ? [...words, reason] : words, bodyFile, checkTextSize),
      });
      return { json: result, text: text.stepText(step, result) };
    },
  );
  return command;
}

function boardCommands(task: Command): void {
  action<tasks.NewTask & WithBodyFile>(
    withText(
      verb(
        task,
        "add <title> [text...]",
        "add a task; its owner, if you name one, is dispatched once it is ready",
        'task add "Keep dots in names" --body-file brief.md --owner @dev --after t1',
      ),
    )
      .option("--owner <@name>", "who it is for", once)
      .addOption(priorityFlag())
      .option("--after <id>", "a task that must be done first; may be repeated", taskIds)
      .option("--link <id>", "the message or bug report that it is about", once),
    async ([title = "", ...words], { bodyFile, ...options }) =>
      printed(await tasks.addTask(me(), title, { ...options, body: textOf(words, bodyFile, checkTextSize) }), (added) =>
        text.stepText("add", added),
      ),
  );

  action<tasks.TaskQuery & Limited>(
    verb(task, "list [@owner]", "list unfinished tasks, the most urgent first", "task list @dev")
      .addOption(new Option("--state <state>", "only those in this state").choices(TASK_STATES))
      .option("--all", "ended ones too")
      .addOption(limitFlag()),
    async ([owner], { limit, ...query }) => {
      const found = await tasks.listTasks(me(), { ...query, owner, limit: limit && limit + 1 });
      return { json: upTo(found, limit), text: text.taskListText(found, limit) };
    },
  );

  action<{ full?: boolean }>(
    verb(task, "show <id>", "show a task and its history", "task show t1").addOption(fullFlag()),
    async ([id = ""], { full }) => printed(await tasks.showTask(me(), id), (found) => text.taskText(found, full)),
  );

  action<Pick<tasks.StepInput, "title" | "priority">>(
    verb(task, "set <id>", "correct a task's title or priority; it wakes nobody", "task set t1 --priority urgent")
      .option("--title <title>", "the new title", once)
      .addOption(priorityFlag()),
    async ([id = ""], changes) =>
      printed(await tasks.stepTask(me(), { ...changes, step: "set", id }), (result) => text.stepText("set", result)),
  );

  stepCommand(task, "claim <id>", "take a task, for as long as you stay active", "t1");
  stepCommand(task, "assign <id> <@name> [text...]", "hand a task to a teammate", "t1 @dev", "to");
  stepCommand(task, "release <id> [reason...]", "give a task up", 't1 "Needs someone who knows the parser"');
  stepCommand(task, "block <id> [reason...]", "say what a task waits for", "t2 --on t1").option(
    "--on <id>",
    "a task that must be done first; may be repeated",
    taskIds,
  );
  stepCommand(task, "unblock <id> [text...]", "let a blocked task go on", 't2 "The key is in the vault"').option(
    "--on <id>",
    "stop waiting for this task; may be repeated",
    taskIds,
  );
  stepCommand(task, "comment <id> [text...]", "add a note; it wakes nobody", 't1 "Also seen with .d.ts"');
  stepCommand(task, "done <id> [result...]", "finish a task that needs no review", 't1 "The cause was the cache"');
  stepCommand(task, "cancel <id> [reason...]", "end a task undone", 't1 "No longer needed"');
}

function reviewCommands(task: Command): void {
  action<WithBodyFile & { commit?: string }>(
    withText(
      verb(
        task,
        "review <id> [@reviewer] [text...]",
        "dispatch a reviewer to your latest commit; again for each round",
        "task review t1 @reviewer --body-file review.md",
      ),
    ).option("--commit <commit>", "another commit than HEAD", once),
    async ([id = "", ...words], { bodyFile, commit }) => {
      const caller = me();
      const named = /^@\S+$/.test(words[0] ?? "") || members(caller.team).includes(words[0] ?? "");
      const reviewer = named ? words.shift() : undefined;
      const result = await requestReview(caller, id, {
        reviewer,
        commit,
        text: textOf(words, bodyFile, checkTextSize),
      });
      return { json: result, text: text.stepText("review", result) };
    },
  );
  action(
    verb(task, "checkout <id>", "put the commit under review in your own worktree", "task checkout t1"),
    async ([id = ""]) => printed(await checkOut(me(), id), text.checkedOutText),
  );
  stepCommand(task, "approve <id> <commit> [text...]", "approve the commit that you tested", "t1 3f9c2ab", "commit");
  stepCommand(task, "reject <id> [reason...]", "send the work back, saying what must change", 't1 "It needs a test"');
  action(
    verb(task, "merge <id>", "merge exactly the approved commit, and end the task", "task merge t1"),
    async ([id = ""]) => printed(await mergeTask(operator(), id), text.mergedText),
  );
}

function lockCommands(lock: Command): void {
  action<{ timeout: number }>(
    verb(
      lock,
      "acquire <name>",
      "take a lock, for as long as you stay active; exit 3 if a wait runs out",
      "lock acquire staging-db --timeout 90s",
    ).addOption(timeoutFlag(0)),
    async ([name = ""], { timeout }) => {
      const held = await tasks.acquireLock(me(), name, timeout);
      return { json: { id: held.name, ...held }, text: text.lockText(held) };
    },
  );
  action(verb(lock, "release <name>", "give a lock up", "lock release staging-db"), async ([name = ""]) =>
    printed(await tasks.releaseLock(me(), name), text.unlockText),
  );
  action<Limited>(
    verb(lock, "list [name]", "show who holds what", "lock list").addOption(limitFlag()),
    async ([name], { limit }) => {
      const locks = await tasks.listLocks(me(), name);
      return { json: upTo(locks, limit), text: text.locksText(locks, limit) };
    },
  );
}

export function taskCommands(program: Command): void {
  action<Limited>(
    verb(program, "next", "say what to do now", "next").addOption(limitFlag(tasks.NEXT_LIMIT)),
    async (_, { limit }) => printed(await tasks.next(me(), limit), nextText),
  );
  const task = verb(program, "task", "share out work, review it and merge it", "task claim t1");
  boardCommands(task);
  reviewCommands(task);
  lockCommands(verb(program, "lock", "take turns at a shared thing", "lock acquire staging-db"));
}
