import fs from "node:fs";
import { expect, test } from "vitest";
import { DAY, fakeClock, HOUR, MINUTE } from "../support/clock";
import { CLOSE, teamOfCommands } from "../support/waking";

const api = { as: "api" };
const subjects = async (t, args, as = "web") => (await t.json(args, { as })).map(({ subject }) => subject);
/** One that is refused is dropped, or it would be made up and count in the next window. */
const wake = async (t) => {
  const [{ outcome }] = (await t.json(["dispatch", "@web", "Work"], api)).wake;
  if (outcome === "refused") await t.json(["stop", "@web"]);
  return outcome;
};
const endedRuns = async (t) => (await t.json(["runs"])).filter(({ ended }) => ended).length;
/** Minutes from the real time until a date. */
const minutesTo = (date) => Math.round((Date.parse(date) - Date.now()) / MINUTE);

const WAYS = [
  ["under the writer", { restart: false }],
  ["while no writer runs", { restart: true }],
];

test.each(WAYS)(
  "a clock that was a day ahead and is put right %s holds up no mail and keeps the order",
  async (_, way) => {
    const t = await teamOfCommands({ api: {}, web: {} }, { mailPerMinute: 3 });
    const setClock = await fakeClock(t);
    await setClock(DAY, way);
    const { id } = await t.json(["email", "@web", "word 1"], api);
    for (const n of [2, 3]) await t.json(["email", "@web", `word ${n}`], api);
    for (const title of ["One", "Two"]) await t.json(["task", "add", title]);
    await t.json(["task", "done", "t1"]);
    await setClock(0, way);
    expect((await t.aipass(["email", "@web", "too soon"], api)).stderr).toContain("limits.mailPerMinute");
    await setClock(2 * MINUTE, way);
    await t.json(["email", "@web", "word 4"], api);
    await t.json(["reply", id, "word 5"], api);
    await t.json(["task", "done", "t2"]);

    const newestFirst = ["Re: word 1", "word 4", "word 3", "word 2", "word 1"];
    for (const rebuilt of [false, true]) {
      if (rebuilt) await t.json(["writer", "stop"]);
      if (rebuilt) fs.rmSync(t.at(".aipass/run"), { recursive: true });
      expect(await subjects(t, ["inbox"])).toEqual(newestFirst);
      expect(await subjects(t, ["inbox", "--limit", "2"])).toEqual(newestFirst.slice(0, 2));
      expect(await subjects(t, ["sent"], "api")).toEqual(newestFirst);
      expect(await subjects(t, ["search", "word"])).toEqual(newestFirst);
      expect(await subjects(t, ["thread", id])).toEqual(["word 1", "Re: word 1"]);
      expect((await t.json(["task", "list", "--all"])).map(({ id }) => id)).toEqual(["t2", "t1"]);
    }
    expect((await t.json(["wait"], { as: "web" })).subject).toBe("word 1");
    expect([t.commits("clock").length, (await t.json(["verify"])).ok]).toEqual([1, true]);
  },
);

test.each(WAYS)(
  "wakes from before a clock's error and during it each count for an hour, if it is put right %s",
  async (_, way) => {
    const t = await teamOfCommands({ api: {}, web: CLOSE }, { wakesPerHour: 2 });
    const setClock = await fakeClock(t);
    const woken = async (runs) => {
      expect(await wake(t)).toBe("woken");
      await expect.poll(() => endedRuns(t)).toBe(runs);
    };
    await woken(1);
    await setClock(DAY + 30 * MINUTE, way);
    await woken(2);
    await setClock(30 * MINUTE, way);
    expect(await wake(t)).toBe("refused");
    await setClock(65 * MINUTE, way);
    await woken(3);
    await t.json(["repair"]);
    expect(await wake(t)).toBe("refused");
    await setClock(95 * MINUTE, way);
    await woken(4);
  },
);

test.each(WAYS)("a clock that falls a day behind and is put right %s forgets no wake", async (_, way) => {
  const t = await teamOfCommands({ api: {}, web: CLOSE }, { wakesPerHour: 1 });
  const setClock = await fakeClock(t);
  expect(await wake(t)).toBe("woken");
  await expect.poll(() => endedRuns(t)).toBe(1);
  const outcomes = [];
  for (const offset of [-DAY, 0, 65 * MINUTE]) outcomes.push(await setClock(offset, way).then(() => wake(t)));
  expect([outcomes, t.commits("clock").length]).toEqual([["refused", "refused", "woken"], 2]);
});

test("a retry, a claim, a lock and a grant last as long as they were meant to", async () => {
  const t = await teamOfCommands({ api: {}, web: "exit 75" }, { retrySeconds: 600 });
  const setClock = await fakeClock(t);
  await t.json(["allow", "@web", "before", "--for", "48h"]);
  await setClock(DAY);
  await t.json(["allow", "@web", "during", "--for", "30m"]);
  await t.json(["task", "add", "One"]);
  await t.json(["task", "claim", "t1"], api);
  await t.json(["lock", "acquire", "db"], api);
  await wake(t);
  await expect.poll(() => endedRuns(t)).toBe(1);
  await setClock(0);

  const grants = async () =>
    (await t.json(["status"])).grants.map(({ path, until }) => [path, minutesTo(until)]).sort();
  const near = (minutes) => expect.closeTo(minutes, -1);
  expect(await grants()).toEqual([
    ["before", near(48 * 60)],
    ["during", near(30)],
  ]);
  const leases = [await t.json(["task", "show", "t1"]), ...(await t.json(["lock", "list"]))];
  expect([leases.map(({ leaseUntil }) => minutesTo(leaseUntil)), t.starts()]).toEqual([[near(60), near(60)], ["web"]]);

  await setClock(HOUR + 5 * MINUTE);
  await expect.poll(() => endedRuns(t)).toBe(2);
  expect([await grants(), await t.json(["lock", "list"]), (await t.json(["task", "show", "t1"])).owner]).toEqual([
    [["before", near(48 * 60)]],
    [],
    null,
  ]);
});

test("mail that was queued before the clock was put right is sent before what was queued after", async () => {
  const t = await teamOfCommands({ api: {}, web: {} });
  const setClock = await fakeClock(t);
  await t.withoutWriter(async () => {
    for (const [offset, subject] of [
      [DAY, "first"],
      [0, "second"],
    ]) {
      t.put("../clock", String(offset));
      expect((await t.json(["email", "@web", subject], api)).status).toBe("queued");
    }
  });
  await setClock(0);
  await expect.poll(() => subjects(t, ["inbox"])).toEqual(["second", "first"]);
});
