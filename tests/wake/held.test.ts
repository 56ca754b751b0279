import { expect, test } from "vitest";
import { fire } from "../support/session";
import { makeTeam } from "../support/team";
import { atRest, CLOSE, teamOfCommands } from "../support/waking";

const team = () => teamOfCommands({ api: {}, docs: {}, root: { line: CLOSE, trust: "bypass" } });

test("mail to a bypass agent is committed but out of sight until the operator approves", async () => {
  const t = await team();
  const sent = await t.json(["dispatch", "@root", "Hidden subject", "Hidden body"], { as: "api" });
  expect(sent).toMatchObject({ status: "held", wake: [{ agent: "root", outcome: "held" }] });
  expect(t.audit("show", sent.commit)).toContain("Hidden body");
  await atRest(t);
  expect([t.files("root"), t.starts(), await t.subjects("operator")]).toEqual([
    [],
    [],
    ["Held: mail from api to root"],
  ]);
  for (const args of [
    ["view", sent.id],
    ["thread", sent.id],
    ["log"],
    ["reply", sent.id, "x"],
    ["held"],
    ["approve", sent.id],
  ]) {
    const { stdout, stderr } = await t.aipass(args, { env: { AIPASS_AGENT: "root" } });
    expect(stdout + stderr).not.toContain("Hidden");
  }
  expect(await t.as("api").sent()).toMatchObject([{ state: "held", path: null }]);
  expect(await t.json(["held"])).toMatchObject([{ id: sent.id, held: ["root"], body: "Hidden body" }]);

  expect(await t.json(["approve", sent.id])).toMatchObject({ status: "delivered", wake: [{ outcome: "woken" }] });
  await atRest(t);
  expect([t.starts(), t.files("root", "done").length, await t.json(["held"])]).toEqual([["root"], 1, []]);
  expect(t.audit("log", "--format=%s", "--", "mail/root")).toMatch(/^approve: .*\n$/);
  expect((await t.as("api").email({ to: "root", subject: "S" })).status).toBe("held");
});

test("it is held both ways and for each recipient; the operator's own never is", async () => {
  const t = await team();
  const status = async (from, to) => (await t.as(from).email({ to, subject: "S" })).status;
  expect([await status("root", "api"), await status("operator", "root"), await status("root", "operator")]).toEqual([
    "held",
    "delivered",
    "delivered",
  ]);
  const all = await t.as("api").email({ to: "@all", subject: "S" });
  expect([all.held, t.files("docs").length]).toEqual([["root"], 1]);
  await expect(t.as("root").view(all.id)).rejects.toThrow("held");
});

test("reject tells the sender; approve --always lets that sender through from then on", async () => {
  const t = await team();
  const send = (from = "api") => t.as(from).email({ to: "root", subject: "S" });
  const first = await send();
  await t.json(["reject", first.id, "Not for root"]);
  expect((await t.as("api").wait({ thread: first.id })).body).toContain("Not for root");
  expect((await t.aipass(["approve", first.id])).code).toBe(1);
  await t.json(["approve", (await send()).id, "--always"]);
  expect([(await send()).status, (await send("docs")).status, t.files("root").length]).toEqual([
    "delivered",
    "held",
    2,
  ]);
});

test("a session that bypasses permissions counts too, while it lasts", async () => {
  const t = await makeTeam();
  const status = async () => (await t.as("api").email({ to: "web", subject: "S" })).status;
  await fire(t, "web", "UserPromptSubmit", { permission_mode: "bypassPermissions" });
  expect(await status()).toBe("held");
  expect((await fire(t, "web", "PostToolBatch")).stdout).toBe("");
  await fire(t, "web", "SessionEnd");
  expect(await status()).toBe("delivered");
});

test("neither a run's log nor the listing of events carries words past a hold", async () => {
  const t = await team();
  await t.as("root").email({ to: ["api", "operator"], subject: "Hidden" });
  await t.operator.dispatch({ to: "root", subject: "Go" });
  await atRest(t);
  const [{ id }] = await t.operator.runs();
  expect([(await t.aipass(["runs", id], { as: "api" })).code, (await t.aipass(["runs", id])).code]).toEqual([1, 0]);
  expect((await t.aipass(["log"], { as: "api" })).stdout).not.toContain("Hidden");
});
