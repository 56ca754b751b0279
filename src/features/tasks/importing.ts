// Takes todos that the operator read from AIPass. An agent wrote each, so it is the task's creator, and trust applies as to its mail.

import * as v from "valibot";
import { oneLine } from "../../base/text";
import type { Draft } from "../../events/event";
import { type Context, checkInput, type Db, defineRule } from "../../events/feature";
import { PRIORITIES } from "../../message/format";
import { parseJson } from "../../team/config";
import { agentNamed } from "../../team/team";
import { refuseSecrets, TextSchema } from "../mail/admit";
import { type StoredTask, taskEvent } from "./store";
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
function todoDrafts({ db, team, now }: Context, operator: string, todos: OldTodo[]): Draft[] {
  const last = db.get<{ n: number }>("SELECT max(rowid) AS n FROM tasks")?.n ?? 0;
  return todos.map(({ agent, text, date, priority = "normal" }, i) => {
    checkTextSize(Buffer.byteLength(text));
    refuseSecrets([text]);
    const [id, { name }, at] = [`t${last + i + 1}`, agentNamed(team, agent), now.toISOString()];
    const set: StoredTask = {
      ...{ id, title: oneLine(text, 200), state: "open", owner: name, priority, creator: name, lead: operator },
      ...{ role: null, tried: [], created: at, updated: at, after: [], link: null },
      ...{ reason: null, thread: null, review: null, check: null, landed: null },
    };
    const detail = date ? `${MARK} (${date})` : MARK;
    return taskEvent.draft(operator, { task: id, step: "add", detail, text, set }, { trailers: { Task: id } });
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
