// Takes todos that the operator read from AIPass. An agent wrote each, so it is the task's creator, and trust applies as to its mail.

import * as v from "valibot";
import { oneLine } from "../../base/text";
import type { Draft } from "../../events/event";
import { type Context, checkInput, type Db, defineRule } from "../../events/feature";
import { PRIORITIES } from "../../message/format";
import { parseJson } from "../../team/config";
import { agentNamed } from "../../team/team";
import { refuseSecrets, TextSchema } from "../mail/admit";
import { newTask, taskDraft, taskEvent } from "./store";
import { checkTextSize } from "./task";

const MARK = "from AIPass";

const OldTodoSchema = v.strictObject({
  agent: v.string(),
  text: v.pipe(TextSchema, v.trim(), v.nonEmpty()),
  date: v.optional(v.pipe(v.string(), v.isoDate())),
  priority: v.optional(v.picklist(PRIORITIES)),
});

export type OldTodo = v.InferOutput<typeof OldTodoSchema>;

/** A todo is known by its agent and its words: AIPass gives it a new number whenever it is restored. */
function newTodos(db: Db, [part = Buffer.alloc(0)]: Buffer[]): OldTodo[] {
  const sql = `SELECT (t.json ->> 'creator') || ' ' || (s.json ->> 'text') AS key FROM task_steps s JOIN tasks t ON t.id = s.task
    WHERE s.step = 'add' AND s.json ->> 'detail' LIKE '${MARK}%'`;
  const known = new Set(db.all<{ key: string }>(sql).map(({ key }) => key));
  return checkInput(v.array(OldTodoSchema), parseJson(part)).filter(
    ({ agent, text }) => !known.has(`${agent} ${text}`) && known.add(`${agent} ${text}`),
  );
}

/** No mail goes with them, so nobody is woken. */
function todoDrafts(context: Context, operator: string, todos: OldTodo[]): Draft[] {
  return todos.map(({ agent, text, date, priority = "normal" }, i) => {
    checkTextSize(Buffer.byteLength(text));
    refuseSecrets([text]);
    const { name } = agentNamed(context.team, agent);
    const set = newTask(
      context,
      { title: oneLine(text, 200), priority, creator: name, owner: name, lead: operator },
      i,
    );
    return taskDraft(operator, { task: set.id, step: "add", detail: date ? `${MARK} (${date})` : MARK, text, set });
  });
}

/** The batch is the request's one part. Answers with the number of tasks that it added, or would add. */
export const importTodosRule = defineRule({
  type: "task-import",
  operatorOnly: true,
  atHome: true,
  schema: v.object({ dryRun: v.boolean() }),
  decide: (context, { from, input, parts }) =>
    input.dryRun ? [] : todoDrafts(context, from, newTodos(context.db, parts)),
  answer: ({ db }, { input, parts }, events): number =>
    input.dryRun ? newTodos(db, parts).length : events.filter(({ type }) => type === taskEvent.type).length,
});
