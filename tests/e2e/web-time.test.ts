// What the page says of times, runs and spend.
import fs from "node:fs";
import { expect, test, vi } from "vitest";
import { openPage } from "../support/browser";
import { fakeClock, HOUR } from "../support/clock";
import { kill } from "../support/team";
import { atRest, CLOSE, HOLD, teamOfCommands } from "../support/waking";

vi.setConfig({ testTimeout: 180_000 });

test("a run's time advances, Stop is for that run alone, and a server that hangs is said to be stale", async () => {
  const t = await teamOfCommands({ slow: `${HOLD}; rm ../../../released; ${CLOSE}` });
  const { server, page, go, press, sees } = await openPage(t);
  await t.operator.dispatch({ to: "slow", subject: "First" });
  await go("runs");
  await page.getByRole("link", { name: "running" }).click();
  const soFar = async () => Number.parseInt(await page.locator("dt:text('So far') + dd").textContent(), 10);
  const first = await soFar();
  await expect.poll(soFar).toBeGreaterThan(first + 1);

  // The click is on its way while the next run starts.
  await page.route("**/api/stop", async (route) => {
    await t.operator.dispatch({ to: "slow", subject: "Second" });
    t.release();
    await expect.poll(t.starts).toHaveLength(2);
    await route.continue();
  });
  await press("Stop slow");
  await sees("That run has ended, so nothing was stopped.");
  expect((await t.operator.runs()).map(({ outcome }) => outcome)).toEqual(["running", "done"]);

  kill(server.child.pid, "SIGSTOP");
  await sees("This page is stale").finally(() => kill(server.child.pid, "SIGCONT"));
  await page.getByText("live", { exact: true }).waitFor();
});

test("a day's spend is the digest's, every agent is in its legend, and yesterday has its time of day", async () => {
  const names = [..."abcdefghij"];
  const t = await teamOfCommands(
    Object.fromEntries(names.map((name) => [name, { runtime: "claude", trust: "listed" }])),
    { runsAtOnce: 0 },
  );
  t.put("../bin/claude", `#!/bin/sh\n${CLOSE} >&2\necho '{"type":"result","total_cost_usd":0.25}'\n`);
  fs.chmodSync(t.at("../bin/claude"), 0o755);
  t.env.PATH = `${t.at("../bin")}:${t.env.PATH}`;
  await t.json(["init"]);
  const setClock = await fakeClock(t);
  // In the hour with which the last 24 hours begin, on either side of their start.
  for (const [hours, to] of [
    [-24.1, "a"],
    [-23.95, "b"],
  ]) {
    await setClock(hours * HOUR);
    await t.json(["dispatch", to, "Yesterday"]);
    await expect.poll(() => t.commits("run-end")).toHaveLength(to === "a" ? 1 : 2);
  }
  await setClock(0);
  await t.json(["dispatch", "@all", "Today"]);
  await atRest(t);
  const { page, go, sees } = await openPage(t, { locale: "en-GB" });
  await go("runs");
  await sees("$2.75 in all");
  expect((await t.json(["digest", "--since", "24h"])).dollars).toBe(2.75);
  expect((await page.locator("figcaption .who").allTextContents()).sort()).toEqual(names);
  expect(await page.locator(".listed time").last().textContent()).toMatch(/^\d+ \w+( \d{4})?, \d\d?:\d\d$/);
});
