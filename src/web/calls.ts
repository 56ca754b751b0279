// What the page may ask for. Each call is a client function, made as the operator.

import * as v from "valibot";
import type { Caller } from "../client/caller";
import { startWriter } from "../client/control";
import { ask } from "../client/link";
import { checkInput } from "../events/feature";
import type { chainRule } from "../features/monitor/history/chain";
import { PAGE, type Paged, PageSchema, paged } from "../features/monitor/history/paging";
import type { errorCountsRule, spendRule } from "../features/monitor/history/series";
import type { bodyRule, threadPageRule, threadsRule, trafficRule } from "../features/monitor/history/threads";
import { TASK_STATES } from "../features/tasks/task";
import { PRIORITIES } from "../message/format";
import { close, view } from "../verbs/mail/read";
import { bugs } from "../verbs/mail/report-form";
import { search } from "../verbs/mail/search";
import { dispatch, email, send } from "../verbs/mail/send";
import { readLog } from "../verbs/monitor/run-log";
import { listTasks, showTask } from "../verbs/tasks/steps";
import { approve, pause, reject, runById, runs, stop } from "../verbs/wake/runs";
import { listErrors, showError, stepError } from "../verbs/watch/errors";

/** `input` is there for its type. */
interface Call<Input, Answer> {
  (operator: Caller, input: unknown): Promise<Answer>;
  input?: Input;
}

function call<Entries extends v.ObjectEntries, Answer>(
  entries: Entries,
  run: (operator: Caller, input: v.InferOutput<v.ObjectSchema<Entries, undefined>>) => Promise<Answer>,
): Call<v.InferInput<v.ObjectSchema<Entries, undefined>>, Answer> {
  return async (operator, input) => run(operator, checkInput(v.object(entries), input));
}

/** One page of a listing that takes only a limit. */
async function pageOf<Row>(page: number, list: (limit: number) => Promise<Row[]>): Promise<Paged<Row>> {
  return paged((await list((page + 1) * PAGE + 1)).slice(page * PAGE), (row) => row);
}

const text = v.string();
const maybe = v.optional(text);
const flag = v.optional(v.boolean(), false);
const [id, page, edges] = [text, PageSchema, v.array(v.number())];

/** The page asks these by itself, so they start no writer. */
const QUERIES = {
  traffic: call({}, (me) => ask<typeof trafficRule>(me, "history-traffic", {})),
  threads: call({ member: maybe, page }, (me, input) => ask<typeof threadsRule>(me, "history-threads", input)),
  thread: call({ id, page: v.optional(v.number()) }, (me, input) =>
    ask<typeof threadPageRule>(me, "history-thread", input),
  ),
  body: call({ id }, (me, input) => ask<typeof bodyRule>(me, "history-body", input)),
  search: call({ words: text, from: maybe, page }, async (me, { words, from, page }) => {
    const terms = words.match(/"[^"]*"|[^\s"]+/g) ?? [];
    const { notes, mail, complete } = await search(me, terms, { from, limit: (page + 1) * PAGE + 1 });
    // All the notes come first, since a share of each page would shift what the next one starts with.
    return { ...(await pageOf(page, async () => [...notes, ...mail])), complete };
  }),
  bugs: call({ owner: maybe, open: flag, page }, (me, { page, ...only }) =>
    pageOf(page, (limit) => bugs(me, { ...only, limit })),
  ),
  tasks: call({ state: v.picklist(TASK_STATES), owner: maybe, page }, (me, { page, ...only }) =>
    pageOf(page, (limit) => listTasks(me, { ...only, limit })),
  ),
  task: call({ id }, (me, { id }) => showTask(me, id)),
  runs: call({ agent: maybe, page }, (me, { agent, page }) => pageOf(page, (limit) => runs(me, { agent, limit }))),
  run: call({ id }, async (me, { id }) => {
    const run = await runById(me, id);
    return { run, chain: await ask<typeof chainRule>(me, "history-chain", { id: run.id }) };
  }),
  log: call({ id, page, raw: flag }, async (me, input) => readLog(me.team.paths, input)),
  spend: call({ edges }, (me, input) => ask<typeof spendRule>(me, "history-spend", input)),
  errors: call({ owner: maybe, edges, page }, async (me, { owner, edges, page }) => {
    const errors = await pageOf(page, (limit) => listErrors(me, { owner, limit }));
    const ids = errors.rows.map(({ id }) => id);
    return { ...errors, bars: await ask<typeof errorCountsRule>(me, "history-errors", { edges, ids }) };
  }),
  error: call({ id, edges }, async (me, { id, edges }) => {
    const error = await showError(me, id);
    return { error, bars: await ask<typeof errorCountsRule>(me, "history-errors", { edges, ids: [error.id] }) };
  }),
};

const CALLS = {
  ...QUERIES,
  send: call(
    { to: v.array(text), subject: text, body: text, priority: v.optional(v.picklist(PRIORITIES)), wake: flag },
    (me, { wake, ...mail }) => (wake ? dispatch : email)(me, mail),
  ),
  reply: call(
    { id, body: text, wake: flag, all: flag, to: v.optional(v.array(text)) },
    (me, { id, body, wake, all, to }) => send(me, { inReplyTo: id, to, replyAll: all, dispatch: wake }, { body }),
  ),
  read: call({ id }, async (me, { id }) => (await view(me, id)).state),
  close: call({ id }, (me, { id }) => close(me, [id])),
  approve: call({ id, always: flag }, (me, { id, always }) => approve(me, id, always)),
  reject: call({ id, reason: maybe }, (me, { id, reason }) => reject(me, id, reason)),
  pause: call({ paused: v.boolean() }, (me, { paused }) => pause(me, paused)),
  stop: call({ agent: text }, (me, { agent }) => stop(me, agent)),
  "error-step": call({ id, step: v.picklist(["mute", "unmute", "resolve"]) }, (me, { id, step }) =>
    stepError(me, id, step),
  ),
  "start-writer": call({}, startWriter),
};

export type CallName = keyof typeof CALLS;
export type InputOf<Name extends CallName> = NonNullable<(typeof CALLS)[Name]["input"]>;
export type AnswerOf<Name extends CallName> = Awaited<ReturnType<(typeof CALLS)[Name]>>;

export function callOf(name: string): Call<unknown, unknown> | undefined {
  if (!Object.hasOwn(CALLS, name)) return undefined;
  return (me, input) => CALLS[name as CallName]({ ...me, startsNoWriter: name in QUERIES }, input);
}
