import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { makeTeam, scratch } from "../support/team";
import { mail, put, registry, TOKEN } from "./fixture";

const backlog = (...todos) => ({
  entries: todos.map((entry) => ({ rolled: "2026-10-02", reason: "overflow", entry })),
});

test("open todos become their agents' tasks, once, and wake nobody until one is handed out", async () => {
  const t = await makeTeam([]);
  const operator = t.as("operator");
  const long = `Rewrite\n${"it ".repeat(100)}all`;
  const vat = { number: 1, date: "2026-09-01", task: "Check VAT", priority: "high" };
  const old = put(scratch(), {
    "A_REGISTRY.json": { branches: [{ email: "@billing", path: "src/Money" }, ...registry("search", "deck").branches] },
    ".backup/todo/Money/backlog.json": backlog(
      ...[vat, { ...vat, number: 7 }, { task: "Shipped", status: "done" }, { task: `Use ${TOKEN}` }],
      ...[{ task: long, status: "open", priority: "medium" }, "請求書", { task: "x".repeat(40_000) }],
    ),
    ".backup/todo/gone/backlog.json": backlog("Lost"),
    ".backup/todo/deck/backlog.json": { todos: 1 },
    "src/Money/.trinity/local.json": { active_tasks: { today_focus: "First session — explore codebase and more" } },
    "search/.trinity/local.json": {
      active_tasks: {
        today_focus: "Check VAT",
        recently_completed: ["Stemming"],
        pending: [
          { task: "Reindex", why: "Slow" },
          { name: "Old", status: "Completed" },
        ],
        synonyms: { status: "open" },
      },
    },
    "deck/.trinity/local.json": { active_tasks: ["Launch"] },
  });

  const planned = await operator.import(old, { dryRun: true });
  expect([planned.tasks, t.commits("task")]).toEqual([{ added: 7, known: 1 }, []]);
  expect(planned.skipped.map((it) => `${path.basename(path.dirname(it.path))}: ${it.reason}`)).toEqual([
    "Money: it holds what looks like a GitHub token",
    "Money: it is over a task's limit of 32 KiB",
    "deck: it holds no todos in a known form",
    "gone: no imported agent has a directory of that name",
  ]);
  expect((await t.aipass(["import", old])).stdout).toContain("Added 7 tasks");
  const tasks = await operator.task.list();
  expect(
    tasks.map(({ owner, state, priority, title }) => `${owner} ${state} ${priority} ${title.slice(0, 20)}`),
  ).toEqual([
    "billing open high Check VAT",
    "billing open normal Rewrite it it it it ",
    "billing open normal 請求書",
    "search open normal Check VAT",
    "search open normal Reindex why: Slow",
    "search open normal synonyms",
    "deck open normal Launch",
  ]);
  expect(await operator.task.show("t2")).toMatchObject({ body: long, creator: "billing", lead: "operator" });

  await operator.task.cancel("t1");
  await operator.task.set("t2", { title: "Renamed" });
  await operator.writer.stop();
  fs.rmSync(t.at(".aipass/run"), { recursive: true });
  put(old, { "deck/.trinity/local.json": { active_tasks: ["Land", "Launch"] } });
  expect((await operator.import(old)).tasks).toEqual({ added: 1, known: 8 });
  expect(await operator.task.list({ all: true })).toHaveLength(8);
  expect([t.commits("wake"), t.files("search"), t.files("deck")]).toEqual([[], [], []]);
  expect((await operator.verify({ full: true })).problems).toEqual([]);

  const started = await t.json(["task", "assign", "t7", "@deck", "Begin"]);
  expect(started.wake.map(({ agent }) => agent)).toEqual(["deck"]);
});

test("more todos than a minute's limit, or than one batch, all come", async () => {
  const t = await makeTeam([]);
  const old = put(scratch(), {
    "A_REGISTRY.json": registry("api"),
    "api/.trinity/passport.json": {},
    ".backup/todo/api/backlog.json": backlog(...Array.from({ length: 520 }, (_, i) => `Todo ${i}`)),
  });
  expect((await t.as("operator").import(old)).tasks).toEqual({ added: 520, known: 0 });
  expect([t.commits("task").length, t.commits("wake").length, t.commits("mail").length]).toEqual([520, 0, 0]);
});

test("@aipass comes under another name, with its mail and its todos", async () => {
  const t = await makeTeam([]);
  const old = put(scratch(), {
    "AIPASS_REGISTRY.json": registry("aipass", "api"),
    "aipass/.ai_mail.local/inbox.json": [mail("a1", "@api", "Question", 1, { sent_id: "s1" })],
    "aipass/.ai_mail.local/sent/s2.json": mail("s2", "@aipass", "Answer", 2, { to: "@api", in_reply_to: "a1" }),
    "api/.ai_mail.local/inbox.json": [mail("b1", "@aipass", "Answer", 2, { sent_id: "s2" })],
    "api/.ai_mail.local/sent/s1.json": mail("s1", "@api", "Question", 1, { to: "@aipass" }),
    ".backup/todo/aipass/backlog.json": backlog("Greet"),
  });
  const { stdout } = await t.aipass(["import", old]);
  expect(stdout).toContain("The name @aipass is reserved here, so that agent is @aipass.aipass");
  expect(stdout).not.toContain("Skipped");
  const [answer] = await t.as("api").inbox();
  expect((await t.as("operator").thread(answer.id)).map(({ from, to }) => `${from} > ${to}`)).toEqual([
    "api > aipass.aipass",
    "aipass.aipass > api",
  ]);
  expect((await t.as("api").reply(answer.id, "Thanks")).to).toEqual(["aipass.aipass"]);
  expect(await t.as("operator").task.list()).toMatchObject([{ owner: "aipass.aipass", title: "Greet" }]);
  expect(await t.as("operator").import(old)).toMatchObject({
    agents: [{ name: "aipass.aipass", renamedFrom: "aipass", added: false }, { name: "api" }],
    mail: { added: 0, known: 2 },
  });
});
