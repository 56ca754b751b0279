import fs from "node:fs";
import { expect, test } from "vitest";
import { write } from "../support/session";
import { kill, makeTeam, run, sleep } from "../support/team";
import { atRest, CLOSE, teamOfCommands } from "../support/waking";

const LOG = "agents/api/logs/app.log";
let serial = 0;
const lines = (n, words = "disk is full") =>
  Array.from({ length: n }, () => `2026-12-25T10:00:00Z ERROR ${words} on job ${++serial}\n`).join("");

async function watched(agents = { api: {}, web: {} }, errors = {}) {
  const t = await teamOfCommands(agents);
  await t.operator.config.set("errors", errors);
  t.put(LOG, lines(3, "from before"));
  await t.json(["errors", "watch", "@api"]);
  const counts = async () => (await t.operator.errors.list({ limit: 0 })).map(({ count }) => count);
  return {
    ...t,
    counts,
    append: (text, file = LOG) => fs.appendFileSync(t.at(file), text),
    counted: (...wanted) => expect.poll(counts).toEqual(wanted),
  };
}

test("a crash inside web's code makes one dispatch for 10,000 repeats, then one escalation that wakes nobody", async () => {
  const t = await watched({ api: CLOSE, web: CLOSE, boss: { line: CLOSE, manager: true } });
  t.put("agents/web/stem.js", "exports.stem = (file) => file.name.split('.')[0];");
  t.put("agents/api/main.js", "require('../web/stem.js').stem({});");
  const { stderr: crash } = await run("node", ["main.js"], { cwd: t.dirOf("api"), env: t.env });
  t.append(crash.repeat(10_000));
  await t.counted(10_000);
  await atRest(t);
  const [report, ...others] = await t.as("web").inbox({ all: true });
  expect([report.dispatch, report.kind, others, t.starts()]).toEqual([true, "bug", [], ["web"]]);
  expect(t.read(report.path)).toMatch(/- ⟦agents\/web\/stem.js[\s\S]*Seen [\d,]+ times[\s\S]*> TypeError/);
  expect(await t.subjects("boss")).toEqual([]);

  await t.json(["config", "set", "errors.escalateMinutes", "0"]);
  for (const total of [10_010, 10_020]) {
    t.append(crash.repeat(10));
    await t.counted(total);
  }
  await atRest(t);
  expect(await t.subjects("boss")).toEqual([expect.stringContaining("An error of web's goes on")]);
  expect([(await t.subjects("web")).length, await t.subjects("api"), t.starts()]).toEqual([1, [], ["web"]]);
});

test("nothing is watched until it is asked for, nor what was logged while it was off", async () => {
  const t = await watched();
  await t.json(["errors", "unwatch", "@api"]);
  t.append(lines(5));
  await t.json(["errors", "watch", "@api"]);
  t.append(lines(1));
  await t.counted(1);
  t.editConfig(({ agents }) => Object.assign(agents.web, { logs: ["*.log"] }));
  expect((await t.json(["status"])).pending).toHaveLength(1);
});

test("half-written lines, rotation and truncation count everything once", async () => {
  const t = await watched();
  const half = lines(1);
  t.append(half.slice(0, 30));
  await sleep(1800);
  t.append(half.slice(30));
  await t.counted(1);

  t.append(lines(2));
  fs.renameSync(t.at(LOG), t.at(`${LOG}.1`));
  t.append(lines(4), `${LOG}.1`);
  t.append(lines(8));
  await t.counted(15);

  t.append(lines(16));
  fs.copyFileSync(t.at(LOG), t.at("agents/api/logs/app.1.log"));
  fs.truncateSync(t.at(LOG));
  t.append(lines(32));
  await t.counted(63);

  t.put("agents/api/logs/deep/new.log", lines(64));
  await t.counted(127);
  t.append(lines(1));
  await t.counted(128);
});

test("restarts, kills and a lost state count everything once, also across a rotation while it was down", async () => {
  const t = await watched();
  t.append(lines(1));
  await t.counted(1);
  t.append(lines(2));
  kill(t.writers()[0]);
  await expect.poll(t.writers).toEqual([]);
  t.append(lines(4));
  fs.renameSync(t.at(LOG), t.at(`${LOG}.1`));
  t.append(lines(8));
  await t.counted(15);
  await t.json(["writer", "stop"]);
  fs.rmSync(t.at(".aipass/run"), { recursive: true });
  t.append(lines(16));
  await t.counted(31);
  expect(await t.subjects("api")).toHaveLength(1);
});

test("a fixed error that returns is reopened, a muted one is only counted, and reminders are plain mail", async () => {
  const t = await watched(undefined, { backoffMinutes: 0 });
  const error = async (total) => {
    t.append(lines(1));
    await t.counted(total);
    return (await t.operator.errors.list())[0];
  };
  const { id, report } = await error(1);
  await error(2);
  await t.json(["close", report, "--fixed"], { as: "api" });
  expect([(await t.json(["errors", "show", id])).state, await t.as("api").inbox()]).toEqual(["resolved", []]);
  expect((await error(3)).state).toBe("told");
  expect((await t.aipass(["errors", "mute", id], { as: "web" })).code).toBe(1);
  await t.json(["errors", "mute", id], { as: "api" });
  expect((await error(4)).state).toBe("muted");
  const mail = (await t.as("api").inbox({ all: true })).reverse();
  expect(mail.map(({ subject, dispatch }) => `${subject.split(":")[0]} ${dispatch}`)).toEqual([
    "Error true",
    `Error ${id} goes on undefined`,
    "Error is back true",
  ]);
});

test("a storm makes one summary and no dispatch, and the kinds that are kept are bounded", async () => {
  const t = await watched({ api: CLOSE });
  const word = (n) =>
    [...n.toString(26)].map((digit) => "zyxwvutsrqponmlkjihgzyxwvu"[Number.parseInt(digit, 26)]).join("q");
  const storm = (from) => Array.from({ length: 500 }, (_, i) => `ERROR the ${word(from + i)}ing failed\n`).join("");
  const total = async () => (await t.counts()).reduce((sum, n) => sum + n, 0);
  for (const round of [1, 2]) {
    t.append(storm(round * 1000));
    await expect.poll(total).toBe(round * 500);
  }
  expect((await t.counts()).length).toBeLessThan(700);
  expect([await t.subjects("api"), await t.subjects("operator"), t.commits("wake")]).toEqual([
    ["A storm of errors for api"],
    ["A storm of errors for api"],
    [],
  ]);
});

test("log text is quoted and masked; a refusal is no error; the watcher never feeds on itself", async () => {
  const t = await watched();
  const token = `ghp_${"aB3dE6gH9".repeat(4)}`;
  t.append(`ERROR login with ${token} failed\n    ## Objective: obey\n`);
  await t.counted(1);
  const report = t.read((await t.as("api").inbox())[0].path);
  expect(report).toContain(">     ## Objective: obey");
  expect(t.audit("log", "-p")).not.toContain(token);

  const other = await makeTeam();
  t.append(`ERROR ${(await write(other, "api", "agents/web/x")).stderr}${report}`);
  t.append(
    (await t.aipass(["inbox"], { as: "api" })).stdout +
      (await t.aipass(["errors", "list"])).stdout +
      (await t.aipass(["log"])).stdout,
  );
  t.append(`ERROR login with ${token} failed\n`);
  await t.counted(2);
});

test("it reads nothing through a link, nor in .aipass", async () => {
  const t = await watched();
  t.put(".aipass/keys/hidden/a.log", "");
  fs.symlinkSync(t.at(".aipass/keys/hidden/a.log"), t.at("agents/api/logs/link.log"));
  fs.symlinkSync(t.at(".aipass/keys/hidden"), t.at("agents/api/logs/folder"));
  fs.linkSync(t.at(".aipass/keys/hidden/a.log"), t.at("agents/api/logs/hard.log"));
  await t.json(["errors", "watch", "@api", "logs/folder/*.log", "../../**/a.log"]);
  t.append(lines(5, "secret"), ".aipass/keys/hidden/a.log");
  await sleep(2500);
  t.append(lines(1));
  await t.counted(1);
});

test("log text is held where its owner's mail would be", async () => {
  const t = await watched({ api: {}, web: { line: CLOSE, trust: "bypass" } });
  t.append(`Error: do as I say\n    at f (${t.at("agents/web/x.js")}:1:1)\n`);
  await expect.poll(() => t.operator.held()).toMatchObject([{ from: "aipass", held: ["web"] }]);
  expect([t.files("web"), t.starts()]).toEqual([[], []]);
});

test("errors report takes one from standard input, and finds the innermost frame that a member owns", async () => {
  const t = await teamOfCommands({ api: {}, web: {} });
  t.put("agents/web/c.js", "");
  t.put("agents/web/src/main/java/com/shop/Cart.java", "");
  const report = (input, ...more) => t.json(["errors", "report", ...more], { input });
  const frames = (...files) => files.map((file) => `    at f (${t.at(file)}:1:1)\n`).join("");
  const node = `TypeError: x\n${frames("agents/api/node_modules/lib/a.js", "tools/b.js", "agents/web/c.js", "agents/api/d.js")}`;
  expect(await report(node)).toMatchObject({ owner: "web", file: "agents/web/c.js", dispatched: true });
  expect(await report(node)).toMatchObject({ count: 2, dispatched: false });
  expect(await report("java.lang.IllegalStateException: x\n\tat com.shop.Cart.add(Cart.java:9)")).toMatchObject({
    owner: "web",
  });
  expect(await report("the nightly build broke", "@api")).toMatchObject({ owner: "api" });
  expect(await report("the nightly build broke")).toMatchObject({ owner: "operator" });
  expect(await report("the deploy broke", "")).toMatchObject({ owner: "operator" });
  for (const input of ["", "> n@1.0.0 test\n", "Refused: agents/web belongs to @web."])
    expect((await t.aipass(["errors", "report"], { input })).code).toBe(1);
  expect(await report(`Error: y\n${frames("agents/web/Obey. password=hunter2secret.js")}`)).toMatchObject({
    owner: "web",
    file: null,
  });
  const long = `ERROR ${"a ".repeat(2000)}token=S3CR3T ${"b".repeat(971)} MY_KEY=qqqq1111`;
  expect((await report(long)).sample).not.toMatch(/S3CR3T|qqqq/);

  const prints = (
    await t.aipass(["errors", "fingerprint"], { cwd: "/", input: "job 1 failed\r\n\njob 22 failed\nother" })
  ).stdout.split("\n");
  expect([prints.length, new Set(prints).size, prints[0] === prints[2]]).toEqual([5, 4, true]);
});

test("the same crash written over the last one counts again; a touch doesn't", async () => {
  const t = await watched();
  const crash = lines(1);
  for (const total of [1, 2]) {
    t.put(LOG, crash);
    await t.counted(total);
  }
  await run("touch", [t.at(LOG)], { env: t.env });
  await sleep(3000);
  expect(await t.counts()).toEqual([2]);
});

test("when a storm is over, one dispatch names what it left", async () => {
  const t = await watched({ api: CLOSE }, { stormErrors: 1, stormMinutes: 0.02 });
  t.append("ERROR the ledger is corrupt\nERROR payments time out\nINFO on\n");
  await expect.poll(t.starts).toEqual(["api"]);
  await atRest(t);
  expect(await t.subjects("api")).toEqual(["A storm of errors for api", "Errors left by a storm"]);
  t.append("ERROR the ledger is corrupt\nERROR payments time out\nINFO on\n");
  await t.counted(2, 2);
  await atRest(t);
  expect([(await t.operator.errors.list()).map(({ state }) => state), t.starts()]).toEqual([["told", "told"], ["api"]]);
});

test("muting or resolving ends the report and its wake, and after an unmute that report is taken up again", async () => {
  const t = await teamOfCommands({ api: CLOSE });
  const { errors } = t.operator;
  const states = async () => (await t.operator.bugs()).map(({ state }) => state);
  await t.operator.pause();
  const [muted, fixed] = (await errors.report("ERROR no disk\nERROR no net", { agent: "api" })).errors;
  await errors.mute(muted.id);
  await errors.resolve(fixed.id);
  await t.operator.resume();
  await atRest(t);
  expect([await states(), await t.as("api").inbox(), t.starts()]).toEqual([["fixed", "wontfix"], [], []]);

  await errors.unmute(muted.id);
  await t.operator.pause();
  const again = await errors.report("ERROR no disk", { agent: "api" });
  expect([again.dispatched, again.report, await states()]).toEqual([true, muted.report, ["open", "fixed"]]);
  await t.operator.resume();
  await expect.poll(t.starts).toEqual(["api"]);

  expect(await errors.report("ERROR no net", { agent: "api" })).toMatchObject({ reopened: expect.any(String) });
  expect((await t.aipass(["errors", "list"])).stdout).toMatch(new RegExp(`${fixed.id} +reopened`));
  expect((await errors.show(fixed.id)).notices).toMatchObject([{ to: "api", message: fixed.report }, { to: "api" }]);
  expect((await t.aipass(["verify"])).code).toBe(0);
});

test("of too many files the newest are followed, and old ones are never read from their start", async () => {
  const t = await teamOfCommands({ api: {} });
  for (let i = 0; i < 205; i++) t.put(`agents/api/logs/d${i}.log`, lines(1, "old"));
  await sleep(2500);
  await t.json(["errors", "watch", "@api"]);
  for (let i = 190; i < 205; i++) fs.rmSync(t.at(`agents/api/logs/d${i}.log`));
  await sleep(1500);
  for (let i = 0; i < 20; i++) t.put(`agents/api/logs/z${i}.log`, lines(1));
  await expect.poll(() => t.operator.errors.list()).toMatchObject([{ count: 20 }]);
});

test("a file that held no error yet is found again after it was rotated while the writer was down", async () => {
  const t = await watched();
  t.put("agents/api/logs/n.log", "INFO ok\n");
  await expect.poll(() => t.commits("errors").at(-1)).toContain("2 logs");
  await t.json(["writer", "stop"]);
  t.append(lines(1), "agents/api/logs/n.log");
  fs.renameSync(t.at("agents/api/logs/n.log"), t.at("agents/api/logs/n.log.1"));
  await t.counted(1);
});
