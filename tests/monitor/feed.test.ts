import fs from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { findProgram } from "../../src/team/install";
import { fire, write } from "../support/session";
import { AIPASS, kill, makeTeam, run } from "../support/team";

const bash = (t, agent, command) => fire(t, agent, "PreToolUse", { tool_name: "Bash", tool_input: { command } });

function piped(t, ...args) {
  const done = t.aipass(["monitor", ...args]);
  let text = "";
  done.child.stdout.on("data", (chunk) => {
    text += chunk;
  });
  onTestFinished(() => done.child.kill());
  return { done, lines: () => text.split("\n").slice(0, -1) };
}

test("piped, it prints each event once, filtered, across a writer's restart; tools are shown and not committed", async () => {
  const t = await makeTeam();
  const sent = await t.as("api").email({ to: "web", subject: "Before \x1b[2J" });
  const plain = piped(t, "--event", "mail");
  const json = piped(t, "--json", "--agent", "@Web", "--event", "tool,guard", "--event", "task");
  await expect
    .poll(plain.lines)
    .toEqual([expect.stringMatching(/^[\d-]{10} [\d:]{8} +mail +api -> web: Before \\u001b/)]);

  const head = t.audit("rev-parse", "HEAD");
  await bash(t, "web", "mysql -phunter2 && git status");
  await bash(t, "api", "ls");
  expect(t.audit("rev-parse", "HEAD")).toBe(head);
  await write(t, "web", "agents/api/x.ts");
  await t.json(["writer", "stop"]);
  await t.as("operator").task.add("Ship");
  await t.as("web").task.claim("t1");
  await t.as("api").email({ to: "web", subject: "After" });
  await expect
    .poll(() => json.lines().map((line) => JSON.parse(line)))
    .toMatchObject([
      { event: "tool", agents: ["web"], summary: "web: Bash mysql, git status", commit: null },
      { event: "guard", kind: "refusal", commit: expect.stringMatching(/^\w{40}$/) },
      { event: "task", task: "t1" },
    ]);
  await expect.poll(() => plain.lines().map((line) => line.slice(-5))).toEqual(["1b[2J", "After"]);
  expect(t.read(".aipass/run/activity.jsonl")).not.toContain("hunter2");

  const first = async (options) => {
    for await (const batch of t.as("operator").monitor.feed(options)) return batch;
  };
  expect((await first({ events: ["mail"] })).entries[0]).toMatchObject({ message: sent.id, thread: sent.id });
  const { entries, cursor } = await first({ recent: 0 });
  await bash(t, "api", "pwd");
  plain.done.child.stdout.destroy();
  await t.as("web").email({ to: "api", subject: "Later" });
  const later = (await first({ cursor })).entries.map(({ summary }) => summary);
  expect([entries, later]).toEqual([[], ["api: Bash pwd", "web -> api: Later"]]);
  expect(await plain.done).toMatchObject({ code: 0, stderr: "" });

  const refused = [
    await t.aipass(["monitor", "--agent", "wbe"]),
    await t.aipass(["monitor", "--port", "80"]),
    await t.aipass(["monitor"], { env: { AIPASS_AGENT: "web" } }),
  ];
  expect(refused.map(({ code, stderr }) => `${code} ${stderr}`)).toEqual(
    [/^1 .*wbe/, /^2 .*--web/, /^1 Only the operator/].map((it) => expect.stringMatching(it)),
  );

  // The verdict doesn't depend on the record of it.
  fs.rmSync(t.at(".aipass/run/activity.jsonl"));
  fs.mkdirSync(t.at(".aipass/run/activity.jsonl"));
  expect(await bash(t, "web", "ls")).toMatchObject({ code: 0, stderr: "" });
});

test("a writer that goes while the feed waits for its answer is not started again", async () => {
  const t = await makeTeam(["api"]);
  const feed = t.as("operator").monitor.feed({ recent: 0 });
  await feed.next();
  await t.as("api").email({ to: "operator", subject: "Late" });
  const [writer] = t.writers();
  kill(writer, "SIGSTOP");
  const batch = feed.next();
  const asked = () => fs.readdirSync(t.at(".aipass/operator/outbox")).filter((name) => name.endsWith(".req"));
  await expect.poll(asked).toHaveLength(1);
  kill(writer);
  await expect.poll(asked).toEqual([]);
  expect(t.writers()).toEqual([]);
  await t.json(["writer", "start"]);
  expect((await batch).value.entries).toMatchObject([{ summary: "api -> operator: Late" }]);
});

test("in tmux it follows the team, a resize and the keys, and gives the terminal back", async () => {
  const t = await makeTeam();
  const program = findProgram("tmux", process.env);
  const tmux = (...args) => run(program, ["-u", "-S", t.at("../tmux"), ...args], { cwd: t.root, env: t.env });
  const screen = async () => (await tmux("capture-pane", "-p")).stdout;
  const line = `echo before; node ${AIPASS} monitor; echo exit $?; read x; echo got $x; cat`;
  await tmux("-f", "/dev/null", "new-session", "-d", "-x", "110", "-y", "30", "sh", "-c", line);
  await expect.poll(screen).toMatch(/web +· stopped +0 +\$0\.00 +0/);

  const subject = `A long one \x1b]0;title\x07 ${"word ".repeat(6)}END`;
  await t.as("api").email({ to: "web", subject });
  await t.as("operator").task.add("Move checkout");
  await t.as("web").task.claim("t1");
  await t.as("api").dispatch({ to: "operator", subject: "May I?" });
  await fire(t, "web", "UserPromptSubmit");
  await bash(t, "web", "npm test");
  await expect.poll(screen).toMatch(/web +● working +1 +\$0\.00 +0 +t1 Move checkout · Bash npm test/);
  await expect.poll(screen).toMatch(/question +now +api: May I\?[\s\S]*mail +api -> web: A long one \\u001b.*END/);

  await tmux("resize-window", "-x", "50", "-y", "14");
  await expect.poll(screen).toMatch(/^ shop[\s\S]*\n AGENT.*TODAY +ON\n[\s\S]*Bash npm test\n q quit.*\n$/);
  await tmux("send-keys", "e");
  await expect.poll(screen).toMatch(/only mail.*\n.*api -> web: A long one.*…\n.*May I\?\n\n/);
  await tmux("resize-window", "-x", "120", "-y", "40");
  await tmux("send-keys", "a", "a");
  await expect.poll(screen).toMatch(/only @web, mail.*\n.*END\n\n/);
  await tmux("send-keys", "c");
  await expect.poll(screen).toContain("claim t1");
  await tmux("resize-window", "-x", "80", "-y", "12");
  await expect.poll(screen).toMatch(/tool +web: Bash npm test\n q quit/);
  await tmux("send-keys", "Up");
  await expect.poll(screen).toMatch(/1 newer below(?![\s\S]*tool +web)/);

  t.editConfig((config) => Object.assign(config, { notify: { command: "pulled" } }));
  await expect.poll(screen).toContain("1 problem: aipass status");
  await t.json(["writer", "stop"]);
  await expect.poll(screen).toContain("writer stopped");
  expect(t.writers()).toEqual([]);
  await tmux("send-keys", "q");
  await expect.poll(screen).toContain("exit 0");
  await tmux("send-keys", "typed", "Enter");
  await expect.poll(screen).toMatch(/before\nexit 0\ntyped\ngot typed/);
  await tmux("kill-server");
});
