import { expect, test } from "vitest";
import { callerAt } from "../../src/client/caller";
import { TOOLS } from "../../src/mcp/tools";
import { makeTeam } from "../support/team";

test("over MCP an agent remembers, is asked for a lesson on fixing a bug, and proposes one", async () => {
  const t = await makeTeam();
  await t.as("operator").pause();
  const call = (who, name, input) => TOOLS[name].call(callerAt({ cwd: t.dirOf(who), env: t.env }), input);
  await call("api", "remember", { note: "Walrus needs a warm cache" });
  expect(await call("api", "search", { terms: ["walrus"] })).toContain("> Walrus needs a warm cache");

  const bug = await t.as("web").bug({ to: "@api", objective: "Dates are off", where: "date.ts" });
  expect(await call("api", "resolve", { id: bug.id, as: "fixed" })).toMatch(/\n.*lesson propose.*$/);
  const proposed = await call("api", "lesson", { action: "propose", text: "Use UTC", evidence: bug.id });
  const [, id] = /lesson (\w{8}) from api for team/.exec(proposed);
  await expect(call("web", "lesson", { action: "accept", reason: "Yes" })).rejects.toThrow("lesson accept needs id");
  expect(await call("web", "lesson", { action: "accept", id, reason: "Yes" })).toContain("is accepted");
  expect(await call("web", "lesson", { action: "list" })).toMatch(/accepted +for team +by api.*\n> Use UTC$/);

  await call("api", "propose_role", { text: "Own the dates.", reason: "Nobody does" });
  expect(await t.as("operator").role.list()).toMatchObject([{ agent: "api", text: "Own the dates." }]);
});
