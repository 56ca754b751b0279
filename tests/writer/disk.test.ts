// A full or read-only disk: a small tmpfs where one may be mounted, and errors injected into the writer everywhere.
import { spawnSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { PRELOAD } from "../stress/rig";
import { makeTeam, scratch, teamAt } from "../support/team";

const mount = (...args) => spawnSync("mount", args).status === 0;

/** Fails the writers that clients start, too: the recorded Node is a script that adds the preload. */
async function inject(t, code, only) {
  const [node, badDisk] = [t.at("../node"), t.at("../bad-disk")];
  const script = `#!/bin/sh\nFAULTS='${JSON.stringify({ badDisk, only })}' exec node --require '${PRELOAD}' "$@"\n`;
  fs.writeFileSync(node, script, { mode: 0o755 });
  await t.as("operator").writer.stop();
  const install = ".aipass/audit/.git/aipass/install.json";
  t.put(install, JSON.stringify({ ...JSON.parse(t.read(install)), node }));
  return { spoil: () => fs.symlinkSync(code, badDisk), mend: () => fs.rmSync(badDisk) };
}

/** api's directory is off the team's disk, and web's is on it. */
async function setUp(code, wantReal) {
  const top = scratch();
  const disk = path.join(top, "disk");
  fs.mkdirSync(disk);
  const real = wantReal && mount("-t", "tmpfs", "-o", "size=4m", "tmpfs", disk);
  if (real) onTestFinished(() => void spawnSync("umount", ["-l", disk]));
  const t = await makeTeam([], teamAt(path.join(disk, "shop"), path.join(top, "home")));
  const cwd = path.join(top, "api");
  await t.as("operator").agent.add("web", { runtime: "none" });
  await t.as("operator").agent.add("api", { dir: cwd, runtime: "none" });
  const send = (subject) => t.json(["email", "@web", subject, "whole"], { cwd });
  const outbox = () => fs.readdirSync(path.join(cwd, ".aipass/outbox"));
  const filler = path.join(disk, "filler");
  const remount = (mode) => expect.poll(() => mount("-o", `remount,${mode}`, disk)).toBe(true);
  const onTmpfs = {
    ENOSPC: {
      spoil(room = 0) {
        expect(() => fs.writeFileSync(filler, Buffer.alloc(5 << 20))).toThrow(/ENOSPC/);
        fs.truncateSync(filler, fs.statSync(filler).size - room);
      },
      mend: () => fs.rmSync(filler),
    },
    EROFS: { spoil: () => remount("ro"), mend: () => remount("rw") },
  };
  return { t, real, send, outbox, ...(real ? onTmpfs[code] : await inject(t, code)) };
}

async function expectDelivered(t, count) {
  await expect.poll(() => t.files("web").length).toBe(count);
  expect(t.commits("mail")).toHaveLength(count);
  for (const file of t.files("web")) expect(t.read(`.aipass/mail/web/new/${file}`)).toMatch(/\nwhole$/);
  await expect.poll(async () => (await t.json(["status"])).problems).toEqual([]);
  await expect.poll(() => t.writers().length).toBe(1);
  t.fsck();
}

describe.each([
  ["on a tmpfs, or injected if none may be mounted", true],
  ["injected", false],
])("%s", (_, wantReal) => {
  test("a running writer says that the disk is full, and resumes", async () => {
    const { t, send, outbox, spoil, mend } = await setUp("ENOSPC", wantReal);
    await send("before");
    const writers = t.writers();
    spoil();
    expect(await send("during")).toMatchObject({ status: "queued", reason: expect.stringMatching(/full|ENOSPC/) });
    expect((await t.json(["status"])).problems.join()).toMatch(/full|ENOSPC/);
    expect([t.commits("mail").length, t.files("web").length, outbox().length]).toEqual([1, 1, 1]);
    mend();
    await expectDelivered(t, 2);
    expect(t.writers()).toEqual(writers);
  });

  test.each([
    ["ENOSPC", /full|ENOSPC/],
    ["EROFS", /read-only|EROFS/],
  ])("a writer that can't start for %s says so; one waits, and mail goes on unaided", async (code, cause) => {
    const { t, send, spoil, mend } = await setUp(code, wantReal);
    await t.json(["writer", "stop"]);
    await spoil();
    for (const subject of ["one", "two", "three"]) {
      expect(await send(subject)).toMatchObject({ status: "queued", reason: expect.stringMatching(cause) });
    }
    await expect.poll(() => t.writers().length).toBe(1);
    expect(t.commits("mail")).toEqual([]);
    await mend();
    await expectDelivered(t, 3);
  });
});

// The kernel refuses to remount a disk read-only while a writer has files open on it.
test("a running writer outlives a read-only spell", async () => {
  const { t, send, spoil, mend } = await setUp("EROFS", false);
  await send("before");
  const writers = t.writers();
  spoil();
  expect((await send("during")).status).toBe("queued");
  mend();
  await expectDelivered(t, 2);
  expect(t.writers()).toEqual(writers);
});

test("with room for a request or none, what is reported as not sent never arrives, and the rest does", async () => {
  const { t, real, spoil, mend } = await setUp("ENOSPC", true);
  await t.json(["writer", "start"]);
  // Room for one request, but not for a second copy of it.
  spoil(real ? 64 * 1024 : 0);
  const input = `${randomBytes(30_000).toString("base64")}\nwhole`;
  const send = (subject) => t.aipass(["email", "@web", subject, "--body-file", "-"], { as: "web", input });
  const first = await send("one");
  expect(first).toMatchObject({ code: 0 });
  expect(first.stdout + first.stderr).toMatch(/queued/i);
  const second = await send("two");
  if (real) expect(second).toMatchObject({ code: 1, stderr: expect.stringMatching(/Nothing was sent.*full disk/) });
  mend();
  await expectDelivered(t, real ? 1 : 2);
});

test("one member's maildir or receipts that can't be written stop nobody else, and catch up unaided", async () => {
  const t = await makeTeam();
  const disk = await inject(t, "EACCES", "/(mail|receipts)/web/");
  await t.as("operator").writer.start();
  disk.spoil();
  await t.as("api").email({ to: "web", subject: "Waits" });
  expect(await t.as("web").email({ to: "api", subject: "No receipt" })).toMatchObject({
    status: "queued",
    reason: expect.stringContaining("EACCES"),
  });
  expect((await t.as("operator").email({ to: "api", subject: "Goes" })).status).toBe("delivered");
  expect([t.files("web").length, t.files("api").length]).toEqual([0, 2]);
  await expect.poll(async () => (await t.aipass(["status"])).stdout).toContain("can't be written, so is not shown");

  disk.mend();
  await expect.poll(() => t.files("web").length).toBe(1);
  expect((await t.as("web").email({ to: "api", subject: "Again" })).status).toBe("delivered");
  expect(t.commits("mail").filter((line) => line.endsWith("No receipt"))).toHaveLength(1);
  expect((await t.as("operator").verify()).problems).toEqual([]);
});
