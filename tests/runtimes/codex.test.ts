import fs from "node:fs";
import { expect, onTestFinished, test, vi } from "vitest";
import { report } from "../../src/runtimes/codex/report";
import { canOpen } from "../../src/runtimes/codex/sandbox";
import { makeTeam, scratch } from "../support/team";

const failedWith = (message) => report([JSON.stringify({ type: "turn.failed", error: { message } })], 1).failure;

test("a granted folder that Codex would refuse as a glob is left out of its sandbox", () => {
  expect(["/app/[id]", "/app/why?", "/app/(shop)", "/app/{a}"].filter(canOpen)).toEqual(["/app/(shop)", "/app/{a}"]);
});

test("a usage limit lasts until the minute after the local time that Codex names", () => {
  const until = (when) => failedWith(`You’ve hit your usage limit. Try again at ${when}.`).limitedUntil;
  expect(until("Dec 29th, 2026 2:23 PM")).toBe(new Date(2026, 11, 29, 14, 24).toISOString());
  expect(until("11:23 AM")).toBe(new Date(new Date().setHours(11, 24, 0, 0)).toISOString());
  expect(failedWith("You’ve hit your usage limit. Try again later.").limitedUntil).toBeDefined();
});

test.each([
  ["We’re currently experiencing high demand, which may cause temporary errors.", { passing: true, remote: true }],
  ["exceeded retry limit, last status: 429 Too Many Requests", { passing: true, remote: true }],
  ["unexpected status 401 Unauthorized: no, url: http://127.0.0.1:39417/v1/responses", { login: true }],
  ["Your access token could not be refreshed. Please log out and sign in again.", { login: true }],
  ["Quota exceeded. Check your plan and billing details.", { limitedUntil: expect.any(String), ofModel: false }],
  ["You’ve hit your usage limit for gpt-6-astra.", { limitedUntil: expect.any(String), ofModel: true }],
  ["The model does not exist", {}],
])("%s is %j", (reason, kind) => {
  expect(failedWith(reason)).toEqual({ reason, ...kind });
});

test.each([
  ["Error: thread/resume: thread/resume failed: no rollout found for thread id 01 (code -32600)", true],
  ["Error: thread/start: fs sandbox helper failed with status exit status: 1: bwrap: Can't remount readonly", true],
  ["Error loading config.toml: unknown variant", false],
])("at the start, %s: passing is %s, and the reason leaves out the warnings", (reason, passing) => {
  expect(report(["warning: Untrusted project", reason], 1).failure).toEqual({ reason, passing });
});

test("with no record of the thread, the printed tokens count, less the cached ones", () => {
  vi.stubEnv("CODEX_HOME", scratch());
  onTestFinished(() => void vi.unstubAllEnvs());
  const lines = [
    { type: "thread.started", thread_id: "01" },
    { type: "turn.started" },
    { type: "item.completed", item: { type: "agent_message", text: "Bye." } },
    { type: "turn.completed", usage: { input_tokens: 1000, cached_input_tokens: 300, output_tokens: 100 } },
  ].map((event) => JSON.stringify(event));
  expect(report(lines, 0)).toMatchObject({ lastWords: "Bye.", session: "01", tokens: 800, turns: 1 });
});

test("the hooks and the pinned identity are hidden from git, and go when the agent does", async () => {
  const t = await makeTeam([]);
  t.git("init", "-q");
  await t.json(["agent", "add", "web", "--runtime", "codex"]);
  expect(JSON.parse(t.read("agents/web/.codex/hooks.json")).hooks.PreToolUse[0].hooks[0].onFailure).toBe("block");
  expect(t.read("agents/web/.codex/config.toml")).toContain('set.AIPASS_AGENT="web"');
  expect(t.git("status", "--short", "-uall")).not.toContain(".codex");
  await t.json(["agent", "remove", "web"]);
  expect(fs.existsSync(t.at("agents/web/.codex"))).toBe(false);
});

test("the user's own config.toml is left alone, and what that costs is said", async () => {
  const t = await makeTeam([]);
  t.put("agents/web/.codex/config.toml", 'model = "mine"\n');
  const { stdout, stderr } = await t.aipass(["agent", "add", "web", "--runtime", "codex"]);
  expect(stdout + stderr).toContain("could send mail as another");
  await t.json(["agent", "remove", "web"]);
  expect(t.read("agents/web/.codex/config.toml")).toBe('model = "mine"\n');
});
