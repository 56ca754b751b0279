// The second half of `runtimes.test.ts`: what every runtime must do when a run goes wrong.
import { describe, expect, test } from "vitest";
import { RUNTIMES, teamWith } from "../support/runtimes";
import { processesWith, sleep } from "../support/team";

describe.each(Object.keys(RUNTIMES))("%s", (runtime) => {
  const { shell } = RUNTIMES[runtime];

  test("an API error reaches the dispatcher, a loop ends at its turns, and a refused login is listed", async () => {
    const { t, model, operator, ended } = await teamWith(runtime);
    model.scripts.web = Array(50).fill({ status: 400, message: "no such thing" });
    await operator.dispatch({ to: "web", subject: "Work" });
    expect(await ended(1)).toMatchObject([{ outcome: "failed" }]);
    const told = await operator.inbox();
    expect(told.map(({ subject }) => subject)).toEqual(["No answer from web: Work"]);
    expect((await operator.view(told[0].id)).body).toContain("no such thing");

    await operator.config.set("limits.turnsPerRun", 2);
    model.scripts.web = Array(50).fill(shell("sleep 0.3"));
    await operator.dispatch({ to: "web", subject: "Endless" });
    expect((await ended(2))[1].reason).toContain("ran out of turns");

    model.scripts.web = Array(20).fill({ status: 401, message: "invalid x-api-key" });
    await operator.dispatch({ to: "web", subject: "Later" });
    await ended(3);
    expect((await t.aipass(["digest"])).stdout).toMatch(/is not logged in/);
  });

  test("a run that hangs is ended, a slow command is waited for, and stop ends that command", async () => {
    const { t, model, ended } = await teamWith(runtime);
    await t.json(["config", "set", "limits", '{"retries": 0, "silentMinutes": 0.1}']);
    model.scripts.web = [() => new Promise(() => {})];
    await t.json(["dispatch", "@web", "Hang"]);
    expect(await ended(1)).toMatchObject([{ outcome: "timeout", reason: expect.stringContaining("silentMinutes") }]);

    // Long enough for a client to start on a busy machine.
    await t.json(["config", "set", "limits.silentMinutes", "0.35"]);
    const slow = () => processesWith(`${t.root}-slow`);
    model.scripts.web = [shell(`node -e 'setTimeout(() => {}, 99000)' ${t.root}-slow`)];
    await t.json(["dispatch", "@web", "Go"]);
    await expect.poll(slow).not.toEqual([]);
    await sleep(22_000);
    await t.json(["stop", "@web"]);
    expect((await ended(2))[1].outcome).toBe("stopped");
    await expect.poll(slow).toEqual([]);
  });
});
