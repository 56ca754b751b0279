import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import matter from "gray-matter";
import { expect, test } from "vitest";
import { emptyFolder, makeTeam, REPO, run } from "../support/team";

const api = { as: "api" };
const web = { as: "web" };

test("a message is sent, read with cat, found in git log, answered and closed", async () => {
  const t = emptyFolder();
  await t.json(["init"]);
  for (const name of ["api", "web"]) await t.json(["agent", "add", name]);

  const sent = await t.json(["email", "@Web", "Path fails on dotted names", "a.b.ts gives a\n"], api);
  expect(sent).toMatchObject({ status: "delivered", from: "api", to: ["web"] });
  expect(t.files("web")).toEqual([`${sent.id}--api--path-fails-on-dotted-names.md`]);
  const [entry] = await t.json(["inbox"], web);
  expect(entry).toMatchObject({ id: sent.id, from: "api", to: ["web"], state: "new", thread: sent.id });
  const file = t.read(entry.path);
  expect(matter(file, {})).toMatchObject({ data: { id: sent.id, from: "api" }, content: "a.b.ts gives a\n" });
  expect(fs.statSync(entry.path).mode & 0o222).toBe(0);

  expect(t.audit("log", "--format=%H|%an <%ae>|%s|%G?|%GS", "--", "mail/web")).toBe(
    `${sent.commit}|api <api@shop>|mail: api -> web: Path fails on dotted names|G|api@shop\n`,
  );
  const digest = createHash("sha256").update(file).digest("hex");
  expect(t.audit("log", "-1", "--format=%(trailers)", sent.commit).trim()).toBe(
    `Event: mail\nMessage-Id: ${sent.id}\nFrom: api\nTo: web\nThread: ${sent.id}\nDigest: ${digest}`,
  );

  expect(await t.json(["view", sent.id.slice(-5)], web)).toMatchObject({ state: "read", body: "a.b.ts gives a\n" });
  await t.json(["view", sent.id], web);
  expect(t.commits("read")).toHaveLength(1);
  expect(await t.json(["sent"], api)).toMatchObject([{ id: sent.id, state: "read", states: { web: "read" } }]);

  const reply = await t.json(["reply", sent.id, "Fixed"], web);
  expect(reply).toMatchObject({ to: ["api"], thread: sent.id, closed: sent.id });
  expect([t.files("web"), t.files("web", "cur"), t.files("web", "done").length]).toEqual([[], [], 1]);
  expect(t.read(`.aipass/mail/web/done/${t.files("web", "done")[0]}`)).toBe(file);
  expect(await t.json(["thread", reply.id], api)).toMatchObject([
    { from: "api" },
    { from: "web", subject: "Re: Path fails on dotted names", in_reply_to: sent.id, body: "Fixed" },
  ]);

  await t.json(["close", reply.id], api);
  expect(await t.json(["inbox"], api)).toEqual([]);
  expect(await t.json(["inbox", "--all"], api)).toMatchObject([{ state: "done" }]);
  const events = (await t.json(["log", "--limit", "5"])).map(({ event, actor }) => `${actor} ${event}`);
  expect(events).toEqual(["api close", "web close", "web mail", "web read", "api mail"]);
  expect(new Set(t.audit("log", "--format=%G?").trim().split("\n"))).toEqual(new Set(["G"]));
});

test("several recipients and @all get one message with one id and one commit", async () => {
  const t = await makeTeam(["api", "web", "docs"]);
  const all = await t.json(["email", "@all", "@web", "Schema", "--priority", "high"], api);
  expect(all.to).toEqual(["web", "docs"]);
  expect([t.files("api").length, t.files("web"), t.commits("mail").length]).toEqual([0, t.files("docs"), 1]);
  await t.json(["close", all.id], web);
  expect(await t.json(["inbox"], { as: "docs" })).toMatchObject([{ id: all.id, priority: "high", state: "new" }]);
  expect((await t.json(["reply", all.id, "Seen", "--all"], web)).to).toEqual(["api", "docs"]);
});

test("attachments arrive whole, and are in the digest", async () => {
  const t = await makeTeam();
  const bytes = Buffer.from(Array.from({ length: 70_000 }, (_, i) => i % 256));
  t.put("agents/api/a/trace.bin", bytes);
  t.put("agents/api/b/trace.bin", "second");
  const sent = await t.json(["email", "@web", "Traces", "--attach", "a/trace.bin", "--attach", "b/trace.bin"], api);
  const { attachments, path: file } = await t.json(["view", sent.id], web);
  expect(attachments.map(({ name }) => name)).toEqual(["trace.bin", "trace-2.bin"]);
  expect(fs.readFileSync(attachments[0].path).equals(bytes)).toBe(true);
  const digest = createHash("sha256").update(fs.readFileSync(file)).update(bytes).update("second").digest("hex");
  expect(t.audit("log", "-1", sent.commit)).toContain(`Digest: ${digest}`);
});

test("wait gives the message that comes, once, and exits 3 when none does", async () => {
  const t = await makeTeam();
  const question = await t.as("api").email({ to: "web", subject: "Q" });
  const waiters = [1, 2].map(() => t.aipass(["wait", "--thread", question.id, "--timeout", "3", "--json"], api));
  await t.as("web").email({ to: "api", subject: "Another thread" });
  await t.as("web").reply(question.id, "A");
  const results = (await Promise.all(waiters)).sort((a, b) => a.code - b.code);
  expect(results.map(({ code }) => code)).toEqual([0, 3]);
  expect(JSON.parse(results[0].stdout)).toMatchObject({ body: "A", state: "read" });
  expect(await t.json(["wait", "--timeout", "0"], api)).toMatchObject({ subject: "Another thread" });
});

test("inbox lists the newest 20, and says what it left out", async () => {
  const t = await makeTeam();
  for (let i = 0; i < 23; i++) await t.as("api").email({ to: "web", subject: `m${i}` });
  const subjects = (await t.json(["inbox"], web)).map(({ subject }) => subject);
  expect(subjects).toEqual(Array.from({ length: 20 }, (_, i) => `m${22 - i}`));
  expect((await t.aipass(["inbox"], web)).stdout).toContain("3 more not shown");
  expect(await t.json(["inbox", "--limit", "0"], web)).toHaveLength(23);
});

test("with no writer, mail is queued with a warning, and inbox and view still work", async () => {
  const t = await makeTeam();
  const first = await t.json(["email", "@web", "First", "one"], api);
  const queued = await t.withoutWriter(async () => {
    const result = await t.aipass(["email", "@web", "Second", "--json"], api);
    expect(result).toMatchObject({ code: 0, stderr: expect.stringContaining("not delivered yet") });
    expect(await t.json(["inbox"], web)).toHaveLength(1);
    expect((await t.json(["view", first.id], web)).body).toBe("one");
    expect(await t.aipass(["reply", "zzzzzz", "x"], web)).toMatchObject({ code: 1 });
    expect(await t.aipass(["sent"], api)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("needs the writer"),
    });
    return JSON.parse(result.stdout);
  });
  expect(queued).toMatchObject({ status: "queued", commit: null });
  expect(await t.json(["inbox"], web)).toMatchObject([
    { id: queued.id, state: "new" },
    { id: first.id, state: "read" },
  ]);
});

test("queued mail that is refused later is kept, and its sender is told", async () => {
  const t = await makeTeam();
  await t.json(["email", "@web", "Early", "--key", "used"], api);
  await t.withoutWriter(() => t.json(["email", "@web", "Late", "precious words", "--key", "used"], api));
  await t.json(["writer", "start"]);
  expect(await t.json(["inbox"], api)).toMatchObject([{ from: "aipass" }]);
  expect(t.read(`.aipass/mail/api/refused/${t.files("api", "refused")[0]}`)).toContain("precious words");
});

test("drone @ai_mail is aipass", async () => {
  const t = await makeTeam();
  const drone = (...args) => run(path.join(REPO, "bin/drone.js"), args, { cwd: t.dirOf("api"), env: t.env });
  expect((await drone("@ai_mail", "email", "@web", "S", "B")).stdout).toMatch(/^Delivered \w{8} from api to web/);
  expect((await drone("@other", "inbox")).code).toBe(2);
  expect(t.files("web")).toHaveLength(1);
});

test("with no writer, wait still gives each message once", async () => {
  const t = await makeTeam();
  await t.json(["email", "@web", "S"], api);
  const codes = await t.withoutWriter(async () => {
    const look = async () => (await t.aipass(["wait", "--timeout", "0"], web)).code;
    return [await look(), await look()];
  });
  expect(codes).toEqual([0, 3]);
});
