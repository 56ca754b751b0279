import { expect, test } from "vitest";
import { landingTeam } from "../support/landing";
import { atRest } from "../support/waking";

test("a task that gets nowhere goes to another developer, in its sandbox, with its commits and what was not committed", async () => {
  const t = await landingTeam();
  const begin =
    "[ -e begun ] || { echo begun > begun; git add begun; git commit -qm Begin; echo half > lib/half; rm lib/old; }";
  const commands = {
    slow: `aipass task claim t1; ${begin}; echo I am lost; exit 1`,
    quick: "aipass task claim t1 && git add -A && git commit -qm Finish && aipass task review t1",
  };
  for (const [name, command] of Object.entries(commands))
    await t.json(["agent", "add", name, "--worktree", "--role", "developer", "--command", command]);
  await t.json(["agent", "set", "rev", "--role", "reviewer"]);
  await t.operator.config.set("limits.retrySeconds", 0);
  await t.json(["task", "add", "Work", "--role", "developer"]);
  await t.until("t1", { state: "review", owner: "quick", review: { reviewer: "rev" } });
  await atRest(t);
  await t.landed((await t.approve("t1")).id);
  expect(t.landedFiles()).toEqual(["begun", "lib/half", "lib/old"]);
  expect((await t.operator.runs()).map(({ agent }) => agent)).toEqual(["quick", "slow", "slow", "slow"]);
  const { id } = (await t.as("quick").inbox({ all: true })).at(-1);
  expect((await t.as("quick").view(id)).body).toContain("> I am lost");
  expect((await t.aipass(["digest"])).stdout).toMatch(
    /^Since .*: 1 landed, 0 sent back, 0 stuck. 4 runs: cost unknown[\s\S]*Landed \(1\)\n +t1 +landed +quick +unknown +Work/,
  );
});
