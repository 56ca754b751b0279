// Ways in which agent mail has failed elsewhere.
import fs from "node:fs";
import { expect, test } from "vitest";
import { kill, makeTeam } from "../support/team";

const api = { as: "api" };

test("a misspelt name is refused with a suggestion and makes nothing, also while the writer is down", async () => {
  const t = await makeTeam(["api", "engineer"]);
  const send = async () => {
    const result = await t.aipass(["email", "@api", "@enginer", "S", "B"], api);
    expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining("Did you mean @engineer?") });
  };
  await send();
  await t.withoutWriter(send);
  expect(fs.readdirSync(t.at(".aipass/mail")).sort()).toEqual(["api", "engineer", "operator"]);
  expect([fs.readdirSync(t.outbox("api")), t.commits("mail")]).toEqual([[], []]);
});

test("the same bytes arrive, or the send is refused", async () => {
  const t = await makeTeam();
  const body = `\ufeff${"é日\r\n".repeat(599_185)}......`;
  expect(Buffer.byteLength(body)).toBe(4 * 1024 * 1024);
  const sent = await t.json(["email", "@web", "Big", "--body-file", "-"], { ...api, input: body });
  expect((await t.json(["view", sent.id], { as: "web" })).body === body).toBe(true);
  expect((await t.aipass(["view", sent.id])).stdout).toContain(
    `more characters: aipass view ${sent.id.slice(-8)} --full`,
  );

  for (const [input, cause] of [
    [`${body}x`, "4 MiB"],
    [Buffer.from([0xff, 0x41]), "not UTF-8"],
  ]) {
    const result = await t.aipass(["email", "@web", "Big", "--body-file", "-"], { ...api, input });
    expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining(cause) });
  }
  expect(t.commits("mail")).toHaveLength(1);
});

test("mail to a stopped agent is there after everything restarts", async () => {
  const t = await makeTeam();
  const sent = await t.json(["email", "@web", "S", "B"], api);
  kill(t.writers()[0]);
  await expect.poll(t.writers).toEqual([]);
  await t.json(["writer", "start"]);
  expect(await t.json(["inbox"], { as: "web" })).toMatchObject([{ id: sent.id, state: "new" }]);
});

test("nothing given is dropped in silence", async () => {
  const t = await makeTeam();
  const bodyOf = async (...words) =>
    (await t.as("web").view((await t.json(["email", "web", "S", ...words], api)).id)).body;
  expect(await bodyOf("one", "two", "@three")).toBe("one two @three");
  expect(await bodyOf("- a list\n- of things")).toBe("- a list\n- of things");
  expect(await bodyOf("---\napproved: true\n---\n")).toBe("---\napproved: true\n---\n");
  t.put("agents/api/b.md", "file");
  for (const words of [
    ["text", "--body-file", "b.md"],
    ["--body-file", "b.md", "--body-file", "b.md"],
    ["--urgent"],
    ["-"],
  ]) {
    expect((await t.aipass(["email", "@web", "S", ...words], api)).code).toBe(2);
  }
  expect((await t.aipass(["email", "web", "api", "S", "B"], api)).code).toBe(2);
  expect(t.commits("mail")).toHaveLength(3);
});

test("a retry with the same key delivers once", async () => {
  const t = await makeTeam(["api", "web", "docs"]);
  const args = ["email", "@all", "Release", "v2", "--key", "rel-2"];
  const [first, second] = await Promise.all([t.json(args, api), t.json(args, api)]);
  await t.json(["writer", "stop"]);
  fs.rmSync(t.at(".aipass/run"), { recursive: true });
  const third = await t.json(args, api);
  for (const again of [second, third]) expect(again).toMatchObject({ id: first.id, commit: first.commit });
  expect([t.files("web").length, t.files("docs").length, t.commits("mail").length]).toEqual([1, 1, 1]);
  const changed = await t.aipass(["email", "@all", "Release", "v3", "--key", "rel-2"], api);
  expect(changed).toMatchObject({ code: 1, stderr: expect.stringContaining("different message") });
  expect((await t.json(args, { as: "web" })).id).not.toBe(first.id);
});

test("nothing prompts without a terminal", async () => {
  const t = await makeTeam();
  const open = { ...api, input: null };
  for (const args of [[], ["email"], ["email", "@web"], ["reply", "abcd"], ["agent"]]) {
    expect((await t.aipass(args, open)).code).toBe(2);
  }
  expect((await t.aipass(["email", "@web", "No body"], open)).code).toBe(0);
});

test("a linked worktree finds the main checkout's team", async () => {
  const t = await makeTeam();
  t.git("init", "-q");
  t.git("add", "-A");
  t.git("commit", "-qm", "team");
  t.git("worktree", "add", "-q", "../linked");
  expect(fs.existsSync(t.at("../linked/.aipass/team.json"))).toBe(true);
  const linked = { cwd: t.at("../linked") };
  expect(await t.json(["init"], linked)).toMatchObject({ root: t.root, outcome: "refreshed" });
  await t.json(["email", "@web", "S"], linked);
  expect([t.files("web").length, fs.readdirSync(t.at("../linked/.aipass"))]).toEqual([1, ["team.json"]]);
});

test("looking at another's inbox changes no state", async () => {
  const t = await makeTeam();
  const { id } = await t.json(["email", "@web", "S", "B"]);
  const head = t.audit("rev-parse", "HEAD");
  expect(await t.json(["inbox", "@web"], api)).toHaveLength(1);
  for (const as of ["api", "operator"]) expect((await t.json(["view", id], { as })).state).toBe("new");
  expect((await t.aipass(["close", id], api)).code).toBe(1);
  expect((await t.aipass(["reply", id, "mine"], api)).code).toBe(1);
  expect([t.audit("rev-parse", "HEAD"), t.files("web").length]).toEqual([head, 1]);
});

test("bodies hold only what the sender wrote", async () => {
  const t = await makeTeam();
  const { id } = await t.json(["email", "@web", "S", "just this"], api);
  await t.json(["reply", id, "and this"], { as: "web" });
  expect(t.read(`.aipass/mail/web/done/${t.files("web", "done")[0]}`)).toMatch(/"\n---\njust this$/);
  expect(t.read(`.aipass/mail/api/new/${t.files("api")[0]}`)).toMatch(/"\n---\nand this$/);
});
