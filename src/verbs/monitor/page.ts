// What the page shows. It asks for these by itself, so they start no writer.

import { totalCost } from "../../base/cost";
import type { Caller } from "../../client/caller";
import { ask } from "../../client/link";
import type { chainRule } from "../../features/monitor/history/chain";
import { PAGE, type Paged, paged } from "../../features/monitor/history/paging";
import type { errorCountsRule, spendRule } from "../../features/monitor/history/series";
import type { evidenceRule, landingStateRule } from "../../features/monitor/history/tasks";
import type { bodyRule, threadPageRule, threadsRule, trafficRule } from "../../features/monitor/history/threads";
import type { tasksSinceRule } from "../../features/monitor/work";
import { rolesOf } from "../../features/tasks/roles";
import { TASK_STATES } from "../../features/tasks/task";
import type { Fields, InputOf } from "../fields";
import * as field from "../fields";
import { mergedWith } from "../landing/diff";
import { fileDiffs, filePatch } from "../landing/diff-by-file";
import { readAttachment } from "../mail/attachments";
import { listReports } from "../mail/reports";
import { search, timeFilter } from "../mail/search";
import { listTasks } from "../tasks/steps";
import type { Verb } from "../verb";
import { runById, runs } from "../wake/runs";
import { listErrors, showError } from "../watch/errors";
import { draftsOf, keepDraft, look } from "./page-state";
import { readCheckLog, readLog } from "./run-log";

/** One page of a listing that takes only a limit. */
async function pageOf<Row>(list: (limit: number) => Promise<Row[]>, page = 0): Promise<Paged<Row>> {
  return paged((await list((page + 1) * PAGE + 1)).slice(page * PAGE), (row) => row);
}

function query<Name extends string, Input extends Fields, Result>(
  name: Name,
  input: Input,
  run: (operator: Caller, input: InputOf<Input>) => Result | Promise<Result>,
): Verb<`page ${Name}`, Input, Result, Result, undefined> {
  return { name: `page ${name}`, access: "operator", input, run, page: { automatic: true } };
}

const [text, page, id] = [field.text(), field.count(), field.required(field.text())];
const [seen, index] = [id, field.required(field.count())];
const edges = field.required(field.typed<number[]>({ kind: "numbers" }));

export const verbs = [
  query("traffic", {}, (me) => ask<typeof trafficRule>(me, "history-traffic", {})),
  query("threads", { member: text, page }, (me, input) => ask<typeof threadsRule>(me, "history-threads", input)),
  query("thread", { id, page }, (me, input) => ask<typeof threadPageRule>(me, "history-thread", input)),
  query("body", { id }, (me, input) => ask<typeof bodyRule>(me, "history-body", input)),
  query("search", { words: field.required(text), from: text, page }, async (me, { words, from, page = 0 }) => {
    const terms = words.match(/"[^"]*"|[^\s"]+/g) ?? [];
    const { notes, mail, complete } = await search(me, terms, { from, limit: (page + 1) * PAGE + 1 });
    // All the notes come first, since a share of each page would shift what the next one starts with.
    return { ...(await pageOf(async () => [...notes, ...mail], page)), complete };
  }),
  query("bugs", { owner: text, open: field.toggle(), page }, (me, { page, ...only }) =>
    pageOf((limit) => listReports(me, { ...only, limit }), page),
  ),
  query("tasks", { state: field.choice(TASK_STATES), owner: text, page }, (me, { page, ...only }) =>
    pageOf((limit) => listTasks(me, { ...only, limit }), page),
  ),
  query("runs", { agent: text, page }, (me, { agent, page }) => pageOf((limit) => runs(me, { agent, limit }), page)),
  query("run", { id }, async (me, { id }) => {
    const run = await runById(me, id);
    return { run, chain: await ask<typeof chainRule>(me, "history-chain", { id: run.id }) };
  }),
  query("log", { id, page, raw: field.toggle() }, ({ team }, { id, page = 0, raw = false }) =>
    readLog(team.paths, { id, page, raw }),
  ),
  // The first bar is cut, so that the total is that of `digest --since`.
  query("spend", { edges, hours: field.count() }, (me, { edges: [first = 0, ...rest], hours }) =>
    ask<typeof spendRule>(me, "history-spend", {
      edges: [hours ? Math.max(0, Date.now() - hours * 3_600_000) : first, ...rest],
    }),
  ),
  query("news", { since: field.required(text) }, async (me, input) => {
    const since = timeFilter(input.since) as string;
    const [spent = []] = await ask<typeof spendRule>(me, "history-spend", { edges: [Date.parse(since), 1e14] });
    const runs = spent.reduce((sum, it) => sum + it.runs, 0);
    return {
      since,
      runs,
      cost: totalCost(spent),
      tasks: await ask<typeof tasksSinceRule>(me, "tasks-since", { since }),
    };
  }),
  query("landing", {}, (me) => ask<typeof landingStateRule>(me, "history-landing", {})),
  query("evidence", { id }, (me, input) => ask<typeof evidenceRule>(me, "history-task", input)),
  query("diff", { id, seen }, (me, input) => fileDiffs(me, input.id, input.seen)),
  query("merged-with", { id }, (me, input) => mergedWith(me, input.id)),
  query("patch", { id, seen, index }, (me, input) => filePatch(me, input.id, input.seen, input.index)),
  query("check", { id }, ({ team }, input) => readCheckLog(team.paths, input.id)),
  query("file", { id, index }, async (me, input) =>
    (await readAttachment(me, input.id, input.index)).toString("base64"),
  ),
  query("roles", {}, ({ team }) => rolesOf(team)),
  query("look", { arrives: field.toggle() }, ({ team }, { arrives = false }) => look(team.paths, arrives)),
  query("drafts", {}, ({ team }) => draftsOf(team.paths)),
  query("draft", { id, fields: text }, ({ team }, input) => keepDraft(team.paths, input.id, input.fields)),
  query("errors", { owner: text, edges, page }, async (me, { owner, edges, page }) => {
    const errors = await pageOf((limit) => listErrors(me, { owner, limit }), page);
    const ids = errors.rows.map(({ id }) => id);
    return { ...errors, bars: await ask<typeof errorCountsRule>(me, "history-errors", { edges, ids }) };
  }),
  query("error", { id, edges }, async (me, { id, edges }) => {
    const error = await showError(me, id);
    return { error, bars: await ask<typeof errorCountsRule>(me, "history-errors", { edges, ids: [error.id] }) };
  }),
];
