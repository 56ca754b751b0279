import type * as v from "valibot";
import type { Caller } from "../../client/caller";
import { ask } from "../../client/link";
import { readHistory } from "../../features/tasks/history";
import type { listRule, StepName, showRule, stepRule, TaskResult } from "../../features/tasks/rules";
import { checkTextSize, type Task, type TaskDetails, type TaskStep } from "../../features/tasks/task";
import type { Field } from "../fields";
import * as field from "../fields";
import { stepText } from "./text";

export type StepInput = v.InferInput<typeof stepRule.schema>;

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

export function listTasks(caller: Caller, query: v.InferInput<typeof listRule.schema>): Promise<Task[]> {
  return ask<typeof listRule>(caller, "task-list", query);
}

/** What the verb of any step has. */
export function stepVerb<Step extends StepName>(
  step: Step,
): {
  name: `task ${Step}`;
  access: "agent";
  run(caller: Caller, input: Omit<StepInput, "step">): Promise<TaskResult>;
  text(result: TaskResult): string;
} {
  return {
    name: `task ${step}`,
    access: "agent",
    run: (caller, input) => stepTask(caller, { ...input, step }),
    text: (result) => stepText(step, result),
  };
}

export function taskBody(syntax: `[${string}`): Field<string, false> {
  return field.body(syntax, "the text", checkTextSize);
}

/** The commit that was on the page. The step is refused if the task has another by now. */
export const seen = field.text();
