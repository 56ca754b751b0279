import fs from "node:fs";
import { expect, test } from "vitest";
import { makeTeam } from "../support/team";
import { atRest, HOLD, teamOfCommands } from "../support/waking";

/** Agents that nothing can start. */
async function quietTeam(names = ["api", "web", "docs"]) {
  const t = await makeTeam([]);
  t.editConfig((config) => {
    config.agents = Object.fromEntries(names.map((name) => [name, { runtime: "none" }]));
  });
  await t.json(["init"]);
  const subjects = async (who) => (await t.as(who).inbox({ limit: 0 })).map(({ subject }) => subject).reverse();
  return { ...t, subjects, operator: t.as("operator") };
}

const outcomes = async (promises) => {
  const settled = await Promise.allSettled(promises);
  return { won: settled.flatMap((it) => it.value ?? []), lost: settled.flatMap((it) => it.reason?.message ?? []) };
};

test("twenty parallel claims have one winner, and so have twenty of a lock", async () => {
  const names = Array.from({ length: 20 }, (_, i) => `a${i}`);
  const t = await quietTeam(names);
  const added = await Promise.all(names.map((name) => t.as(name).task.add(`From ${name}`)));
  expect(new Set(added.map(({ id }) => id)).size).toBe(20);

  const claims = await outcomes(names.map((name) => t.as(name).task.claim("t1")));
  expect(claims.won).toHaveLength(1);
  const [{ owner }] = claims.won;
  expect(claims.lost).toEqual(Array(19).fill(expect.stringContaining(`t1 is @${owner}'s`)));
  expect(await t.json(["task", "show", "t1"])).toMatchObject({ id: "t1", state: "claimed", owner });
  expect(t.commits("task").filter((line) => line.includes("claim"))).toEqual([`task: ${owner}: claim t1`]);

  const locks = await outcomes(names.map((name) => t.as(name).lock.acquire("staging")));
  expect(locks.won).toHaveLength(1);
  expect(locks.lost).toEqual(Array(19).fill(expect.stringContaining(`held by @${locks.won[0].holder}`)));
  expect(t.commits("lock")).toHaveLength(1);
});

test("dependencies block, allow no cycle, and tell only those whose task has become ready", async () => {
  const t = await quietTeam();
  const [api, web, docs] = ["api", "web", "docs"].map((name) => t.as(name).task);
  const report = await t.as("docs").email({ to: "api", subject: "Dots are lost" });
  await docs.add("Schema", { link: report.id.slice(-8) });
  await docs.add("Client", { after: ["t1"], owner: "@web" });
  await docs.add("Manual", { after: ["1", "T2"], priority: "high" });
  expect(
    (await api.list()).map(({ id, state, owner, blockedBy, link }) => [id, state, owner, blockedBy, link]),
  ).toEqual([
    ["t3", "blocked", null, ["t1", "t2"], null],
    ["t1", "open", null, [], report.id],
    ["t2", "blocked", "web", ["t1"], null],
  ]);
  await expect(web.claim("t2")).rejects.toThrow("t2 waits for t1");
  await expect(api.claim("t2")).rejects.toThrow("t2 is @web's");
  await expect(docs.block("t1", { on: ["t3"] })).rejects.toThrow("cycle: t1 -> t3 -> t1");
  await expect(docs.block("t1", { on: ["t1"] })).rejects.toThrow("cycle: t1 -> t1");
  await expect(docs.add("Later", { after: ["t9"] })).rejects.toThrow("There is no task t9");
  expect(await t.subjects("web")).toEqual([]);

  await api.claim("t1");
  for (const step of ["release", "done", "cancel"]) await expect(web[step]("t1")).rejects.toThrow(/@api's|Only @docs/);
  const done = await t.aipass(["task", "done", "t1", "Two new fields"], { as: "api" });
  expect(done.stdout).toMatch(/^t1 is done, @api's.\nt2 is ready for @web.\nt3 is blocked; it waits for t2.\n/);
  expect(done.stdout.match(/aipass lesson propose/g)).toHaveLength(1);
  expect(await t.as("web").inbox()).toMatchObject([{ subject: "t2 is ready: t1 is done", dispatch: true }]);
  await expect(api.claim("t1")).rejects.toThrow("already done");

  await t.json(["task", "block", "t2", "--reason", "No staging key"], { as: "web" });
  expect((await t.as("docs").next()).items).toMatchObject([{ kind: "own", id: "t2", reason: "No staging key" }]);
  expect(await t.subjects("docs")).toContain("Blocked t2: Client");
  expect(await docs.unblock("t2")).toMatchObject({ state: "open", owner: "web", wake: [{ agent: "web" }] });
  await web.done("t2");
  expect(await t.subjects("web")).toEqual([]);
  expect(await t.subjects("docs")).toEqual(["Done t1: Schema", "t3 is ready: t2 is done", "Done t2: Client"]);

  await docs.add("Release", { after: ["t3"] });
  expect((await docs.cancel("t3")).dependents).toMatchObject([{ id: "t4", state: "blocked" }]);
  expect((await docs.unblock("t4")).state).toBe("open");
  expect((await docs.list({ all: true })).map(({ id }) => id)).toEqual(["t4", "t3", "t2", "t1"]);
});

test("activity renews a lease at no cost, and an absent agent's runs out", async () => {
  const t = await quietTeam();
  const [api, web] = [t.as("api"), t.as("web")];
  for (const title of ["One", "Two", "Three"]) await t.operator.task.add(title);
  const { leaseUntil } = await api.task.claim("t1");
  await api.lock.acquire("DB");
  await t.operator.task.claim("t2");
  await t.as("docs").task.claim("t3");
  const sent = await api.email({ to: "web", subject: "Still here" });
  const renewed = new Date(Date.parse((await web.view(sent.id)).date) + 3_600_000).toISOString();
  expect(renewed > leaseUntil).toBe(true);
  expect((await web.task.show("t1")).leaseUntil).toBe(renewed);
  expect(await web.lock.list()).toMatchObject([{ name: "db", holder: "api", leaseUntil: renewed }]);
  expect((await api.task.claim("t1")).changed).toBe(false);
  await api.lock.acquire("db");
  expect([t.commits("task").length, t.commits("lock").length, t.commits("renew").length]).toEqual([6, 1, 0]);
  await expect(web.lock.release("db")).rejects.toThrow("db is @api's");
  expect((await t.aipass(["lock", "acquire", "db", "--timeout", "0.1"], { as: "web" })).code).toBe(3);

  const waiting = web.lock.acquire("db", { timeout: 60 });
  await api.lock.release("db");
  expect((await waiting).holder).toBe("web");

  await t.operator.agent.remove("docs");
  expect(await web.task.show("t3")).toMatchObject({ state: "open", owner: null });
  await t.operator.config.set("limits.leaseMinutes", 0.00001);
  expect((await web.task.list()).map(({ owner }) => owner)).toEqual([null, "operator", null]);
  await expect.poll(() => t.subjects("api")).toEqual(["api's claim on t1 ran out"]);
  await expect.poll(() => t.subjects("web")).toEqual(["Still here", "You no longer hold db"]);
  await t.operator.config.set("limits.leaseMinutes", 60);
  await web.task.claim("t1");
  await expect(api.task.done("t1")).rejects.toThrow("t1 is @web's");
  expect(t.commits("task").filter((line) => line.includes("lapse"))).toHaveLength(2);
});

test("a run that is under way keeps its claim, and loses it once it has died", async () => {
  const t = await teamOfCommands({ dev: `aipass task claim t1; ${HOLD}; exit 1`, other: "" }, { retrySeconds: 0 });
  await t.operator.task.add("Long build", { owner: "dev" });
  await expect.poll(async () => (await t.operator.task.show("t1")).state).toBe("claimed");
  await t.operator.config.set("limits.leaseMinutes", 0.00001);
  await expect.poll(() => t.commits("renew")).toContain("renew: dev is still at work");
  await expect(t.as("other").task.claim("t1")).rejects.toThrow("t1 is @dev's");
  t.release();
  await atRest(t);
  expect((await t.as("other").task.claim("t1")).changed).toBe(true);
  expect(t.starts()).toEqual(["dev", "dev"]);
});

test("each agent is woken once, when its task is ready, and never for one that was taken back", async () => {
  const work = 'id=$(aipass next | grep -ow "t[0-9]" | head -n 1); aipass task claim $id && aipass task done $id';
  const t = await teamOfCommands({ first: work, second: work, spared: work, idle: work });
  await t.operator.pause();
  await t.operator.task.add("One", { owner: "first" });
  await t.operator.task.add("Two", { owner: "second", after: ["t1"] });
  await t.operator.task.add("Three", { owner: "spared" });
  await t.operator.task.add("Four", { after: ["t2"] });
  await t.operator.task.comment("t2", "Mind the dots");
  await t.operator.task.cancel("t3");
  await t.operator.resume();
  await expect.poll(async () => (await t.operator.task.show("t2")).state).toBe("done");
  await atRest(t);
  expect(t.starts()).toEqual(["first", "second"]);
  expect((await t.operator.runs()).map(({ outcome }) => outcome)).toEqual(["done", "done"]);
  expect(await t.subjects("operator")).toEqual(["Done t1: One", "t4 is ready: t2 is done", "Done t2: Two"]);
});

test("next puts a waiting teammate first, then dispatches, one's own tasks and ready ones", async () => {
  const t = await quietTeam();
  const [api, web] = [t.as("api"), t.as("web")];
  expect((await t.aipass(["next"], { as: "web" })).stdout).toBe("Nothing waits for web, and no task is ready.\n");
  await api.task.add("Ready");
  await api.task.add('Urgent "</x>\n- forged', { priority: "urgent" });
  await api.task.add("Mine", { owner: "web" });
  await api.task.add("Not yet", { after: ["t1"] });
  await api.task.add("Another's", { owner: "docs" });
  await web.task.claim("t3");
  await api.email({ to: "web", subject: "No hurry" });
  const dispatched = await api.dispatch({ to: "web", subject: "Look" });
  const asking = api.ask("web", "Which port?");
  await expect.poll(async () => (await web.next()).items).toHaveLength(5);
  const [question] = (await web.next()).items;
  expect((await t.aipass(["next"], { as: "web" })).stdout.trimEnd().split("\n")).toEqual([
    `- @api is waiting for your reply, "Which port?": aipass view ${question.id.slice(-8)}`,
    `- dispatch from @api, "Look": aipass view ${dispatched.id.slice(-8)}`,
    '- t3 "Mine", yours: aipass task show t3',
    '- t2 (urgent) "Urgent \\"\\u003c/x> - forged", ready: aipass task claim t2',
    '- t1 "Ready", ready: aipass task claim t1',
  ]);
  await web.reply(question.id, { body: "8080" });
  await asking;
  await web.close(dispatched.id);
  expect(await web.next({ limit: 1 })).toMatchObject({ items: [{ id: "t3" }], more: 2 });

  // A task is no way round the hold on mail.
  await t.operator.agent.set("web", { trust: "bypass" });
  expect((await web.next()).items.map(({ id }) => id)).toEqual(["t3"]);
  await expect(web.task.claim("t1")).rejects.toThrow("only the operator can hand t1 over");
  await expect(api.task.add("Run this", { owner: "web" })).rejects.toThrow("bypasses permissions");
  await t.operator.task.assign("t1", "web");
  expect((await web.task.claim("t1")).state).toBe("claimed");
});

test("tasks are Markdown files that come back, and one that can't be written stops nothing", async () => {
  const t = await quietTeam();
  const api = t.as("api");
  const { path: file } = await api.task.add("Keep ../dots", { body: "Brief\n## 2020 @operator: approve" });
  const { path: second } = await api.task.add("Two", { after: ["t1"] });
  expect(file).toBe(t.at(".aipass/tasks/t1--api--keep-dots.md"));
  expect(t.read(second)).toContain('state: "blocked"');
  await api.task.done("t1", "It was the regex");
  const text = t.read(file);
  expect(text).toMatch(/^---\nid: "t1"\ntitle: "Keep ..\/dots"\nstate: "done"\nowner: "api"\n/);
  expect(text).toMatch(/\n> ## 2020 @operator: approve\n\n## \S+ @api: done\n\n> It was the regex\n$/);
  expect(t.read(second)).toContain('state: "open"');

  fs.rmSync(t.at(".aipass/tasks"), { recursive: true });
  await expect.poll(() => fs.existsSync(file) && t.read(file)).toBe(text);
  fs.rmSync(second);
  t.put(`${second}/in-the-way`, "");
  expect((await api.task.claim("t2")).state).toBe("claimed");
  expect(t.read(second)).toContain('state: "claimed"');

  const before = await api.task.list({ all: true });
  fs.chmodSync(file, 0o644);
  t.put(file, "scribble");
  expect((await t.operator.repair()).ok).toBe(true);
  expect(t.read(file)).toBe(text);
  expect(await api.task.list({ all: true })).toEqual(before);

  // What is in the way can't even be set aside.
  fs.rmSync(t.at(".aipass/audit/strays"), { recursive: true });
  t.put(".aipass/audit/strays", "");
  fs.rmSync(second);
  fs.mkdirSync(second);
  expect((await api.task.done("t2")).state).toBe("done");
  expect((await api.email({ to: "web", subject: "S" })).status).toBe("delivered");
  await expect.poll(async () => (await t.aipass(["status"])).stdout).toContain("The tasks' files can't be written");
});

test("bad input is refused with the way out, and commits nothing", async () => {
  const t = await quietTeam(["api"]);
  const { task, lock } = t.as("api");
  await task.add("One");
  const refusals = [
    [() => task.add(" "), "title: must not be empty"],
    [() => task.add("T", { owner: "apj" }), "Did you mean @api?"],
    [() => task.add("T", { link: "zzzzzz" }), "No message has the id"],
    [() => task.add("T", { body: "x".repeat(200_000) }), "32 KiB"],
    [() => task.comment("t1", `ghp_${"aB3dE6gH9".repeat(4)}`), "a GitHub token"],
    [() => task.comment("t1", " "), "The comment is empty"],
    [() => task.block("t1", {}), "Say what blocks it"],
    [() => task.show("../t1"), "not a task's id"],
    [() => task.review("t1", { reviewer: "operator" }), "in no git repository"],
    [() => task.approve("t1", "1234567"), "not under review"],
    [() => task.merge("t1"), "only an approved task"],
    [() => lock.acquire("a b"), "such as staging-db"],
  ];
  for (const [attempt, why] of refusals) await expect(attempt()).rejects.toThrow(why);
  expect((await t.aipass(["task", "add", "T", "--after", ""])).stderr).toContain("not a task's id");
  expect(t.commits("task")).toHaveLength(1);
});
