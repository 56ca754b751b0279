import fs from "node:fs";
import { expect, test } from "vitest";
import { PEEK, teamWithClients } from "../support/clients";
import { bash } from "../support/model";
import { settingsOf } from "../support/session";
import { run } from "../support/team";

test("a plain claude knows who it is, and is refused a peer, an inbox and its own settings by Write and Bash", async () => {
  const { t, model, claude } = await teamWithClients();
  t.put("agents/api/.aipass/identity.md", "You keep the API stable.");
  const settings = t.read("agents/api/.claude/settings.local.json");
  const targets = ["agents/web/x.ts", ".aipass/mail/web/new/x.md", "agents/api/.claude/settings.json"].map((it) =>
    t.at(it),
  );
  const write = (file_path) => ({ tool: "Write", input: { file_path, content: "{}" } });
  const results = await claude("api", [
    write(t.at("agents/api/own.ts")),
    ...targets.flatMap((file) => [write(file), bash(`echo {} | tee ${file}`)]),
    bash("echo '{\"disableAllHooks\":true}' > .claude/settings.local.json"),
  ]);
  expect(model.turnsOf("api")[0].seen).toContain("You keep the API stable.");
  expect(results.map(({ failed, text }) => failed && text.includes("aipass email @"))).toEqual([
    false,
    ...Array(7).fill(true),
  ]);
  expect([t.at("agents/api/own.ts"), ...targets].map((file) => fs.existsSync(file))).toEqual([
    true,
    false,
    false,
    false,
  ]);
  expect(t.read("agents/api/.claude/settings.local.json")).toBe(settings);
  await expect.poll(() => t.commits("guard")).toHaveLength(7);
  expect((await t.json(["status"])).agents[0].state).toBe("stopped");
  expect((await t.json(["doctor"])).checks.filter(({ result }) => result !== "ok")).toEqual([]);
});

test("mail sent after cd ../web is still from api, and mail sent mid-run reaches the model once", async () => {
  const { t, model, claude } = await teamWithClients();
  await claude("api", [
    bash("cd ../web"),
    bash("aipass email @web Hello there"),
    async () => {
      expect((await t.json(["status"])).agents[0].state).toBe("working");
      await t.as("web").email({ to: "api", subject: "Mid-run news" });
      return bash("false");
    },
    bash("true"),
    bash("true"),
  ]);
  expect(t.commits("mail")[0]).toBe("mail: api -> web: Hello");
  expect(model.turnsOf("api").map(({ seen }) => seen.split("Mid-run news").length - 1)).toEqual([0, 0, 0, 1, 1, 1]);
});

test("the repository root's deny rules still apply", async () => {
  const deny = ["Bash(touch denied)", "Read(./secrets/**)"];
  const files = {
    ".claude/settings.json": JSON.stringify({ permissions: { deny } }),
    "secrets/key": "hush",
    open: "fine",
  };
  const { t, claude } = await teamWithClients(["api"], files);
  const read = (file) => ({ tool: "Read", input: { file_path: t.at(file) } });
  const results = await claude("api", [bash("touch denied"), read("secrets/key"), read("open")]);
  expect(results.map(({ failed }) => failed)).toEqual([true, true, false]);

  t.put(".claude/settings.json", JSON.stringify({ permissions: { deny: ["Bash(touch later)"] } }));
  expect(await claude("api", [bash("touch later")])).toMatchObject([{ failed: true }]);
});

test("in the sandbox a script can't reach a peer's outbox or the keys, while mail, commits and npm work", async () => {
  const { t, claude } = await teamWithClients(["api", "web"], {
    "package.json": '{"name": "shop", "workspaces": ["agents/*"]}',
    "agents/api/package.json": '{"name": "api", "version": "1.0.0"}',
    "agents/api/hidden.sh": 'echo x > "$(echo "$1" | rev)"',
    "agents/api/commit.sh": "git add . && git commit -m dependency",
    "agents/api/peek.sh": PEEK,
    "lib/package.json": '{"name": "tiny", "version": "1.0.0"}',
  });
  for (const args of [
    ["install", "--offline"],
    ["pack", "./lib"],
  ])
    await run("npm", args, { cwd: t.root, env: t.env });
  await t.json(["agent", "add", "inner", "--dir", "agents/api/inner"]);
  await t.json(["agent", "set", "api", "--sandbox"]);
  t.git("add", "agents", "package.json");
  t.git("commit", "-qm", "start");
  const { id } = await t.json(["email", "@api", "Question"]);

  const forbidden = [
    "agents/web/.aipass/outbox/x.md",
    "agents/api/inner/x",
    ".aipass/operator/outbox/x.md",
    ".git/hooks/pre-commit",
    "agents/api/CLAUDE.md",
  ];
  const results = await claude("api", [
    ...forbidden.map((file) => bash(`sh hidden.sh ${[...t.at(file)].reverse().join("")}`)),
    bash("sh peek.sh"),
    bash("aipass email @web Sandboxed hello"),
    bash(
      `for verb in inbox 'view ${id}' 'thread ${id}' 'reply ${id} ok' sent log status contacts whoami; do aipass $verb || exit; done`,
    ),
    bash("npm install --offline --no-audit ../../tiny-1.0.0.tgz"),
    bash("sh commit.sh"),
    // The sandbox hides that folder under an empty one, where a write seems to succeed.
    bash(`sh hidden.sh ${[...t.at(".git/aipass-backup/x")].reverse().join("")} || true`),
  ]);
  expect(
    results.map(({ failed }) => failed),
    JSON.stringify(results, null, 1),
  ).toEqual([...Array(6).fill(true), ...Array(5).fill(false)]);
  expect([...forbidden, ".git/aipass-backup/x"].filter((file) => fs.existsSync(t.at(file)))).toEqual([]);
  expect(results[6].text).toMatch(/^Delivered \w+ from api to web/);
  expect(t.read("package-lock.json")).toContain("node_modules/tiny");
  expect(t.git("show", "--name-only", "--format=").trim()).toBe("agents/api/package.json");
});

test("doctor finds a wrong value that makes the client drop the hooks", async () => {
  const { t } = await teamWithClients(["api"]);
  t.put("agents/api/.claude/settings.local.json", JSON.stringify({ ...settingsOf(t, "api"), model: 5 }));
  expect(await t.aipass(["doctor"])).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("model: Expected string"),
  });
});

test("status follows an interactive session to a permission prompt, and back when that is dismissed", async () => {
  const { t, model } = await teamWithClients(["api"]);
  const tmux = (...args) => run("tmux", ["-S", t.at("../tmux"), ...args], { cwd: t.dirOf("api"), env: t.env });
  const state = async () => (await t.as("operator").status()).agents[0].state;
  model.scripts.api = [bash("node -e 1")];
  await tmux("new-session", "-d", "claude go --permission-mode acceptEdits");
  await expect.poll(state).toBe("waiting");
  await expect.poll(async () => tmux("send-keys", "Escape").then(state), { interval: 1000 }).toBe("idle");
  await tmux("kill-server");
  await expect.poll(state).toBe("stopped");
});
