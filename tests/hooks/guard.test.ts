import fs from "node:fs";
import { expect, test } from "vitest";
import { fire, write } from "../support/session";
import { emptyFolder, installCopy, makeTeam, run } from "../support/team";

test("a refusal is recorded, without the writer being waited for and without the file's content", async () => {
  const t = await makeTeam();
  await t.json(["writer", "stop"]);
  expect((await write(t, "api", "agents/web/x.ts")).code).toBe(2);
  expect(t.writers()).toEqual([]);
  await t.json(["writer", "start"]);
  expect(t.commits("guard")).toEqual(["guard: refused api's Write of agents/web/x.ts (web's)"]);
  expect(t.audit("log", "-p")).not.toContain("SECRET");
});

test("allow opens one path for one agent, is audited and told to the owner, and expires", async () => {
  const t = await makeTeam(["api", "web", "docs"]);
  const code = async (agent, file) => (await write(t, agent, file)).code;
  await t.json(["allow", "@api", "agents/web/types.ts"]);
  expect([
    await code("api", "agents/web/types.ts"),
    await code("api", "agents/web/x"),
    await code("docs", "agents/web/types.ts"),
  ]).toEqual([0, 2, 2]);
  expect(await t.json(["inbox", "@web"])).toMatchObject([
    { from: "aipass", subject: "@api may write agents/web/types.ts for now" },
  ]);
  expect(t.commits("grant")).toHaveLength(1);

  await t.json(["writer", "stop"]);
  fs.rmSync(t.at(".aipass/run"), { recursive: true });
  await t.json(["writer", "start"]);
  expect(await code("api", "agents/web/types.ts")).toBe(0);
  await t.json(["allow", "@api", "agents/web/types.ts", "--for", "0.5s"]);
  await expect.poll(() => code("api", "agents/web/types.ts")).toBe(2);

  expect((await t.aipass(["allow", "@api", ".aipass/mail/web"])).stderr).toContain("No grant covers");
  expect((await t.aipass(["allow", "@api", "README.md"], { env: { AIPASS_AGENT: "api" } })).code).toBe(1);
});

test("guard explain shows what a line would touch, and records nothing", async () => {
  const t = await makeTeam();
  const { allowed, findings } = await t.json(["guard", "explain", "touch own; cp own ../web/x"], { as: "api" });
  expect(allowed).toBe(false);
  expect(findings.filter(({ action }) => action !== "read").map(({ verdict }) => verdict)).toEqual(["pass", "refuse"]);
  expect((await t.aipass(["guard", "explain", "--agent", "api", "rm ../web/x"])).stdout).toMatch(
    /^Refused for @api.*\n.*agents\/web\/x/,
  );
  expect(t.commits("guard")).toEqual([]);
});

test("with the package removed, writes are refused with the way to unhook, and reading still works", async () => {
  const t = emptyFolder();
  const copy = t.at("../it's a package");
  const aipass = installCopy(t, copy);
  for (const args of [["init"], ["agent", "add", "api"]]) await aipass(...args);
  const read = (file) => fire(t, "api", "PreToolUse", { tool_name: "Read", tool_input: { file_path: t.at(file) } });
  expect([(await write(t, "api", "agents/api/x")).code, (await read(".aipass/keys/api.key")).code]).toEqual([0, 2]);

  fs.writeFileSync(`${copy}/dist/guard.js`, "throw new Error('broken')");
  expect(await write(t, "api", "agents/api/x")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("aipass init"),
  });
  expect((await read("agents/api/x")).code).toBe(0);
  const { checks } = JSON.parse((await t.aipass(["doctor", "--json"])).stdout);
  expect(checks).toContainEqual({ name: "api's hooks", result: "problem", detail: expect.stringContaining("broken") });

  fs.rmSync(copy, { recursive: true });
  expect(await write(t, "api", "agents/api/x")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("aipass.js"),
  });
  const [start] = JSON.parse(t.read("agents/api/.claude/settings.local.json")).hooks.SessionStart[0].hooks;
  expect((await run("sh", ["-c", start.command], { env: t.env })).stdout).toContain("unhook it by deleting");
  expect((await read("agents/api/x")).code).not.toBe(2);
  expect((await t.json(["doctor", "--fix"])).ok).toBe(true);
  expect((await write(t, "api", "agents/api/x")).code).toBe(0);
});

test("a wide grant is told to every owner under it, and ending a narrower one is no false success", async () => {
  const t = await makeTeam(["api", "web", "docs"]);
  await t.json(["allow", "@api", "agents"]);
  expect(["api", "web", "docs"].map((name) => t.files(name).length)).toEqual([0, 1, 1]);
  expect(await t.aipass(["allow", "@api", "agents/web", "--for", "0"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("covers that too"),
  });
  await t.json(["allow", "@api", "agents", "--for", "0"]);
  expect((await write(t, "api", "agents/web/x")).code).toBe(2);
});

test("an agent may not write or remove the guard in a shared node_modules, stash its hooks or start a teammate's session", async () => {
  const t = emptyFolder();
  t.git("init", "-q");
  t.put("package.json", '{"workspaces": []}');
  const aipass = installCopy(t, t.at("node_modules/aipass-mail"));
  for (const args of [["init"], ["agent", "add", "api"], ["agent", "add", "web"]]) await aipass(...args);
  const code = async (command) =>
    (await fire(t, "api", "PreToolUse", { tool_name: "Bash", tool_input: { command } })).code;
  const stray = [
    "echo > ../../node_modules/aipass-mail/dist/guard.js",
    "rm -rf ../../node_modules",
    "npm ci",
    "git stash push -a -- .",
    "cd ../web && claude -p go",
  ];
  const ordinary = ["rm -r ../../node_modules/other; npm install", "git stash push -- .", "claude -p go"];
  expect(await Promise.all([...stray, ...ordinary].map(code))).toEqual([2, 2, 2, 2, 2, 0, 0, 0]);
});
