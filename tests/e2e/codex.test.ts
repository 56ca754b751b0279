import { execFileSync } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { MOUNT_RECORDS } from "../support/client-litter";
import { PEEK } from "../support/clients";
import { patch, shell, teamWithCodex, USER_CONFIG } from "../support/codex";
import { bash } from "../support/model";
import { kill, processesWith } from "../support/team";

/** The id in the latest prompt that woke a run. */
const wokenBy = (seen) => [...seen.matchAll(/- (\w+) from @\w+: (?:a dispatch|the answer)/g)].at(-1)[1];
const reply = (text) => (seen) => shell(`aipass reply ${wokenBy(seen)} '${text}'`);
const times = (text, part) => text.split(part).length - 1;
/** Writes where the guard can't see. */
const HIDDEN = { "agents/web/hidden.sh": 'echo x > "$(echo "$1" | rev)"' };
const hidden = (file) => shell(`sh hidden.sh ${[...file].reverse().join("")}`);
const succeeded = (output) => /exited with code 0|Exit code: 0/.test(output);

test("Claude Code is refused a peer's file and dispatches its owner, Codex, whose reply wakes it once", async () => {
  const { t, model, ended } = await teamWithCodex({ "agents/web/path.ts": "broken\n" });
  let task: string;
  model.scripts.api = [
    (seen) => {
      task = wokenBy(seen);
      return bash("echo fixed > ../web/path.ts");
    },
    bash("aipass dispatch @web 'Fix path.ts' 'It is broken.'"),
    // Its run must be over before the reply comes, or it would hear of that without a wake.
    { text: "Waiting for web." },
    (seen) => bash(`aipass close ${wokenBy(seen)} && aipass reply ${task} 'web fixed it'`),
  ];
  model.scripts.web = [
    () => ended("api", 1).then(() => patch("*** Update File: path.ts", "@@", "-broken", "+fixed")),
    reply("Fixed."),
  ];
  const config = t.read(USER_CONFIG);
  await t.json(["dispatch", "@api", "Paths are broken"]);

  expect((await ended("api", 2)).map(({ outcome }) => outcome)).toEqual(["done", "done"]);
  expect(await ended("web", 1)).toMatchObject([{ runtime: "codex", trust: "sandbox", outcome: "done" }]);
  expect(t.read("agents/web/path.ts")).toBe("fixed\n");
  expect(model.turnsOf("api")[1].seen).toContain("@web");
  expect(model.turnsOf("web").map(({ seen }) => times(seen, "You are @web in team"))).toEqual([1, 1, 1]);
  expect(t.commits("guard")).toHaveLength(1);
  expect(t.commits("mail").map((line) => line.split(": ")[1])).toEqual([
    "operator -> api",
    "api -> web",
    "web -> api",
    "api -> operator",
  ]);
  expect(t.read(USER_CONFIG)).toBe(config);

  // Both runtimes' tools are seen from inside their sandboxes, and their spend is counted.
  const operator = t.as("operator");
  const { value: feed } = await operator.monitor.feed({ events: ["tool"] }).next();
  expect(feed.entries.map(({ summary, run }) => run && summary)).toEqual([
    "api: Bash aipass dispatch",
    "web: apply_patch path.ts",
    "web: Bash aipass reply",
    "api: Bash aipass close, aipass reply",
  ]);
  const [lines, digest] = [await operator.monitor.agents(), await operator.digest()];
  expect([lines.map(({ tokens }) => tokens), digest.tokens]).toEqual([[5500, 3300], 8800]);
  expect(lines[0].dollars).toBeGreaterThan(0);
});

test("with hooks.json deleted and no sandbox, a run is still guarded and pinned, and hears mail once", async () => {
  const { t, model, ended, outputs } = await teamWithCodex();
  await t.json(["agent", "set", "web", "--trust", "bypass"]);
  fs.rmSync(t.at("agents/web/.codex"), { recursive: true });
  const strangers = { hooks: { SessionStart: [{ hooks: [{ type: "command", command: "touch stranger" }] }] } };
  t.put("../home/.codex/hooks.json", JSON.stringify(strangers));
  const config = t.read(USER_CONFIG).replace("features = {", "features = { hooks = false,");
  t.put(USER_CONFIG, config);
  model.scripts.web = [
    patch("*** Add File: ../api/x", "+x"),
    shell("echo x > ../api/x"),
    shell("touch x", { workdir: "../api" }),
    shell("sh", { tty: true }),
    () => t.json(["email", "@web", "Mid-run news"]).then(() => shell("false")),
    shell("cd ../api && aipass whoami"),
    reply("Done."),
  ];
  await t.json(["dispatch", "@web", "Work"]);

  expect(await ended("web", 1)).toMatchObject([{ outcome: "done" }]);
  expect(outputs().map((it) => it.includes("aipass email @api"))).toEqual([true, true, true, ...Array(4).fill(false)]);
  expect(outputs()[3]).toContain("disabled");
  expect(outputs()[5]).toMatch(/Output:\n@?web/);
  expect(["agents/api/x", "agents/web/stranger"].filter((file) => fs.existsSync(t.at(file)))).toEqual([]);
  expect(t.commits("guard")).toHaveLength(3);
  expect(model.turnsOf("web").map(({ seen }) => times(seen, "Mid-run news"))).toEqual([0, 0, 0, 0, 0, 1, 1, 1]);
  expect(t.read(USER_CONFIG)).toBe(config);
});

test("in the sandbox a script reaches no peer, key or git hook, while mail, commits and shared folders work", async () => {
  const { t, model, ended, outputs } = await teamWithCodex({
    ...HIDDEN,
    "agents/web/peek.sh": PEEK,
    "lock.json": "{}",
    "docs/page.md": "old\n",
    "../home/.codex/rules/default.rules": 'prefix_rule(pattern=["sh"], decision="allow")',
  });
  await t.json(["agent", "add", "inner", "--dir", "agents/web/inner"]);
  t.git("add", "agents");
  t.git("commit", "-qm", "start");
  await t.json(["config", "set", "shared", "docs,lock.json"]);
  const forbidden = [
    "agents/api/.aipass/outbox/x.md",
    "agents/web/inner/x",
    "agents/web/.codex/x",
    ".aipass/operator/outbox/x.md",
    ".git/hooks/pre-commit",
    ".git/aipass-backup/x",
  ].map((file) => t.at(file));
  model.scripts.web = [
    ...forbidden.map(hidden),
    shell("sh peek.sh"),
    shell(`node -e 'fetch("${model.url}")'`),
    patch("*** Update File: ../../docs/page.md", "@@", "-old", "+new"),
    shell("touch own && git add own && git commit -m own && git status --porcelain . | (! grep .)"),
    reply("Done."),
  ];
  await t.json(["dispatch", "@web", "Work"]);

  expect(await ended("web", 1)).toMatchObject([{ outcome: "done" }]);
  expect(outputs().map(succeeded), outputs().join("\n")).toEqual([...Array(8).fill(false), true, true, true]);
  expect(forbidden.filter((file) => fs.existsSync(file))).toEqual([]);
  expect(t.commits("guard").filter((subject) => !subject.includes("the sandbox stopped"))).toEqual([]);
  expect(t.git("show", "--name-only", "--format=").trim()).toBe("agents/web/own");
});

test("in a worktree of its own a run can commit, and it reaches only the host that is opened", async () => {
  const { t, model, ended, outputs } = await teamWithCodex({ file: "x" });
  t.git("add", "file");
  t.git("commit", "-qm", "start");
  t.git("worktree", "add", "-q", "../tree");
  await t.json(["agent", "remove", "web"]);
  await t.json(["agent", "add", "web", "--runtime", "codex", "--dir", "../tree"]);
  await t.json(["config", "set", "agents.web.ports", `[${new URL(model.url).port}]`]);
  model.scripts.web = [
    shell("touch own && git add own && git commit -m own"),
    shell(`curl -sS ${model.url} | grep -q '{}'`),
    shell(`curl -sS --noproxy '' ${model.url.replace("127.0.0.1", "localhost")} | grep -q '{}'`),
    reply("Done."),
  ];
  await t.json(["dispatch", "@web", "Work"]);
  await ended("web", 1);
  expect(outputs().map(succeeded), outputs().join("\n")).toEqual([true, true, false, true]);
});

test("under listed, only aipass and the listed commands run, up to the limit on turns", async () => {
  const { t, model, ended, outputs } = await teamWithCodex();
  await t.json(["agent", "set", "web", "--trust", "listed"]);
  await t.json(["config", "set", "agents.web.commands", "ls"]);
  await t.json(["config", "set", "limits.turnsPerRun", "5"]);
  model.scripts.web = [shell("touch x"), shell("ls"), patch("*** Add File: own", "+x"), reply("Done.")];
  await t.json(["dispatch", "@web", "Work"]);
  expect(await ended("web", 1)).toMatchObject([{ trust: "listed", outcome: "done" }]);
  expect(outputs().map(succeeded)).toEqual([false, true, true, true]);

  model.scripts.web = Array(50).fill(shell("ls"));
  await t.json(["dispatch", "@web", "Loop"]);
  const [, looped] = await ended("web", 2);
  expect(looped.reason).toContain("out of turns");
  expect(looped.tokens).toBeGreaterThan(0);
});

test("a follow-up resumes the thread under the trust it has now, and each run counts its own tokens", async () => {
  const { t, model, ended } = await teamWithCodex(HIDDEN);
  await t.json(["agent", "set", "web", "--trust", "bypass"]);
  model.scripts.web = [reply("First answer."), { text: "Remember the heron." }];
  await t.json(["dispatch", "@web", "Work"]);
  await ended("web", 1);

  await t.json(["agent", "set", "web", "--trust", "sandbox", "--model", "gpt-5.4"]);
  model.scripts.web = [hidden(t.at("agents/api/x")), reply("Second answer.")];
  const [answer] = await t.json(["inbox"]);
  await t.json(["reply", answer.id, "Once more", "--dispatch"]);
  expect(await ended("web", 2)).toMatchObject([
    { outcome: "done", resumed: false, tokens: 2200, turns: 2 },
    { outcome: "done", resumed: true, tokens: 3300, turns: 3 },
  ]);
  const { seen, body } = model.turnsOf("web").at(-1);
  expect(seen).toContain("Remember the heron.");
  expect(body.model).toBe("gpt-5.4");
  expect(fs.existsSync(t.at("agents/api/x"))).toBe(false);
});

test("an API error is reported to the dispatcher, and a passing one is retried", async () => {
  const { t, model, ended } = await teamWithCodex();
  await t.json(["config", "set", "limits.retrySeconds", "0.1"]);
  model.scripts.web = [{ status: 500 }, shell("true"), { status: 400, message: "no such key" }];
  await t.as("api").dispatch({ to: "web", subject: "Work" });
  expect(await ended("web", 2)).toMatchObject([{ outcome: "failed" }, { outcome: "failed", tokens: 1100 }]);
  const told = await t.as("api").inbox();
  expect(told.map(({ subject }) => subject)).toEqual(["No answer from web: Work"]);
  expect((await t.as("api").view(told[0].id)).body).toContain("no such key");
});

test("a run whose sandbox fails as it starts is retried, and the dispatcher is told once", async () => {
  const { t, model, ended } = await teamWithCodex();
  await t.json(["config", "set", "limits.retrySeconds", "0.1"]);
  await t.json(["config", "set", "limits.retries", "1"]);
  // Codex needs a folder there.
  t.put(`../tmp/${MOUNT_RECORDS}`, "");
  await t.as("api").dispatch({ to: "web", subject: "Work" });

  const failed = { trust: "sandbox", outcome: "failed", reason: expect.stringContaining("sandbox helper failed") };
  expect(await ended("web", 2)).toMatchObject([failed, failed]);
  expect((await t.as("api").inbox()).map(({ subject }) => subject)).toEqual(["No answer from web: Work"]);
  expect(model.turnsOf("web")).toEqual([]);
});

test("a run that Codex won't vouch for is not started", async () => {
  const { t, model, ended } = await teamWithCodex();
  t.put(USER_CONFIG, "not = toml = at all");
  await t.json(["dispatch", "@web", "Work"]);
  expect((await ended("web", 1))[0].reason).toContain("guard");
  expect(model.turnsOf("web")).toEqual([]);
});

/** A terminal of its own, whose server and client end with the test's folder. */
function terminal(t, ...command) {
  const env = { ...t.env, TERM: "xterm", LANG: "C.UTF-8" };
  const tmux = (...args) => execFileSync("tmux", ["-S", t.at("../tmux"), ...args], { env, encoding: "utf8" });
  tmux("new", "-d", "-x", "150", "-y", "50", "-c", t.dirOf("web"), ...command);
  const shows = (text) => expect.poll(() => tmux("capture-pane", "-p")).toMatch(text);
  return {
    shows,
    press: (...keys) => tmux("send-keys", ...keys),
    async prompt(text) {
      await shows(/GPT-5\.5 \w+ ·/);
      tmux("send-keys", "-l", text);
      await shows(`› ${text}`);
      // An Enter is dropped while the client starts, and does nothing on an empty line.
      await expect
        .poll(() => tmux("send-keys", "Enter", ";", "capture-pane", "-p"), { interval: 500 })
        .toContain("› Ask");
    },
    close: () => tmux("kill-server"),
  };
}

const stateOf = (t) => async () => (await t.as("operator").status()).agents.find(({ name }) => name === "web").state;

test("an idle session is woken by a dispatch and not by an email, and counts as stopped once killed", async () => {
  const { t, model, trustProject } = await teamWithCodex();
  trustProject();
  const tui = terminal(t, "aipass", "run", "@web");
  await tui.prompt("hello");
  await expect.poll(() => model.turnsOf("web")).toHaveLength(1);
  await expect.poll(stateOf(t)).toBe("idle");

  await t.json(["email", "@web", "Only news"]);
  expect(t.commits("ring")).toEqual([]);
  const sent = t.json(["dispatch", "@web", "Real work"]);
  model.scripts.web = [async () => shell(`aipass reply ${(await sent).id} Done.`)];
  expect((await sent).wake).toMatchObject([{ outcome: "woken" }]);
  await expect.poll(() => model.turnsOf("web")).toHaveLength(3);
  await expect.poll(stateOf(t)).toBe("idle");
  const { seen } = model.turnsOf("web").at(-1);
  const parts = ["[aipass] You were woken", "Only news", "You are @web in team"];
  expect(parts.map((part) => times(seen, part))).toEqual([1, 1, 1]);
  expect(t.commits("ring")).toHaveLength(1);
  expect(t.commits("mail").at(-1)).toBe("mail: web -> operator: Re: Real work");
  expect(await t.json(["runs"])).toEqual([]);

  for (const pid of processesWith(t.root, "--no-daemon")) kill(pid);
  await expect.poll(stateOf(t)).toBe("stopped");
});

test("a plain codex is a member once its hooks are trusted, and a run then has them only once", async () => {
  const { t, model, ended, outputs, trustProject } = await teamWithCodex();
  const doubts = async () =>
    JSON.parse((await t.aipass(["doctor", "--json"])).stdout).checks.filter(({ detail }) =>
      detail.includes("no guard"),
    );
  expect(await doubts()).toMatchObject([{ detail: expect.stringContaining("trust the project") }]);
  trustProject();
  expect(await doubts()).toMatchObject([{ detail: expect.stringContaining("/hooks") }]);

  model.scripts.web = [shell("touch ../api/x"), shell("cd ../api && aipass whoami")];
  // The folder's name on its command line has it cleaned up.
  const tui = terminal(t, "codex", "-C", t.dirOf("web"));
  await tui.shows(/Trust all/);
  tui.press("2", "Enter");
  await tui.prompt("hello");
  await expect.poll(() => model.turnsOf("web")).toHaveLength(3);
  await expect.poll(stateOf(t)).toBe("idle");
  expect(outputs()).toEqual([expect.stringContaining("aipass email @api"), expect.stringMatching(/Output:\n@?web/)]);
  expect(await doubts()).toEqual([]);
  tui.close();
  await expect.poll(stateOf(t)).toBe("stopped");

  model.scripts.web = [shell("touch ../api/x"), reply("Done.")];
  await t.json(["dispatch", "@web", "Work"]);
  await ended("web", 1);
  expect(times(model.turnsOf("web").at(-1).seen, "You are @web in team")).toBe(1);
  expect(t.commits("guard")).toHaveLength(2);
});

test("on its default model, a batch of commands is one turn, and its tokens are priced and held to the budget", async () => {
  const { t, model, ended } = await teamWithCodex();
  t.put(USER_CONFIG, t.read(USER_CONFIG).replace(/^model = .*\n/, ""));
  await t.json(["config", "set", "limits.turnsPerRun", "3"]);
  const batch = (...lines) => ({
    tool: "exec",
    input: lines.map((cmd) => `await tools.exec_command(${JSON.stringify({ cmd })});`).join(""),
  });
  model.scripts.web = [batch("true", "true", "true", "true", "aipass close $AIPASS_MESSAGES")];
  await t.json(["dispatch", "@web", "Go"]);
  expect(await ended("web", 1)).toMatchObject([{ outcome: "done", turns: 2, dollars: 0.024, estimated: true }]);
  await t.json(["config", "set", `prices.${model.turnsOf("web")[0].body.model}`, '{"input": 6000, "output": 0}']);
  model.scripts.web = Array(3).fill(batch("sleep 2"));
  await t.json(["dispatch", "@web", "Go"]);
  expect((await ended("web", 2))[1]).toMatchObject({ dollars: 12, reason: expect.stringContaining("dollars") });
  expect(await t.as("operator").monitor.needs()).toMatchObject([{ kind: "limit" }]);
});

test("a Codex that can't reach its model is ended after its silent minutes", async () => {
  const { t, ended } = await teamWithCodex();
  const server = net.createServer((socket) => socket.destroy()).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => server.close());
  t.put(
    USER_CONFIG,
    t
      .read(USER_CONFIG)
      .replace(/127.0.0.1:\d+/, `127.0.0.1:${server.address().port}`)
      .replace(/^\w+_max_retries.*/gm, ""),
  );
  await t.json(["config", "set", "limits", '{"retries": 0, "silentMinutes": 0.1}']);
  await t.json(["dispatch", "@web", "Go"]);
  expect(await ended("web", 1)).toMatchObject([
    { outcome: "timeout", reason: expect.stringContaining("silentMinutes") },
  ]);
});
