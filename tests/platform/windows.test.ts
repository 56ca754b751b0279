import { expect, onTestFinished, test, vi } from "vitest";
import { fire, settingsOf } from "../support/session";
import { kill, makeTeam, processesWith, sleep } from "../support/team";
import { teamOfCommands } from "../support/waking";
import { fakePlatform, INSTALL, script } from "./fake";

function withGitBash(t) {
  for (const file of ["cmd/git.exe", "bin/bash.exe"]) script(t.at("../Git", file), "");
  return t.at("../Git/cmd");
}

test("a run finds an npm shim through `Path`, and never one in the agent's folder", async () => {
  const t = await makeTeam(["api"]);
  await fakePlatform(t, "win32");
  const install = JSON.parse(t.read(INSTALL));
  const { PATH, ...rest } = install.env;
  const Path = [t.at("../npm"), withGitBash(t)].join(":");
  t.put(INSTALL, JSON.stringify({ ...install, env: { ...rest, Path } }));
  for (const file of ["../npm/claude", "../npm/claude.cmd", "agents/api/claude.cmd"]) script(t.at(file), "exit 9");
  script(t.at("../windows/System32/cmd.exe"), `printf '%s\\n' "$PATH" "$6" > ${t.at("../started")}`);
  await t.json(["dispatch", "@api", "Work", "Now"]);
  await expect.poll(() => t.read("../started")).toContain("--verbose");
  const [search, line] = t.read("../started").split("\n");
  expect(search).toBe(`${t.at(".aipass/audit/.git/aipass/bin")}:${Path}`);
  expect(line).toContain(`"${t.at("../npm/claude.cmd")}" "-p" "You were woken by mail. No person is watching. - `);
  expect(line).toContain('their reply wakes you." "--verbose"');
});

async function runningClient() {
  const t = await teamOfCommands({ web: 'tail -f "$AIPASS_TEAM/.aipass/team.json"' });
  await fakePlatform(t, "win32");
  await t.json(["dispatch", "@web", "Work", "Now"]);
  const clients = () => processesWith(`tail -f ${t.root}`);
  await expect.poll(clients).toHaveLength(1);
  return { t, clients };
}

test("stop ends the client behind cmd.exe, and the writer can be stopped", async () => {
  const { t, clients } = await runningClient();
  expect([(await t.aipass(["stop", "@web"])).stdout, clients()]).toEqual([expect.stringContaining("Stopped"), []]);
  await t.json(["writer", "stop"]);
  expect(t.writers()).toEqual([]);
});

test("stop says nothing while a client that can't be killed lives", async () => {
  const { t, clients } = await runningClient();
  t.put("../windows/spared", String(clients()[0]));
  const stopping = t.aipass(["stop", "@web"]);
  await expect.poll(() => processesWith("cmd.exe", t.at(".."))).toEqual([]);
  expect(await Promise.race([stopping, sleep(4000)])).toBeUndefined();
  kill(clients()[0]);
  expect((await stopping).stdout).toContain("Stopped");
});

test("a session whose pid has gone to a newer process is over", async () => {
  const t = await makeTeam(["api"]);
  await fakePlatform(t, "win32");
  await fire(t, "api", "UserPromptSubmit");
  const state = async () => (await t.json(["status"])).agents[0].state;
  expect(await state()).toBe("working");
  const file = `.aipass/run/presence/api/${process.pid}.json`;
  const session = JSON.parse(t.read(file));
  // The second is what 0.1.0 stored.
  for (const stored of [{ started: String(Date.now() - 86_400_000) }, { started: "", space: "DESKTOP" }]) {
    t.put(file, JSON.stringify({ ...session, process: { ...session.process, ...stored } }));
    expect(await state()).toBe("stopped");
  }
});

test("what doesn't work is refused with a pointer to WSL", async () => {
  const t = await makeTeam([]);
  await fakePlatform(t, "win32");
  for (const line of ["agent add api", "agent add api --runtime codex", "writer install"]) {
    const { code, stderr } = await t.aipass(line.split(" "));
    expect([code > 0, stderr], line).toEqual([true, expect.stringContaining("WSL")]);
  }
  expect(await t.json(["status"])).toMatchObject({ agents: [], notLanding: expect.stringContaining("WSL") });

  withGitBash(t);
  t.env.CLAUDE_CODE_GIT_BASH_PATH = t.at("../Git/bin/bash.exe");
  expect((await t.aipass(["agent", "add", "api", "--runtime", "codex"])).stderr).toMatch(/PowerShell.*WSL/);
  const { stdout, stderr } = await t.aipass(["agent", "add", "api"]);
  expect(stdout + stderr).toMatch(/no sandbox.*WSL/);
  expect(settingsOf(t, "api").hooks.PreToolUse[0].hooks).toMatchObject([{ shell: "bash", onFailure: "block" }]);
});

test("the guard reads a shell line's paths as Git Bash does", async () => {
  const t = await makeTeam();
  await fakePlatform(t, "win32");
  const native = (file) => `C:${t.at(file).replaceAll("/", "\\")}`;
  const verdict = async (command) => {
    const input = JSON.stringify({ tool_name: "Bash", tool_input: { command }, cwd: native("agents/api") });
    const env = { FAKE_DRIVE: "1", HOME: native("../home"), TEMP: native("../temp") };
    const { code, stderr } = await t.aipass(["guard", "--agent", "api", "--team", native(".")], { input, env });
    return code ? (/@web/.test(stderr) ? "web's" : stderr) : "passes";
  };
  const lines = (agent) => [
    `touch /c${t.at("agents", agent)}/x`,
    `touch C:${t.at("agents", agent)}/x`,
    `touch '${native(`agents/${agent}/x`)}'`,
    `echo > ../${agent}/x 2>/dev/null`,
    `cd /c${t.at("agents")} && rm ${agent}/x`,
    `touch /c${t.at("agents", agent)}/$NAME`,
  ];
  for (const line of [...lines("api"), "touch /tmp/x"]) expect(await verdict(line), line).toBe("passes");
  for (const line of lines("web")) expect(await verdict(line), line).toBe("web's");
});

test("paths are written for Git Bash without backslashes, and for its PATH without a colon", async () => {
  const platform = vi.spyOn(process, "platform", "get").mockReturnValue("win32");
  onTestFinished(() => platform.mockRestore());
  const { shellPath, shellSearchPath } = await import("../../src/base/platform?win32");
  expect([shellPath, shellSearchPath].map((spell) => spell("C:\\My shop\\bin"))).toEqual([
    "C:/My shop/bin",
    "/c/My shop/bin",
  ]);
});
