import { expect, test } from "vitest";
import { operatorAt } from "../../src/client/caller";
import { editTeam } from "../../src/verbs/team/settings";
import { makeTeam } from "../support/team";

test("a command never overwrites an edit of team.json that was made while it worked", async () => {
  const t = await makeTeam([]);
  const theirs = JSON.stringify({ ...JSON.parse(t.read(".aipass/team.json")), shared: ["docs"] });
  const edit = editTeam(
    operatorAt({ cwd: t.root, env: t.env }),
    () => [{ key: ["guard", "strict"], value: true }],
    () => t.put(".aipass/team.json", theirs),
  );
  await expect(edit).rejects.toThrow(/changed meanwhile/);
  expect(t.read(".aipass/team.json")).toBe(theirs);
});
