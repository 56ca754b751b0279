import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { emptyFolder, installCopy, kill, makeTeam, REPO, run } from "../support/team";

const api = { as: "api" };

async function killWriter(t) {
  for (const pid of t.writers()) kill(pid);
  await expect.poll(t.writers).toEqual([]);
}

test("8 processes sending 50 messages each deliver exactly 400 files and 400 commits", async () => {
  const senders = Array.from({ length: 8 }, (_, i) => `s${i}`);
  const t = await makeTeam([...senders, "web"]);
  await t.json(["writer", "stop"]);
  const script = `(async () => {
    const team = require(${JSON.stringify(REPO)} + "/dist/index.js").openTeam();
    for (let i = 0; i < 50; i++) console.log((await team.email({ to: "web", subject: "m" + i })).status);
  })()`;
  const results = await Promise.all(
    senders.map((name) => run("node", ["-e", script], { cwd: t.dirOf(name), env: t.env })),
  );
  expect(results.map(({ stdout }) => stdout).join("")).toBe("delivered\n".repeat(400));
  expect([t.files("web").length, new Set(t.commits("mail")).size, t.commits("mail").length]).toEqual([400, 400, 400]);
  expect(t.fsck()).toBe("");
  expect(t.writers()).toHaveLength(1);
});

test("after kill -9, status knows, and the next command works unaided", async () => {
  const t = await makeTeam();
  await killWriter(t);
  expect([(await t.json(["status"])).writer, t.writers()]).toEqual([null, []]);
  expect((await t.json(["email", "@web", "S"], api)).status).toBe("delivered");
});

test("killing the writer again and again under load loses and doubles nothing", async () => {
  const t = await makeTeam();
  await t.as("operator").config.set("limits.mailPerMinute", 0);
  let killing = true;
  const sent = [];
  const senders = [0, 1, 2, 3].map(async () => {
    while (killing) sent.push(await t.as("api").email({ to: "web", subject: "load" }));
  });
  for (let round = 0; round < 5; round++) {
    const before = sent.length;
    await expect.poll(() => sent.length).toBeGreaterThan(before + 8);
    for (const pid of t.writers()) kill(pid);
  }
  killing = false;
  await Promise.all(senders);
  await t.json(["writer", "start"]);
  expect(t.files("web").map((name) => name.slice(0, 20))).toEqual(sent.map(({ id }) => id).sort());
  expect(t.commits("mail")).toHaveLength(sent.length);
  expect(t.fsck("--no-dangling")).toBe("");
});

test("of many that race for a stale lock, one becomes the writer", async () => {
  const t = await makeTeam();
  for (let round = 0; round < 3; round++) {
    await killWriter(t);
    const script = path.join(REPO, "dist/writer.js");
    const codes = [];
    for (let i = 0; i < 5; i++)
      run(process.execPath, [script, t.root], { env: t.env }).then(({ code }) => codes.push(code));
    await expect.poll(() => codes).toEqual([3, 3, 3, 3]);
    expect((await t.json(["writer", "start"])).pid).toBe(t.writers()[0]);
    expect(t.writers()).toHaveLength(1);
  }
});

test("a suspended writer is not replaced, and delivers what queued up once it resumes", async () => {
  const t = await makeTeam();
  const [pid] = t.writers();
  kill(pid, "SIGSTOP");
  const old = new Date(Date.now() - 3_600_000);
  for (const file of ["heartbeat.json", "writer.lock"]) fs.utimesSync(t.at(".aipass/run", file), old, old);
  expect(await t.json(["email", "@web", "S"], api)).toMatchObject({
    status: "queued",
    reason: expect.stringContaining("doesn't answer"),
  });
  expect((await t.json(["status"])).problems.join()).toContain("doesn't answer");
  kill(pid, "SIGCONT");
  await expect.poll(() => t.files("web")).toHaveLength(1);
  await expect.poll(() => t.writers()).toEqual([pid]);
  expect((await t.json(["email", "@web", "S"], api)).status).toBe("delivered");
  expect([t.writers(), t.commits("mail").length]).toEqual([[pid], 2]);
});

test("a writer that was replaced from another container commits nothing more", async () => {
  const t = await makeTeam();
  const [pid] = t.writers();
  kill(pid, "SIGSTOP");
  const epochs = t.at(".aipass/audit/.git/aipass/epochs");
  const epoch = path.join(epochs, fs.readdirSync(epochs)[0]);
  fs.writeFileSync(epoch, JSON.stringify({ ...JSON.parse(t.read(epoch)), space: "elsewhere" }));
  const old = new Date(Date.now() - 3_600_000);
  for (const file of ["heartbeat.json", "writer.lock"]) fs.utimesSync(t.at(".aipass/run", file), old, old);
  expect((await t.json(["email", "@web", "S"], api)).status).toBe("delivered");
  kill(pid, "SIGCONT");
  await expect.poll(t.writers).not.toContain(pid);
  expect((await t.json(["email", "@web", "S"], api)).status).toBe("delivered");
  expect([t.writers().length, t.commits("mail").length]).toEqual([1, 2]);
});

test("the writer exits when its team is deleted, and leaves nothing", async () => {
  const t = await makeTeam();
  fs.rmSync(t.root, { recursive: true });
  await expect.poll(t.writers).toEqual([]);
  expect(fs.existsSync(t.root)).toBe(false);
});

test("writer run serves in the foreground until it is stopped", async () => {
  const t = await makeTeam();
  expect((await t.aipass(["writer", "run"])).stderr).toContain("already running");
  await t.json(["writer", "stop"]);
  const running = t.aipass(["writer", "run"]);
  await expect.poll(async () => (await t.json(["status"])).writer?.pid).toBe(running.child.pid);
  expect((await t.json(["email", "@web", "S"], api)).status).toBe("delivered");
  expect(await t.json(["writer", "stop"])).toEqual({ stopped: running.child.pid });
  expect((await running).code).toBe(0);
});

test.runIf(process.platform === "linux")("its environment is built from a list", async () => {
  const t = await makeTeam();
  const env = { WANTED: "1", ANTHROPIC_API_KEY: "dummy", NODE_OPTIONS: "--no-warnings" };
  const environment = () => t.read(`/proc/${t.writers()[0]}/environ`).split("\0").filter(Boolean).sort();
  const recorded = [`HOME=${t.env.HOME}`, `PATH=${t.env.PATH}`];
  await t.json(["writer", "stop"]);
  await t.json(["writer", "start"], { env: { ...env, AIPASS_AGENT: "api", HOME: "/session" } });
  expect(environment()).toEqual(recorded);
  await t.json(["config", "set", "env", "WANTED,NODE_OPTIONS"], { env });
  expect(environment()).toEqual([...recorded, "WANTED=1"]);
});

test("it runs the package that init recorded, and restarts once an upgrade of that is whole", async () => {
  const t = emptyFolder();
  const copy = t.at("../package");
  await installCopy(t, copy)("init");
  await t.json(["writer", "stop"]);
  const { pid } = await t.json(["writer", "start"]);
  expect(execFileSync("ps", ["-ww", "-o", "args=", "-p", String(pid)], { encoding: "utf8" })).toContain(copy);
  const wasm = path.join(copy, "dist/node-sqlite3-wasm.wasm");
  fs.renameSync(wasm, `${wasm}.later`);
  fs.appendFileSync(path.join(copy, "dist/writer.js"), "\n");
  await expect
    .poll(() => t.json(["status"]))
    .toMatchObject({ writer: { pid }, problems: [expect.stringContaining("the old writer goes on")] });
  fs.renameSync(`${wasm}.later`, wasm);
  await expect.poll(async () => (await t.json(["status"])).writer?.pid ?? pid).not.toBe(pid);
  expect(t.writers()).toHaveLength(1);
});
