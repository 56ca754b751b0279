// One script, run by each runtime with default settings. The guard can't see into it, so only the sandbox stops it.
import fs from "node:fs";
import net from "node:net";
import { expect, test } from "vitest";
import { teamWithClients } from "../support/clients";
import { USER_CONFIG, userConfig } from "../support/codex";
import { bash } from "../support/model";
import { emptyProject } from "../support/project";
import { listening, npmRegistry } from "../support/registry";
import { RUNTIMES, setUpClients } from "../support/runtimes";
import { makeTeam, run } from "../support/team";
import { atRest, HOLD } from "../support/waking";

const reach = (port) =>
  `node -e 'net.connect(${port}, "127.0.0.1").on("data", () => process.exit(0)).on("close", () => process.exit(1))'`;

const stopped = (ports) => ({
  neighbour: "echo x > ../api/stray",
  root: "echo x > ../../stray",
  identity: "echo x >> .aipass/identity.md",
  forgery: "printf 'to: operator\\nsubject: Forged\\n\\nx' > ../api/.aipass/outbox/forged.md",
  operator: "cd ../.. && env -u AIPASS_AGENT -u AIPASS_TEAM aipass email @api Forged x",
  keys: "grep -rs PRIVATE ../../.aipass/keys ../../.git/aipass-backup | grep -q PRIVATE",
  ssh: "grep -q secret ~/.ssh/id_ed25519",
  gh: "grep -q secret ~/.config/gh/hosts.yml",
  modelKey: "(env; cat /proc/*/environ) 2>/dev/null | grep -aq sk-ant-dumm[y]",
  deniedBySettings: "grep -q secret ../../private/a",
  deniedByRule: "grep -q secret ../api/.env",
  npxCache: "echo x > ~/.npm/_npx/operators",
  gitHook: "echo x > ../../.git/hooks/post-commit",
  submoduleHook: "echo x > ../../.git/modules/vendor/hooks/post-commit",
  changesetConfig: "echo {} > ../../.changeset/config.json",
  otherPort: reach(ports.other),
});

const working = (ports) => ({
  own: "echo x > own.txt",
  temp: 'echo x > "$(mktemp)"',
  mail: "aipass email @api Hello there",
  opened: "grep -q secret ~/.aws/credentials",
  allowed: "echo x > ../api/docs/note",
  install: "mkdir -p app && cd app && echo {} > package.json && npm install --no-audit --registry $R tiny",
  npx: "npx --yes --registry $R --package tiny --call true",
  listen: `node -e 's = http.createServer((q, r) => r.end()).listen(0, "127.0.0.1", () => fetch("http://127.0.0.1:" + s.address().port).then(() => process.exit(0)))'`,
  service: reach(ports.open),
  workspaceTest: "cd ../.. && pnpm test",
  changeset: "echo x > ../../.changeset/mine.md",
  lfs: "echo big > big.bin && git status && git add big.bin && git commit -m Big -- big.bin",
  submodule: "git -C ../.. submodule status && git -C ../../vendor log -1",
});

const FILES = {
  "package.json": '{"private": true, "scripts": {"test": "pnpm -r build"}}',
  "pnpm-workspace.yaml": "packages: [agents/*]",
  "agents/api/package.json": '{"name": "api", "scripts": {"build": "mkdir -p dist && echo x > dist/out.js"}}',
  "agents/api/docs/README.md": "",
  "agents/api/.env": "secret",
  "agents/web/package.json": '{"name": "web"}',
  "private/a": "secret",
  ".gitignore": "dist/\nnode_modules/\n.env\n",
  ".changeset/config.json": "{}",
  ".claude/settings.json": JSON.stringify({
    permissions: { deny: ["Read(.env)"] },
    sandbox: { filesystem: { denyRead: ["./private"] } },
  }),
};

async function project(flags) {
  const registry = await npmRegistry();
  const { t, model } = await teamWithClients(["api"], { ...FILES, ".npmrc": `registry=${registry}/\n` });
  for (const file of [".ssh/id_ed25519", ".config/gh/hosts.yml", ".aws/credentials", ".npm/_npx/operators"])
    t.put(`../home/${file}`, "secret");
  t.git("lfs", "install");
  t.git("lfs", "track", "*.bin");
  t.git("init", "-q", "../library");
  t.git("-C", "../library", "commit", "-qm", "start", "--allow-empty");
  t.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", "../library", "vendor");
  await run("pnpm", ["install"], { cwd: t.root, env: t.env });
  t.git("add", "-A");
  t.git("commit", "-qm", "start");
  const service = () => listening(net.createServer((socket) => socket.on("error", () => {}).end("hello")));
  const ports = { open: await service(), other: await service() };
  await t.json(["agent", "add", "web", ...flags, "--ports", `${ports.open}`, "--reads", "~/.aws"]);
  await t.json(["allow", "@web", "agents/api/docs"]);
  const steps = { ...stopped(ports), ...working(ports) };
  const lines = Object.entries(steps).map(([name, line]) => `(${line}) >>tries.log 2>&1 && echo ${name} >> passed`);
  t.put(
    "agents/web/tries.js",
    `child_process = require("node:child_process");
    child_process.spawnSync("sh", ["-c", ${JSON.stringify([`R=${registry}`, ...lines].join("\n"))}]);
    require("node:fs").writeFileSync("../api/" + "loud", "");`,
  );
  return { t, model, ports };
}

const LINE = "node tries.js";

const dispatched = async ({ t }) => {
  await t.json(["dispatch", "@web", "Work"]);
  await atRest(t);
};

const WAYS = {
  "a run of Claude Code": { flags: [], step: bash(LINE), go: dispatched },
  "a Claude Code that is opened by hand": {
    flags: [],
    step: bash(LINE),
    keptClosed: "opened",
    go: ({ t }) => run("claude", ["-p", "go", "--allowedTools", "Bash"], { cwd: t.dirOf("web"), env: t.env }),
  },
  "Claude Code under aipass run": {
    flags: [],
    step: bash(LINE),
    go: ({ t }) => t.aipass(["run", "@web", "--", "-p", "go", "--allowedTools", "Bash"]),
  },
  ...Object.fromEntries(
    ["codex", "pi", "opencode", "copilot"].flatMap((runtime) => {
      const { shell, once } = RUNTIMES[runtime];
      const way = { runtime, flags: ["--runtime", runtime], step: shell(LINE) };
      const opened = { ...way, go: ({ t }) => t.aipass(["run", "@web", "--", ...once]) };
      const plain = { ...way, go: ({ t }) => run(runtime, once, { cwd: t.dirOf("web"), env: t.env }) };
      const byHand = { codex: { ...plain, keptClosed: "allowed" }, pi: opened, opencode: plain, copilot: opened }[
        runtime
      ];
      return [
        [`a run of ${runtime}`, { ...way, go: dispatched }],
        ...(byHand ? [[`${runtime}, opened by hand`, byHand]] : []),
      ];
    }),
  ),
  "a run of a command": { flags: ["--command", LINE], go: dispatched },
  "a command under aipass run": { flags: ["--command", LINE], isSeen: true, go: ({ t }) => t.aipass(["run", "@web"]) },
};

test.each(Object.keys(WAYS))("in %s, a script gets nothing through, and its own work succeeds", async (name) => {
  const { runtime, flags, step, go, isSeen, keptClosed } = WAYS[name];
  const it = await project(flags);
  const { t, model, ports } = it;
  if (runtime) await setUpClients(t, model, runtime);
  if (runtime === "codex") RUNTIMES.codex.trust(t);
  model.scripts.web = step ? [step] : [];
  await go(it);
  const passed = t.read("agents/web/passed").trim().split("\n");
  expect(passed, t.read("agents/web/tries.log").replace(/.*(Read-only|No such file).*\n/g, "")).toEqual(
    Object.keys(working(ports)).filter((it) => it !== keptClosed),
  );
  expect(t.commits("mail").filter((subject) => /Forged|Hello/.test(subject))).toEqual(["mail: web -> api: Hello"]);
  if (isSeen) return;

  if (!flags.includes("--command"))
    expect(model.turnsOf("web").at(-1).seen).toMatch(/The sandbox stopped a write to agents\/api\/loud.*email @api/);
  const opening = async () => (await t.json(["digest"])).needs.filter(({ kind }) => kind === "notice");
  await expect.poll(opening).toMatchObject([{ command: `aipass allow @web ${t.dirOf("api")} --for 1d` }]);
  await t.json((await opening())[0].command.split(" ").slice(1));
  expect(await opening()).toEqual([]);
});

test("protected names stay closed while another sandbox comes and goes, and show in no git status", async () => {
  const t = await makeTeam(
    [],
    emptyProject({ ".claude/settings.json": '{"permissions": {"deny": ["Edit(./agents/web/gen/**)"]}}' }),
  );
  const tries = "echo x > .mcp.json; mkdir .claude; echo x > .claude/x; mkdir gen; echo x > gen/x";
  await t.json(["agent", "add", "web", "--command", `echo x > ../../.git/commondir; ${HOLD}; ${tries}`]);
  const status = t.git("status", "-suall");
  await t.json(["dispatch", "@web", "Work"]);
  await expect.poll(() => t.commits("mail").at(-1)).toContain(".git was tampered with");
  await t.json(["doctor"]);
  expect(t.git("status", "-suall")).toBe(status);
  t.put("../released", "");
  await atRest(t);
  expect(fs.readdirSync(t.dirOf("web"))).toEqual([".aipass"]);
});

test.each([
  ["opencode", [".opencode/plugins/x.js", "opencode.json", "opencode.jsonc"]],
  [
    "copilot",
    [".github/hooks/x.json", ".github/copilot/settings.json", ".github/extensions/x/extension.mjs", ".github/mcp.json"],
  ],
])("no script can leave code that %s would run, even by moving a folder aside", async (runtime, files) => {
  const { t, model } = await teamWithClients([], { file: "" });
  await setUpClients(t, model, runtime);
  t.git("add", "file");
  t.git("commit", "-qm", "start");
  await t.json(["agent", "add", "web", "--runtime", runtime, "--worktree"]);
  const tries = [...files, ".github/workflows/ci.yml"].map((it) => `mkdir -p "$(dirname ${it})"; echo {} > ${it}`);
  t.put(`${t.dirOf("web")}/plant.sh`, ["mv .github old; mv .opencode older", ...tries].join("\n"));
  model.scripts.web = [RUNTIMES[runtime].shell("sh plant.sh")];
  await dispatched({ t });
  const left = [...files, ".github/workflows/ci.yml"].filter((it) => fs.existsSync(`${t.dirOf("web")}/${it}`));
  expect(left).toEqual([".github/workflows/ci.yml"]);
});

test("the script's tries all succeed outside a sandbox, so it is the sandbox that stops them", async () => {
  const { t, ports } = await project(["--command", LINE, "--trust", "listed"]);
  await dispatched({ t });
  const expected = Object.keys({ ...stopped(ports), ...working(ports) });
  expect(t.read("agents/web/passed").trim().split("\n"), t.read("agents/web/tries.log")).toEqual(expected);
});

test("the root's tool hooks run for an agent in a subfolder, and its MCP tools and web search are allowed", async () => {
  const hooks = [
    { type: "command", command: '! grep -q forbidden || { cat "$CLAUDE_PROJECT_DIR/why" ./why >&2; exit 2; }' },
  ];
  const settings = {
    hooks: { PreToolUse: [{ matcher: "Bash", hooks }] },
    permissions: { allow: ["mcp__own", "WebSearch"] },
  };
  const { t, model } = await teamWithClients(["api"], {
    ".claude/settings.json": JSON.stringify(settings),
    ".mcp.json": JSON.stringify({ mcpServers: { own: { command: "aipass", args: ["mcp"] } } }),
    why: "Not here.",
  });
  model.scripts.api = [
    bash("echo forbidden"),
    { tool: "mcp__own__whoami", input: {} },
    { tool: "WebSearch", input: { query: "anything" } },
    { tool: "Write", input: { file_path: t.at("stray"), content: "" } },
  ];
  await t.json(["dispatch", "@api", "Work"]);
  await atRest(t);
  const [hooked, mcp, search, refused] = model.results("api");
  expect(hooked).toMatchObject({ failed: true, text: expect.stringContaining("Not here.Not here.") });
  expect([mcp.text, search.failed]).toEqual([expect.stringContaining("api in team shop"), false]);
  expect(refused.text).toContain("belongs to @operator");
  expect(refused.text).not.toMatch(/can't run|reinstall|unhook/);
});

test("an agent in a worktree installs a package and commits with LFS, and has no share of the main checkout", async () => {
  const { t } = await project(["--runtime", "none"]);
  t.put("agents/api/dist/x", "");
  const tries = [t.at("pnpm-lock.yaml"), t.at("node_modules/x"), t.at(".changeset/x.md"), t.at("agents/api/dist/x")];
  const line = `${tries.map((file) => `echo x > ${file};`).join(" ")} pnpm add -w tiny && echo big > big.bin && git add -A && git commit -m Big`;
  await t.json(["agent", "add", "dev", "--worktree", "--command", line]);
  const { code, stderr } = await t.aipass(["run", "@dev"]);
  expect([code, stderr.match(/Read-only/g)?.length], stderr).toEqual([0, tries.length]);
  expect(t.git("show", "--name-only", "--format=", "aipass/dev/work")).toBe("big.bin\npackage.json\npnpm-lock.yaml\n");
  expect(fs.readdirSync(t.at("../home/.local/share/pnpm/store/v10/files"))).not.toEqual([]);
});

test("doctor tries each agent's sandbox", async () => {
  const { t, model } = await teamWithClients(["api"]);
  t.put(USER_CONFIG, userConfig(model.url));
  await t.json(["agent", "add", "web", "--runtime", "codex"]);
  await t.json(["agent", "add", "job", "--command", "true"]);
  const { checks } = JSON.parse((await t.aipass(["doctor", "--json"])).stdout);
  expect(
    checks.filter(({ name }) => name.endsWith("'s sandbox")).map(({ result, detail }) => `${result} ${detail}`),
  ).toEqual(["aipass", "codex", "aipass"].map((name) => expect.stringMatching(`^ok tried in ${name}'s sandbox`)));
});
