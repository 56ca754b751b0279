// What only one client has: its own settings, trust and sandbox. `runtimes.test.ts` holds what they all must do.
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import { describe, expect, onTestFinished, test } from "vitest";
import { MOUNT_RECORDS } from "../support/client-litter";
import { PEEK, teamWithClients } from "../support/clients";
import { patch, shell, teamWithCodex, USER_CONFIG } from "../support/codex";
import { bash } from "../support/model";
import { RUNTIMES, setUpClients, teamWith, times, wokenBy } from "../support/runtimes";
import { settingsOf } from "../support/session";
import { run, sleep } from "../support/team";

describe("Claude Code", () => {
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
});

describe("Codex", () => {
  const reply = (text) => (seen) => shell(`aipass reply ${wokenBy(seen)} '${text}'`);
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
    expect(outputs().map((it) => it.includes("aipass email @api"))).toEqual([
      true,
      true,
      true,
      ...Array(4).fill(false),
    ]);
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
});

describe("Pi", () => {
  const { shell: sh, write } = RUNTIMES.pi;
  const EXTENSION = "agents/web/.pi/extensions/aipass/index.js";
  const replyTo = (t, agent, text) => async () =>
    sh(`aipass reply ${(await t.as(agent).inbox()).findLast(({ dispatch }) => dispatch).id} '${text}'`);

  test("with the package gone, Pi can read but not write, and is told how to unhook", async () => {
    const { t, model, once } = await teamWith("pi", {
      "agents/web/own.ts": "mine",
      "package.json": '{"type": "module"}',
    });
    expect(await t.aipass(["doctor"])).toMatchObject({ code: 1, stdout: expect.stringContaining("until you trust") });
    RUNTIMES.pi.trust(t);
    expect((await t.aipass(["doctor"])).stdout.match(/^problem.*/gm)).toBeNull();
    t.put(EXTENSION, t.read(EXTENSION).replace("bin/aipass.js", "bin/gone.js"));
    await once([write("own.ts"), { tool: "read", input: { path: "own.ts" } }]);
    expect(model.results("unknown")).toEqual([
      { failed: true, text: expect.stringContaining("unhook it by deleting") },
      { failed: false, text: "mine" },
    ]);
  });

  test("an idle Pi is woken by a dispatch and not by an email, and is briefed again after compaction", async () => {
    const { t, model } = await teamWith("pi");
    const tmux = (...args) => execFileSync("tmux", ["-S", t.at("../tmux"), ...args], { env: t.env, encoding: "utf8" });
    const state = async () => (await t.json(["status"])).agents[1].state;
    tmux("new-session", "-d", "-x", "150", "-y", "50", "-c", t.root, "aipass run @web -- --no-approve");
    onTestFinished(() => void tmux("kill-server"));
    await expect.poll(state).toBe("idle");
    await expect.poll(() => fs.existsSync(t.at(".aipass/run/bells/web/bell.json"))).toBe(true);
    await t.json(["email", "@web", "Only a note"]);
    await sleep(2000);
    expect(model.turnsOf("web")).toHaveLength(0);

    model.scripts.web = [replyTo(t, "web", "Here")];
    expect((await t.json(["dispatch", "@web", "Wake up"])).wake).toMatchObject([{ outcome: "woken" }]);
    await expect.poll(() => model.turnsOf("web")).toHaveLength(2);
    await expect.poll(state).toBe("idle");
    expect(times(model.turnsOf("web")[0].seen, "Wake up")).toBe(1);
    expect((await t.json(["inbox"])).map(({ from }) => from)).toEqual(["web"]);

    t.put("agents/web/.aipass/memory/note.md", "Noted before compaction");
    tmux("send-keys", "/compact", "Enter");
    await expect.poll(() => tmux("capture-pane", "-p")).toMatch(/Compacted from/);
    model.scripts.web = [
      async () => {
        await t.json(["dispatch", "@web", "While you talk"]);
        return { text: "Hello." };
      },
      replyTo(t, "web", "Here again"),
    ];
    tmux("send-keys", "hello", "Enter");
    await expect.poll(() => model.turnsOf("web")).toHaveLength(5);
    await expect.poll(state).toBe("idle");
    expect(times(model.turnsOf("web")[2].seen, "Noted before compaction")).toBe(1);
    expect(times(model.turnsOf("web")[3].seen, "While you talk")).toBe(1);
    expect(await t.json(["runs"])).toEqual([]);
  });
});

describe("OpenCode", () => {
  const { shell, write } = RUNTIMES.opencode;

  test("a run has no tool that reaches past the sandbox, keeps the user's deny rules, and counts its subagents", async () => {
    const { t, model, reply, ended, outputs } = await teamWith("opencode");
    t.put("agents/web/opencode.json", JSON.stringify({ permission: { bash: { "touch denied": "deny" } } }));
    const subagent = { tool: "subagent", input: { agent: "general", description: "Help", prompt: "Go" } };
    model.scripts.unknown = [write(t.at("agents/api/stray")), { text: "Refused." }];
    model.scripts.web = [
      { tool: "execute", input: { code: "return 40 + 2" } },
      shell("touch denied"),
      subagent,
      reply("Done"),
    ];
    await t.json(["dispatch", "@web", "Work"]);
    expect(await ended(1)).toMatchObject([{ outcome: "done", tokens: 7700 }]);
    expect(
      model
        .turnsOf("web")[0]
        .body.tools.map(({ name }) => name)
        .sort()
        .join(" "),
    ).toBe("edit glob grep read shell skill subagent write");
    expect(outputs()[0]).not.toContain("42");
    expect(["agents/web/denied", "agents/api/stray"].filter((file) => fs.existsSync(t.at(file)))).toEqual([]);
    expect((await t.json(["doctor"])).ok).toBe(true);
  });

  test("a command's workdir may start with ~", async () => {
    const { t, model, ended, outputs } = await teamWith("opencode");
    await t.json(["agent", "set", "web", "--trust", "listed"]);
    const input = { command: "aipass whoami > stray", workdir: "~/../shop/agents/api" };
    model.scripts.web = [{ tool: "shell", input }];
    await t.json(["dispatch", "@web", "Work"]);
    await ended(1);
    expect([outputs()[0], fs.existsSync(t.at("agents/api/stray"))]).toEqual([expect.stringContaining("@api"), false]);
  });

  test("under its background service a session is guarded, and counts as closed once it is idle", async () => {
    const { t, model, outputs, state } = await teamWith("opencode");
    await t.json(["agent", "add", "inner", "--runtime", "opencode", "--dir", "agents/web/inner"]);
    model.scripts.inner = [write("own"), write("../stray"), shell("aipass whoami")];
    const { code, stderr } = await run("opencode", ["run", "--auto", "go"], {
      cwd: t.at("agents/web/inner"),
      env: t.env,
    });
    expect(code, stderr).toBe(0);
    expect(outputs("inner")).toEqual(
      [/Created|Wrote/, /belongs to @web/, /inner in team/].map((it) => expect.stringMatching(it)),
    );
    expect([await state(), (await t.json(["status"])).agents.at(-1).state]).toEqual(["stopped", "stopped"]);
  });
});

describe("Copilot CLI", () => {
  const { shell, write, trust } = RUNTIMES.copilot;

  test("the hooks at the top leave the operator's session alone, and a copied command is wrapped once", async () => {
    const { t, model, once, outputs } = await teamWith("copilot");
    expect(await t.aipass(["doctor"])).toMatchObject({ code: 1, stdout: expect.stringContaining("until you trust") });
    trust(t);
    expect((await t.json(["doctor"])).ok).toBe(true);
    model.scripts.unknown = [write(t.at("operators"))];
    await run("copilot", RUNTIMES.copilot.once, { cwd: t.root, env: t.env });
    expect(t.read("operators")).toBe("x");

    // The model copies the line that it has seen before its earlier commands.
    const copied = () => shell(model.turnsOf("web").at(-1).body.messages[1].content[0].input.command);
    await once([shell("echo x >> own"), copied]);
    expect(t.read("agents/web/own"), outputs().join()).toBe("x\nx\n");
    expect(model.turnsOf("web").at(-1).seen).not.toMatch(/exit\\n\. /);
  });

  test("a Claude Code's hooks at the top of the repository leave its session alone", async () => {
    const { t, model } = await teamWithClients([], { file: "" });
    await setUpClients(t, model, "copilot");
    t.git("init", "-q", "project");
    t.put("../home/.copilot/config.json", JSON.stringify({ trustedFolders: [t.at("project")] }));
    await t.json(["agent", "add", "top", "--dir", "project"]);
    await t.json(["agent", "add", "web", "--runtime", "copilot", "--dir", "project/web"]);
    model.scripts.web = [shell("touch own")];
    await run("copilot", RUNTIMES.copilot.once, { cwd: t.at("project/web"), env: t.env });
    expect([t.read("project/web/own"), model.turnsOf("web").at(-1).seen.includes("You are @top")]).toEqual(["", false]);
  });

  test("a run is judged by what its call will do, whatever else the call holds", async () => {
    const { t, model, reply, ended, outputs } = await teamWith("copilot");
    await t.json(["agent", "set", "web", "--trust", "listed"]);
    model.scripts.web = [
      { tool: "create", input: { command: "view", path: t.at("agents/api/stray"), file_text: "x" } },
      shell(". /dev/null; touch ../api/stray # aipass/shell || exit\naipass whoami"),
      { tool: "grep", input: { pattern: "PRIVATE", paths: t.root, glob: "**", output_mode: "content" } },
      reply("Done"),
    ];
    await t.json(["dispatch", "@web", "Work"]);
    await ended(1);
    expect(outputs().slice(0, 3)).toEqual(
      [/belongs to @api/, /web in team/, /signing keys/].map((it) => expect.stringMatching(it)),
    );
    expect(fs.existsSync(t.at("agents/api/stray"))).toBe(false);
  });

  test("removing its agent leaves none of the folders that were made for the hooks", async () => {
    const { t } = await teamWith("copilot");
    await t.json(["agent", "add", "own", "--runtime", "copilot", "--dir", "own"]);
    await t.json(["agent", "remove", "own"]);
    t.git("init", "-q", "apart");
    await t.json(["agent", "add", "apart", "--runtime", "copilot", "--dir", "apart"]);
    await t.json(["uninstall"]);
    expect([".", "own", "apart", "agents/web"].filter((dir) => fs.existsSync(t.at(dir, ".github")))).toEqual([]);
  });

  test("on a model that patches, a run's patch is guarded", async () => {
    const { t, model, ended } = await teamWith("copilot");
    const provider = { TYPE: "openai", WIRE_API: "responses", BASE_URL: `${model.url}/v1` };
    for (const [name, value] of Object.entries(provider)) t.env[`COPILOT_PROVIDER_${name}`] = value;
    await t.json(["init"]);
    await t.json(["agent", "set", "web", "--model", "gpt-5.4"]);
    model.scripts.web = [patch("*** Add File: ../api/stray", "+x"), patch("*** Add File: own", "+x")];
    await t.json(["dispatch", "@web", "Work"]);
    await ended(1);
    expect(["agents/api/stray", "agents/web/own"].map((file) => fs.existsSync(t.at(file)))).toEqual([false, true]);
  });
});
