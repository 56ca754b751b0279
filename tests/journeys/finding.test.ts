import fs from "node:fs";
import { expect, test } from "vitest";
import { teamOfCommands } from "../support/waking";

async function teamWithMail() {
  const t = await teamOfCommands({ api: {}, web: {}, docs: {}, root: { trust: "bypass" } });
  const first = await t
    .as("api")
    .email({ to: "web", subject: "refused", body: "Hello.\nThe connection refused us at the café." });
  await t.as("web").reply(first.id, "Refused connections are retried");
  await t.as("web").email({ to: "docs", subject: "chinese", body: "数据库连接超时了" });
  await t.as("api").email({ to: "docs", subject: "japanese", body: "データベースの接続がタイムアウトしました" });
  await t.as("docs").bug({ to: "@api", subject: "bug", objective: "The connection drops", where: "x" });
  await t.as("api").email({ to: "root", subject: "held", body: "a held connection" });
  return { t, first };
}

test("search finds words, phrases, Chinese and Japanese, newest first, and never held mail", async () => {
  const { t } = await teamWithMail();
  const found = async (...args) => (await t.json(["search", ...args], { as: "docs" })).map(({ subject }) => subject);
  for (const [args, subjects] of [
    [["CONNECTION"], ["bug", "refused"]],
    [
      ["connection*", "refused"],
      ["Re: refused", "refused"],
    ],
    [["connection refused"], ["refused"]],
    [['cafe "refused us"'], ["refused"]],
    [["refused connection"], []],
    [["连接"], ["chinese"]],
    [["接连"], []],
    [["タイムアウト", "接続"], ["japanese"]],
    [["connection", "--from", "@docs"], ["bug"]],
    [["connection", "--to", "web"], ["refused"]],
    [["--kind", "bug"], ["bug"]],
    [
      ["connection", "--since", "1h"],
      ["bug", "refused"],
    ],
    [["connection", "--since", "2999-01-01"], []],
    [["body: NEAR(a b) OR ^x -y"], []],
  ]) {
    expect(await found(...args), args.join()).toEqual(subjects);
  }
  expect((await t.aipass(["search", "café"])).stdout).toContain("> The connection refused us at the café.");
  expect((await t.aipass(["search", "x", "--since", "01/02/2026"])).code).toBe(2);

  await t.operator.approve((await t.operator.held())[0].id);
  await t.json(["writer", "stop"]);
  fs.rmSync(t.at(".aipass/run"), { recursive: true });
  expect(await found("connection")).toEqual(["held", "bug", "refused"]);
});

test("log is filtered by agent, thread, event and time", async () => {
  const { t, first } = await teamWithMail();
  const events = async (...args) => (await t.json(["log", ...args])).map(({ actor, event }) => `${actor} ${event}`);
  expect(await events("--thread", first.id.slice(-8))).toEqual(["web close", "web mail", "api mail"]);
  expect(await events("--agent", "@docs", "--event", "mail")).toEqual(["docs mail", "api mail", "web mail"]);
  expect([await events("--until", "1h"), (await events("--since", "1h", "--limit", "2")).length]).toEqual([[], 2]);
});

test("mail that holds an evident secret is refused, wherever it is, unless that is allowed", async () => {
  const t = await teamOfCommands({ api: {}, web: {} });
  const token = `ghp_${"aB3dE6gH9".repeat(4)}`;
  t.put("key", t.read(".aipass/keys/api.key"));
  for (const args of [[token], ["S", `use ${token}`], ["S", "--attach", "key"]]) {
    expect(await t.aipass(["email", "@web", ...args])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("--allow-secret"),
    });
  }
  t.put(t.outbox("api", "a.md"), `---\nto: web\nsubject: S\n---\n${token}`);
  t.put(t.outbox("api", "b.md"), `---\n${token}\n---\n`);
  await expect.poll(() => t.files("api")).toHaveLength(2);
  expect([t.files("web"), t.audit("log", "-p").includes(token)]).toEqual([[], false]);
  expect((await t.json(["email", "@web", "S", token, "--allow-secret"])).status).toBe("delivered");
});
