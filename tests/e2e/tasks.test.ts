import { expect, test } from "vitest";
import { teamWithClients } from "../support/clients";
import { bash } from "../support/model";
import { atRest } from "../support/waking";

test("in Claude Code's sandbox a developer asks for a review, and the reviewer tests and approves it", async () => {
  const { t, model } = await teamWithClients([], { "stem.txt": "broken\n" });
  t.git("add", "stem.txt");
  t.git("commit", "-qm", "Start");
  const operator = t.as("operator");
  for (const role of ["developer", "reviewer"]) await operator.agent.add(role, { role, worktree: true });
  model.scripts.developer = [
    bash("aipass task claim t1"),
    bash("echo mended > stem.txt && git commit -qm Mend stem.txt"),
    bash("aipass task review t1 @reviewer 'It is mended'"),
  ];
  model.scripts.reviewer = [
    bash("aipass task checkout t1"),
    bash("cat stem.txt"),
    (seen) => bash(/aipass task approve t1 [0-9a-f]{10}/.exec(seen)[0]),
  ];
  await operator.task.add("Mend the stem", { owner: "developer" });
  await atRest(t);

  expect(model.turnsOf("developer")[0].seen).toContain("Task t1: Mend the stem");
  expect([...model.results("developer"), ...model.results("reviewer")].filter(({ failed }) => failed)).toEqual([]);
  expect(model.results("reviewer")[1].text).toContain("mended");
  await operator.task.merge("t1");
  expect(t.read("stem.txt")).toBe("mended\n");
  await atRest(t);
  expect((await operator.runs()).map(({ agent, outcome, trust }) => `${agent} ${outcome} ${trust}`)).toEqual([
    "reviewer done sandbox",
    "developer done sandbox",
  ]);
});
