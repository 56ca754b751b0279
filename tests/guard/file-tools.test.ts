import fs from "node:fs";
import { expect, test } from "vitest";
import { makeTeam } from "../support/team";

const guard = (t, input, agent = "api") => t.aipass(["guard", "--agent", agent, "--team", t.root], { input });
const call = (t, tool_name, tool_input) => guard(t, JSON.stringify({ cwd: t.dirOf("web"), tool_name, tool_input }));

test("a refusal names the owner and the mail to send; a pass is silent", async () => {
  const t = await makeTeam();
  await t.json(["writer", "stop"]);
  for (const [tool, field] of [
    ["Write", "file_path"],
    ["Edit", "file_path"],
    ["NotebookEdit", "notebook_path"],
  ]) {
    expect(await call(t, tool, { [field]: t.at("agents/api/x") })).toEqual({ code: 0, stdout: "", stderr: "" });
    for (const file of ["agents/web/x", ".aipass/mail/web/new/x.md"]) {
      const refused = await call(t, tool, { [field]: t.at(file) });
      expect(refused).toMatchObject({ code: 2, stdout: "", stderr: expect.stringContaining("aipass email @web") });
    }
  }
  expect(t.writers()).toEqual([]);
});

test("each path gets the policy's verdict", async () => {
  const t = await makeTeam(["api", "web", "api-v2"]);
  await t.json(["agent", "add", "inner", "--dir", "agents/api/inner"]);
  await t.json(["agent", "set", "api", "--writes", "tests/api*.ts", "--writes", "agents/api-v2"]);
  await t.json(["config", "set", "shared", "package-lock.json,node_modules"]);
  fs.symlinkSync("../web", t.at("agents/api/peer"));
  fs.symlinkSync("../web/not-yet", t.at("agents/api/dangling"));
  const own = (...files) => files.map((file) => `agents/api/${file}`);
  const allowed = [
    ...own("new/deep/x", "..x", ".aipass/outbox/a.md", ".aipass/memory/a.md", "docs/CLAUDE.md", ".claudeignore"),
    ...["tests/api.test.ts", "package-lock.json", "node_modules/a/b", "agents/api-v2/x", "../scratch", "/dev/null"],
  ];
  const refused = [
    ...own("peer/x", "dangling", "inner/x", "CLAUDE.md", "AGENTS.md", ".mcp.json", ".claude/settings.local.json"),
    ...own(".aipass/identity.md", ".aipass/team-root", ".aipass/team.json", ".git/hooks/pre-commit"),
    ...["agents/api.md", "README.md", "tests/web.test.ts", ".aipass/team.json", ".aipass/mail/api/new/x.md"],
    ...["agents/api-v2/.aipass/outbox/x.md", ".git/config", "/etc/hosts"],
  ];
  const codes = {};
  for (const file of [...allowed, ...refused]) codes[file] = (await call(t, "Write", { file_path: t.at(file) })).code;
  expect(codes).toEqual(Object.fromEntries([...allowed.map((it) => [it, 0]), ...refused.map((it) => [it, 2])]));
  expect((await call(t, "Read", { file_path: t.at(".aipass/keys/api.key") })).code).toBe(2);
  expect((await call(t, "Read", { file_path: t.at("agents/web/x") })).code).toBe(0);
});

test("what the guard can't understand is refused", async () => {
  const t = await makeTeam();
  const results = [
    await guard(t, ""),
    await guard(t, "null"),
    await call(t, "Write", { file_path: 7 }),
    await guard(t, JSON.stringify({ tool_name: "Write", tool_input: { file_path: "/dev/null" } }), "nobody"),
    await t.aipass(["guard"]),
  ];
  for (const result of results) expect(result).toMatchObject({ code: 2, stderr: expect.stringContaining("Refused") });
});
