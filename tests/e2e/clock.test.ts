import { expect, test } from "vitest";
import { teamWithClients } from "../support/clients";
import { DAY, fakeClock, HOUR } from "../support/clock";

/** One that is refused is dropped, or it would be made up and count in the next window. */
const wake = async (t) => {
  const [report] = (await t.json(["dispatch", "@api", "Go"])).wake;
  if (report.outcome === "refused") await t.json(["stop", "@api"]);
  return report;
};
const outcomes = async (t) => (await t.json(["runs"])).map(({ outcome }) => outcome).reverse();

test("spend from before a clock's error and during it each counts for 24 hours", async () => {
  const { t } = await teamWithClients(["api"]);
  // Each run takes 1,100.
  await t.json(["config", "set", "limits.tokensPerDay", "2000"]);
  const setClock = await fakeClock(t);
  const spend = async (runs) => {
    expect((await wake(t)).outcome).toBe("woken");
    await expect.poll(() => outcomes(t)).toEqual(Array(runs).fill("unanswered"));
  };
  const refused = { outcome: "refused", reason: expect.stringContaining("tokensPerDay") };
  await spend(1);
  await setClock(DAY + 6 * HOUR);
  await spend(2);
  await setClock(6 * HOUR);
  expect(await wake(t)).toMatchObject(refused);
  await setClock(23 * HOUR);
  expect(await wake(t)).toMatchObject(refused);
  await setClock(25 * HOUR);
  await spend(3);
  await t.json(["repair"]);
  expect(await wake(t)).toMatchObject(refused);
  await setClock(31 * HOUR);
  await spend(4);
});

test("a usage limit that was met while the clock was ahead holds for its hour", async () => {
  const { t, model } = await teamWithClients(["api"]);
  model.scripts.api = [{ status: 429, message: "Claude AI usage limit reached" }];
  const setClock = await fakeClock(t);
  await setClock(DAY);
  await wake(t);
  await expect.poll(() => outcomes(t)).toEqual(["limited"]);
  await setClock(0);
  const { limited } = await t.json(["status"]);
  expect((Date.parse(limited.claude) - Date.now()) / HOUR).toBeCloseTo(1, 1);
  await setClock(2 * HOUR);
  await expect.poll(() => outcomes(t)).toEqual(["limited", "unanswered"]);
});
