import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { fire, settingsOf } from "../support/session";
import { kill, makeTeam, processesWith, run } from "../support/team";
import { teamOfCommands } from "../support/waking";
import { fakePlatform } from "./fake";

const stateOf = async (t) => (await t.json(["status"])).agents[0].state;

test.each([
  ["this release", {}],
  ["0.1.0, under another hostname", { boot: "", space: "at-the-cafe.local" }],
])("a session recorded by %s is working while it lives, and no longer", async (_, stored) => {
  const t = await makeTeam(["api"]);
  await fakePlatform(t, "darwin");
  const client = spawn("sleep", ["60"]);
  onTestFinished(() => void client.kill());
  await fire(t, "api", "UserPromptSubmit", {}, { CLAUDE_PID: String(client.pid) });
  const file = `.aipass/run/presence/api/${client.pid}.json`;
  const session = JSON.parse(t.read(file));
  const record = (more) =>
    t.put(file, JSON.stringify({ ...session, process: { ...session.process, ...stored, ...more } }));
  record({ started: "Thu Jan  1 00:00:00 2026" });
  expect(await stateOf(t), "its pid is another's now").toBe("stopped");
  const { stdout } = await run("/bin/ps", ["-o", "lstart=", "-p", String(client.pid)], { env: { TZ: "UTC" } });
  expect(session.process.started).toBe(stdout.trim());
  record({});
  expect(await stateOf(t)).toBe("working");
  client.kill();
  await once(client, "exit");
  expect(await stateOf(t)).toBe("stopped");
});

test("the writer can be stopped after the hostname has changed", async () => {
  const t = await makeTeam([]);
  await fakePlatform(t, "darwin");
  const { pid } = await t.json(["writer", "start"]);
  expect([await t.json(["writer", "stop"]), t.writers()]).toEqual([{ stopped: pid }, []]);
});

test("a hook finds its client above the shells that started it", async () => {
  const t = await makeTeam(["api"]);
  await fakePlatform(t, "darwin");
  const [{ command }] = settingsOf(t, "api").hooks.UserPromptSubmit[0].hooks;
  const input = JSON.stringify({ session_id: "s", hook_event_name: "UserPromptSubmit" });
  await run("bash", ["-c", 'sh -c "$0; :"; :', command], { cwd: t.dirOf("api"), env: t.env, input });
  expect(fs.readdirSync(t.at(".aipass/run/presence/api"))).toEqual([`${process.pid}.json`]);
});

test.each(["stop", "a killed runner"])(
  "%s ends commands that left the run's group, parent or environment",
  async (how) => {
    const tail = '$(which tail) -f "$AIPASS_TEAM/.aipass/team.json" >/dev/null';
    // A daemon; a command with a hidden environment; and an orphan like that, in such a command's group.
    const line = `trap '' INT TERM; (setsid ${tail} &); setsid env -i ${tail} & setsid sh -c '(env -i ${tail} &); sleep 60' & wait`;
    const t = await teamOfCommands({ web: line }, { retries: 0 });
    await fakePlatform(t, "darwin");
    await t.json(["dispatch", "@web", "Work", "Now"]);
    const tails = () => processesWith(`tail -f ${t.root}`);
    await expect.poll(tails).toHaveLength(3);
    if (how === "stop") expect((await t.json(["stop", "@web"])).stopped.outcome).toBe("stopped");
    else {
      kill(processesWith("runner.js", t.root)[0]);
      await expect.poll(async () => (await t.json(["runs"]))[0].outcome).toBe("failed");
    }
    expect(tails()).toEqual([]);
  },
);
