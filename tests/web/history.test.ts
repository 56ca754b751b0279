import { expect, test } from "vitest";
import { callerAt } from "../../src/client/caller";
import { ask } from "../../src/client/link";
import { historyFeature } from "../../src/features/monitor/history/feature";
import { servePage } from "../support/page";
import { ANSWER, atRest, teamOfCommands } from "../support/waking";

test("threads and their messages come in pages, with nothing missed or given twice", async () => {
  const t = await teamOfCommands({ api: {}, web: {}, db: {} }, { mailPerMinute: 0 });
  const call = await (await servePage(t)).calls();
  const first = await t.as("api").email({ to: "web", subject: "Long", body: "x".repeat(20_000) });
  await Promise.all(Array.from({ length: 44 }, (_, i) => t.as("api").email({ to: "db", subject: `Short ${i}` })));
  await Promise.all(Array.from({ length: 29 }, (_, i) => t.as("web").reply(first.id, `Reply ${i}`)));

  const pages = [await call("page/threads"), await call("page/threads", { page: 1 })];
  expect(pages.map(({ rows, more }) => [rows.length, more])).toEqual([
    [40, true],
    [5, false],
  ]);
  expect(new Set(pages.flatMap(({ rows }) => rows.map(({ subject }) => subject))).size).toBe(45);
  expect(pages[0].rows[0]).toMatchObject({ subject: "Long", count: 30, last: { from: "web" } });
  expect((await call("page/threads", { member: "web" })).rows).toMatchObject([{ subject: "Long" }]);
  expect((await call("page/threads", { member: "db", page: 1 })).rows).toHaveLength(4);
  expect((await call("page/search", { words: "short", page: 1 })).rows).toHaveLength(4);
  for (let i = 0; i < 30; i++) t.put(`agents/api/.aipass/memory/${i}.md`, "short");
  const found = await Promise.all([0, 1].map((page) => call("page/search", { words: "short", from: "api", page })));
  const ids = found.flatMap(({ rows }) => rows.map(({ id }) => id));
  expect([ids.length, new Set(ids).size]).toEqual([74, 74]);

  const start = await call("page/thread", { id: first.id });
  expect([start.page, start.rows.length, start.more]).toEqual([1, 5, false]);
  expect(start.rows[0]).toMatchObject({ id: first.id, commit: first.commit, cut: true, states: { web: "done" } });
  expect(await call("page/body", { id: first.id })).toHaveLength(20_000);
  expect((await call("page/thread", { id: first.id, page: 0 })).rows).toHaveLength(25);
  expect(await call("page/traffic")).toEqual({
    messages: 74,
    pairs: [
      { from: "api", to: "db", count: 44 },
      { from: "web", to: "api", count: 29 },
      { from: "api", to: "web", count: 1 },
    ],
  });

  const agent = callerAt({ cwd: t.dirOf("api"), env: t.env });
  for (const { type } of historyFeature.rules) await expect(ask(agent, type, {})).rejects.toThrow("Only the operator");
});

test("a run's chain goes back to the error, and on to its reply; both are counted over time", async () => {
  const t = await teamOfCommands({
    api: `aipass close $AIPASS_MESSAGES; [ -e asked ] || { touch asked; aipass dispatch @db "Add a default"; }`,
    db: `echo working on it; ${ANSWER}`,
  });
  const call = await (await servePage(t)).calls();
  const began = Math.floor(Date.now() / 900_000) * 900_000;
  const error = await t.as("api").errors.report("Error: no total");
  await t.as("api").errors.report("Error: no total");
  await atRest(t);

  const [{ id }] = (await call("page/runs", { agent: "db" })).rows;
  const read = async () => (await call("page/run", { id })).chain;
  const chain = {
    cut: false,
    links: [
      { error: { id: error.id, count: 2 } },
      { mail: { from: "aipass", to: ["api"], dispatch: true } },
      { run: { agent: "api" } },
      { mail: { from: "api", subject: "Add a default" } },
      { run: { id, outcome: "done" } },
      { mail: { from: "db", to: ["api"] }, woke: [{ agent: "api" }] },
    ],
  };
  expect(await read()).toMatchObject(chain);
  expect((await call("page/log", { id })).text).toMatch(/^working on it\n/);

  const edges = [began - 3_600_000, began, began + 3_600_000];
  expect((await call("page/errors", { edges })).bars).toEqual([
    { owners: {}, errors: {} },
    { owners: { api: 2 }, errors: { [error.id]: 2 } },
  ]);
  expect(await call("page/spend", { edges })).toMatchObject([
    [],
    [
      { agent: "api", runs: 2 },
      { agent: "db", runs: 1 },
    ],
  ]);
});
