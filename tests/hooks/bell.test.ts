import { expect, test } from "vitest";
import { fire } from "../support/session";
import { makeTeam } from "../support/team";
import { atRest } from "../support/waking";

const dispatch = async (t) => (await t.as("web").dispatch({ to: "api", subject: "Work" })).wake[0].outcome;

test("a busy session can't finish with a dispatch unseen, and is held up for it once", async () => {
  const t = await makeTeam();
  await fire(t, "api", "UserPromptSubmit");
  expect(await dispatch(t)).toBe("queued");
  expect(JSON.parse((await fire(t, "api", "Stop")).stdout)).toEqual({
    decision: "block",
    reason: expect.stringContaining('"Work"'),
  });
  expect((await fire(t, "api", "Stop")).stdout).toBe("");
  await fire(t, "api", "SessionEnd");
  await atRest(t);
  expect([t.commits("heard").length, t.commits("wake").length]).toEqual([1, 1]);
});

test("an idle session is rung once, but not while wakes are paused", async () => {
  const t = await makeTeam();
  await fire(t, "api", "SessionStart", { source: "startup" });
  await t.json(["pause"]);
  await dispatch(t);
  expect([(await fire(t, "api", "FileChanged")).code, (await fire(t, "api", "Stop")).stdout]).toEqual([0, ""]);
  await t.json(["resume"]);
  const rings = await Promise.all([1, 2, 3].map(() => fire(t, "api", "FileChanged")));
  expect([rings.map(({ code }) => code).sort(), t.commits("ring").length]).toEqual([[0, 0, 2], 1]);
});

test("a session that ends before it has had its turn leaves the wake to a run", async () => {
  const t = await makeTeam();
  await fire(t, "api", "SessionStart", { source: "startup" });
  expect(await dispatch(t)).toBe("woken");
  await fire(t, "api", "FileChanged");
  await fire(t, "api", "SessionEnd");
  // There is no client here, so the attempt shows as a refusal.
  await expect.poll(() => t.commits("wake").at(-1)).toContain("claude is not on the PATH");
});

test("a rung session whose turn fails is rung again, and then the dispatcher is told", async () => {
  const t = await makeTeam();
  await t.json(["config", "set", "limits", '{"retries": 1, "retrySeconds": 0}']);
  await fire(t, "api", "SessionStart", { source: "startup" });
  await dispatch(t);
  for (const rings of [1, 2]) {
    await expect.poll(() => t.commits("ring")).toHaveLength(rings);
    expect((await fire(t, "api", "FileChanged")).code).toBe(2);
    await fire(t, "api", "StopFailure");
  }
  expect(await t.as("web").wait({ timeout: 30 })).toMatchObject({ subject: "No answer from api: Work" });
});
