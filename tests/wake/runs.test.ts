import fs from "node:fs";
import { expect, test } from "vitest";
import { kill, processesWith } from "../support/team";
import { ANSWER, atRest, CLOSE, HOLD, teamOfCommands } from "../support/waking";

const work = (t, to = "web") => t.as("api").dispatch({ to, subject: "Work" });
/** Children that leave the run's group, its parent and its environment. */
const CHILDREN =
  'f="$AIPASS_TEAM/.aipass/team.json"; (setsid tail -f "$f" >/dev/null &); setsid env -i $(which tail) -f "$f" >/dev/null & tail -f "$f"';
const children = (t) => processesWith("tail -f", t.root);

async function notice(t, who = "api") {
  const [entry, ...more] = await t.as(who).inbox();
  expect(more).toEqual([]);
  return t.as(who).view(entry.id);
}

test.each([
  ["echo starting; echo disk is full >&2; exit 9", "failed", /exit 9[\s\S]*> disk is full/],
  ["echo I forgot", "unanswered", /without answering[\s\S]*> I forgot/],
])("when a run does `%s`, the dispatcher is told once, and nobody is woken for it", async (line, outcome, words) => {
  const t = await teamOfCommands({ api: CLOSE, web: line });
  const { id } = await work(t);
  await atRest(t);
  expect(await notice(t)).toMatchObject({ from: "aipass", thread: id, body: expect.stringMatching(words) });
  const [run] = await t.json(["runs"]);
  expect([run.outcome, t.starts()]).toEqual([outcome, ["web"]]);
  expect((await t.aipass(["runs", run.id.slice(-8)])).stdout).toMatch(/> (disk is full|I forgot)/);
});

test("a run that outlasts its minutes is ended, with its children", async () => {
  const t = await teamOfCommands({ api: {}, web: { line: CHILDREN, limits: { minutesPerRun: 0.03 } } });
  await work(t);
  await atRest(t);
  expect([(await notice(t)).body, children(t)]).toEqual([expect.stringContaining("minutesPerRun"), []]);
  expect(await t.operator.runs()).toMatchObject([{ outcome: "timeout" }]);
});

test("stop ends a run and its children, and no other starts in its place", async () => {
  const t = await teamOfCommands({ api: {}, web: `trap '' INT TERM; ${CHILDREN}` });
  await work(t);
  await expect.poll(() => children(t)).toHaveLength(3);
  await work(t);
  expect((await t.json(["stop", "@web"])).stopped.outcome).toBe("stopped");
  expect(children(t)).toEqual([]);
  await atRest(t);
  expect([t.starts(), (await notice(t)).body, t.commits("stop").length]).toEqual([
    ["web"],
    expect.stringContaining("stopped"),
    1,
  ]);
  expect(await t.json(["stop", "@web"])).toEqual({ stopped: null, dropped: 0 });
});

test("passing failures are retried with back-off, and only the last is reported", async () => {
  const t = await teamOfCommands({ api: {}, web: "exit 75" }, { retries: 2, retrySeconds: 0.2 });
  await work(t);
  await atRest(t);
  expect([t.starts().length, (await notice(t)).body]).toEqual([3, expect.stringContaining("exit 75")]);
  const ends = t
    .audit("log", "--reverse", "--format=%b", "--grep=^run-end")
    .match(/^\{.*/gm)
    .map((line) => JSON.parse(line));
  expect(ends.map(({ at, data }) => data.retryAt && Date.parse(data.retryAt) - Date.parse(at))).toEqual([
    200,
    800,
    undefined,
  ]);
});

test("pause covers every wake, survives a restart, and resume makes them up", async () => {
  const t = await teamOfCommands({ api: CLOSE, web: CLOSE, docs: {} });
  const asked = await work(t, "docs");
  await t.json(["pause"]);
  const wakes = [await t.operator.dispatch({ to: "web", subject: "S" }), await t.as("docs").reply(asked.id, "Done")];
  expect(wakes.map(({ wake }) => wake[0].reason)).toEqual(Array(2).fill(expect.stringContaining("paused")));
  await t.json(["writer", "stop"]);
  fs.rmSync(t.at(".aipass/run"), { recursive: true });
  await t.json(["writer", "start"]);
  await t.aipass(["wait", "--timeout", "1.5"]);
  expect([t.starts(), (await t.json(["status"])).paused]).toEqual([[], true]);
  await t.json(["resume"]);
  await atRest(t);
  expect(t.starts().sort()).toEqual(["api", "web"]);
});

test("past its wakes for the hour, mail is still delivered, both are told once, and one run makes the wakes up", async () => {
  const t = await teamOfCommands({ api: {}, web: CLOSE }, { wakesPerHour: 1 });
  await work(t);
  await atRest(t);
  for (let i = 0; i < 3; i++) {
    expect(await work(t)).toMatchObject({ status: "delivered", wake: [{ outcome: "refused" }] });
  }
  for (const who of ["api", "operator"]) expect((await notice(t, who)).body).toContain("limits.wakesPerHour");
  expect([t.starts(), t.files("web").length]).toEqual([["web"], 3]);
  await t.operator.config.set("limits.wakesPerHour", 2);
  await atRest(t);
  expect([t.starts(), t.files("web"), t.commits("wake").length]).toEqual([["web", "web"], [], 4]);
});

test("with the writer gone, status calls a run working only while its process lives", async () => {
  const t = await teamOfCommands({ api: {}, web: HOLD });
  await work(t);
  await expect.poll(t.starts).toEqual(["web"]);
  await t.operator.writer.stop();
  const state = async () => (await t.json(["status"])).agents[1].state;
  expect(await state()).toBe("working");
  for (const pid of processesWith("runner.js", t.root)) kill(pid);
  await expect.poll(state).toBe("stopped");
});

test("runs beyond runsAtOnce wait their turn", async () => {
  const t = await teamOfCommands({ a: `${HOLD}; ${CLOSE}`, b: CLOSE }, { runsAtOnce: 1 });
  const { wake } = await t.operator.dispatch({ to: "@all", subject: "S" });
  expect(wake.map(({ outcome }) => outcome)).toEqual(["woken", "queued"]);
  await expect.poll(t.starts).toEqual(["a"]);
  await t.aipass(["wait", "--timeout", "1"]);
  expect(t.starts()).toEqual(["a"]);
  t.release();
  await atRest(t);
  expect(t.starts()).toEqual(["a", "b"]);
});

test("a restarted writer neither doubles nor orphans a run, and keeps the pending wake", async () => {
  const t = await teamOfCommands({ api: {}, web: `${HOLD}; ${ANSWER}` });
  await work(t);
  await expect.poll(t.starts).toEqual(["web"]);
  await work(t);
  kill(t.writers()[0]);
  await expect.poll(t.writers).toEqual([]);
  fs.rmSync(t.at(".aipass/run"), { recursive: true });
  await t.json(["writer", "start"]);
  expect(await t.operator.runs()).toMatchObject([{ outcome: "running" }]);
  t.release();
  await atRest(t);
  expect([t.starts(), await t.subjects("api")]).toEqual([
    ["web", "web"],
    ["Re: Work", "Re: Work"],
  ]);
});

test("a run that ends while the writer is dead brings it back", async () => {
  const t = await teamOfCommands({ api: {}, web: HOLD });
  await work(t);
  await expect.poll(t.starts).toEqual(["web"]);
  kill(t.writers()[0]);
  await expect.poll(t.writers).toEqual([]);
  t.release();
  await expect.poll(() => t.files("api")).toHaveLength(1);
});

test("if its runner is killed, a run's processes are ended and the work is tried again", async () => {
  const t = await teamOfCommands(
    { api: {}, web: `if [ -e again ]; then ${ANSWER}; else touch again; ${CHILDREN}; fi` },
    { retrySeconds: 0 },
  );
  await work(t);
  await expect.poll(() => children(t)).toHaveLength(3);
  kill(processesWith("runner.js", t.root)[0]);
  await expect.poll(() => t.subjects("api")).toEqual(["Re: Work"]);
  expect([t.starts().length, children(t)]).toEqual([2, []]);
});

test("removing the agent, or deleting the team, ends its run", async () => {
  const t = await teamOfCommands({ api: {}, web: CHILDREN, docs: CHILDREN });
  await Promise.all([work(t), work(t, "docs")]);
  await expect.poll(() => children(t)).toHaveLength(6);
  await t.json(["agent", "remove", "web"]);
  await expect.poll(() => children(t)).toHaveLength(3);
  fs.rmSync(t.root, { recursive: true, maxRetries: 5 });
  await expect.poll(() => processesWith(t.root)).toEqual([]);
});

test("stop drops a retry that is backing off, however long that is set", async () => {
  const t = await teamOfCommands({ api: {}, web: "exit 75" }, { retrySeconds: 1e13 });
  await work(t);
  await expect.poll(() => t.commits("run-end")).toHaveLength(1);
  expect(await t.json(["stop", "@web"])).toEqual({ stopped: null, dropped: 1 });
  await atRest(t);
  expect(t.starts()).toEqual(["web"]);
});
