// An AIPass agent's open work: the todos that overflowed into its backlog, and the `active_tasks` of older memory files.
import path from "node:path";
import * as v from "valibot";
import { isTree } from "../../base/tree";
import type { OldTodo } from "../../features/tasks/importing";
import { PRIORITIES } from "../../message/format";
import type { Branch } from "./registry";
import { rowOf, type Source, textOf } from "./source";

const MAX_TEXT = 32 * 1024;
const TEXT_FIELDS = ["task", "title", "text", "description"];
const ENDED = /^\W*(done|completed?|closed|finished|resolved|cancell?ed|dropped)(?![a-z])/i;
/** Headings in `active_tasks` under which there is no open work, such as `recently_completed`. */
const NO_WORK = /(^|_)(done|completed|closed|finished|updated|date|status|meta)(_|$)/i;
/** AIPass's set-up gave every new agent such a focus. */
const PLACEHOLDER = /^(first session\W+explore codebase.*|none|n\/a|-*)$/i;

function todoOf(source: Source, { name }: Branch, file: string, entry: unknown, item: string): OldTodo | [] {
  const { number: _, id: __, date, priority, status, ...rest } = isTree(entry) ? entry : rowOf({ task: entry });
  if (ENDED.test(textOf(status)) || rest.done === true || rest.completed === true) return [];
  // A field of some other version is kept under its name.
  const others = Object.entries(rest).filter(([field, it]) => !TEXT_FIELDS.includes(field) && textOf(it));
  const said = [...TEXT_FIELDS.map((field) => rest[field]), ...others.map(([field, it]) => ({ [field]: it }))];
  const text = said.map(textOf).filter(Boolean).join("\n").trim();
  if (PLACEHOLDER.test(text) || source.holdsSecret(text, file, item)) return [];
  if (Buffer.byteLength(text) > MAX_TEXT) return source.skip(file, "it is over a task's limit of 32 KiB", item) ?? [];
  const day = textOf(date).slice(0, 10);
  return {
    ...{ agent: name, text, date: v.is(v.pipe(v.string(), v.isoDate()), day) ? day : undefined },
    priority: PRIORITIES.find((it) => it === textOf(priority).toLowerCase()),
  };
}

/** Each heading holds a task or a list of them, or is itself a task's name. */
function activeEntries(value: unknown): unknown[] {
  if (!isTree(value)) return [value].flat();
  return Object.entries(value).flatMap(([heading, it]) => {
    if (NO_WORK.test(heading)) return [];
    return isTree(it) && !TEXT_FIELDS.some((field) => field in it) ? { title: heading, ...it } : it;
  });
}

function activeTasks(source: Source, branch: Branch): OldTodo[] {
  const file = path.join(branch.dir, ".trinity", "local.json");
  const entries = activeEntries(source.row(file).active_tasks);
  return entries.flatMap((entry, i) => todoOf(source, branch, file, entry, `active_tasks, entry ${i + 1}`));
}

/** Its folder has the name of its agent's directory, which need not be the agent's name. */
function backlog(source: Source, folder: string, branches: Branch[]): OldTodo[] {
  const file = path.join(folder, "backlog.json");
  const content = source.json(file);
  if (!content) return [];
  const { entries } = rowOf(content);
  if (!Array.isArray(entries)) return source.skip(file, "it holds no todos in a known form") ?? [];
  const wanted = path.basename(folder).toLowerCase();
  const [branch, another] = branches.filter(({ dir }) => path.basename(dir).toLowerCase() === wanted);
  if (!branch || another)
    return source.skip(file, `${another ? "more than one" : "no"} imported agent has a directory of that name`) ?? [];
  return entries.flatMap((it, i) => todoOf(source, branch, file, rowOf(it).entry ?? it, `entry ${i + 1}`));
}

export function readTodos(source: Source, root: string, branches: Branch[]): OldTodo[] {
  return [
    ...source.list(path.join(root, ".backup", "todo"), "").flatMap((folder) => backlog(source, folder, branches)),
    ...branches.flatMap((branch) => activeTasks(source, branch)),
  ];
}
