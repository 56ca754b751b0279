import { expect, test } from "vitest";
import { emptyProject } from "../support/project";

test("--workers makes that many developers, and a second init adds the rest", async () => {
  const t = emptyProject({ "a.txt": "" });
  for (const args of [
    ["--workers", "2"],
    ["--pack", "crew", "--workers", "0"],
  ])
    expect((await t.aipass(["init", ...args])).stderr).toContain("--workers");
  expect((await t.json(["init", "--pack", "crew", "--workers", "2"])).added).toContain("developer-2");
  expect((await t.json(["init", "--pack", "crew", "--workers", "3"])).added).toEqual(["developer-3"]);
  expect(
    (await t.json(["agent", "list"])).filter(({ roleName, worktree }) => roleName === "developer" && worktree),
  ).toHaveLength(3);
});
