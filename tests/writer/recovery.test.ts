import fs from "node:fs";
import { expect, test } from "vitest";
import { encodeRequest } from "../../src/message/request";
import { kill, makeTeam } from "../support/team";

async function teamWithMail() {
  const t = await makeTeam();
  const ids = [];
  for (const subject of ["new", "read", "done"])
    ids.push((await t.as("api").email({ to: "web", subject, body: subject })).id);
  await t.as("web").view(ids[1]);
  await t.as("web").close(ids[2]);
  const picture = async () => {
    const entries = await t.as("web").inbox({ all: true });
    return [
      entries,
      entries.map(({ path }) => t.read(path)),
      await t.as("api").sent(),
      await t.as("api").log({ limit: 0 }),
    ];
  };
  return { t, picture, before: await picture() };
}

test.each([
  ["a missing state", (t) => fs.rmSync(t.at(".aipass/run"), { recursive: true })],
  ["a damaged state", (t) => t.put(".aipass/run/state.db", "not a database, by any means".repeat(300))],
  [
    "a state damaged further in",
    (t) => t.put(".aipass/run/state.db", fs.readFileSync(t.at(".aipass/run/state.db")).fill(7, 12_288)),
  ],
  ["a missing maildir", (t) => fs.rmSync(t.at(".aipass/mail/web"), { recursive: true })],
])("%s is rebuilt from the audit", async (_, damage) => {
  const { t, picture, before } = await teamWithMail();
  await t.json(["writer", "stop"]);
  damage(t);
  await t.json(["writer", "start"]);
  expect(await picture()).toEqual(before);
});

test("files that a power cut left empty are restored", async () => {
  const t = await makeTeam();
  const { id } = await t.as("api").email({ to: "web", subject: "S", body: "whole" });
  kill((await t.as("api").status()).writer.pid);
  await expect.poll(t.writers).toEqual([]);
  const file = t.at(".aipass/mail/web/new", t.files("web")[0]);
  fs.chmodSync(file, 0o644);
  fs.truncateSync(file);
  expect((await t.as("web").view(id)).body).toBe("whole");
});

test("a request seen again gets its first receipt; its id with another sender or content is refused", async () => {
  const t = await makeTeam();
  const id = "01k00000000000000000";
  const submit = async (who, subject) => {
    const request = encodeRequest({ id, type: "send", input: { to: ["web"], subject }, parts: [Buffer.from("B")] });
    const receipt = t.at(".aipass/run/receipts", who, `${id}.json`);
    fs.rmSync(receipt, { force: true });
    t.put(t.outbox(who, ".part"), request);
    fs.renameSync(t.outbox(who, ".part"), t.outbox(who, `${id}.req`));
    await t.json(["writer", "start"]);
    await expect.poll(() => fs.readdirSync(t.outbox(who))).toEqual([]);
    return JSON.parse(t.read(receipt));
  };
  const first = await submit("api", "S");
  expect(first).toMatchObject({ ok: true, answer: { id, from: "api" } });
  await t.json(["writer", "stop"]);
  fs.rmSync(t.at(".aipass/run"), { recursive: true });
  expect(await submit("api", "S")).toEqual(first);
  expect(await submit("api", "changed")).toMatchObject({ ok: false, message: expect.stringContaining("already used") });
  expect(await submit("web", "S")).toMatchObject({ ok: false, message: expect.stringContaining("already used") });
  expect(t.commits("mail")).toHaveLength(1);
});

test("an event of an unknown version stops the writer, with a clear message", async () => {
  const t = await makeTeam();
  await t.json(["writer", "stop"]);
  const commit = t.audit("commit-tree", "HEAD^{tree}", "-p", "HEAD", "-m", 'mail: x\n\n{"v":2}').trim();
  t.audit("update-ref", "HEAD", commit);
  expect(await t.aipass(["writer", "start"])).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/version 2.*Upgrade/),
  });
  expect((await t.json(["email", "@web", "S"])).status).toBe("queued");
  expect(t.audit("rev-parse", "HEAD").trim()).toBe(commit);
});
