// What a test must know of each client: how to point it at the scripted model, and how its tools are called.
import fs from "node:fs";
import path from "node:path";
import { expect, onTestFinished } from "vitest";
import { teamWithClients } from "./clients";
import { patch, shell, USER_CONFIG, userConfig } from "./codex";
import { bash } from "./model";
import { kill, REPO, run } from "./team";

const PI_MODELS = ["usual", "other"].map((id) => ({ id, cost: { input: 1, output: 10, cacheRead: 0, cacheWrite: 0 } }));

/** `setUp` gives the variables that the client needs. `once` is a session that a person opens for one prompt. */
export const RUNTIMES = {
  claude: {
    setUp: () => ({}),
    shell: bash,
    write: (file_path) => ({ tool: "Write", input: { file_path, content: "x" } }),
    read: (file_path) => ({ tool: "Read", input: { file_path } }),
    installed: ".claude/settings.local.json",
    model: "claude-haiku-4-5",
    once: ["-p", "go", "--permission-mode", "acceptEdits", "--allowedTools", "Bash,Write,Read"],
    opened: ["--permission-mode", "acceptEdits", "go"],
  },
  codex: {
    setUp: (t, url) => t.put(USER_CONFIG, userConfig(url)),
    trust: (t) => t.put(USER_CONFIG, `${t.read(USER_CONFIG)}\n[projects."${t.root}"]\ntrust_level = "trusted"\n`),
    shell: (line) => shell(line, { yield_time_ms: 30_000 }),
    write: (file) => patch(`*** Add File: ${file}`, "+x"),
    read: (file) => shell(`cat ${file}`),
    installed: ".codex/hooks.json",
    model: "gpt-5.4",
    once: ["exec", "--dangerously-bypass-hook-trust", "go"],
    opened: ["go"],
  },
  pi: {
    setUp(t, baseUrl) {
      const fake = { baseUrl, api: "anthropic-messages", apiKey: "dummy", models: PI_MODELS };
      t.put("../home/.pi/agent/models.json", JSON.stringify({ providers: { fake } }));
      const settings = { defaultProvider: "fake", defaultModel: "usual", enableInstallTelemetry: false };
      t.put("../home/.pi/agent/settings.json", JSON.stringify({ ...settings, compaction: { keepRecentTokens: 1 } }));
      return { PI_OFFLINE: "1" };
    },
    trust: (t) => t.put("../home/.pi/agent/trust.json", JSON.stringify({ [t.root]: true })),
    shell: (command) => ({ tool: "bash", input: { command } }),
    write: (path) => ({ tool: "write", input: { path, content: "x" } }),
    read: (path) => ({ tool: "read", input: { path } }),
    installed: ".pi/extensions/aipass/index.js",
    model: "fake/other",
    once: ["-p", "go"],
    opened: ["--no-approve", "go"],
  },
  opencode: {
    setUp(t, url) {
      const provider = { anthropic: { options: { baseURL: `${url}/v1`, apiKey: "dummy" } } };
      t.put(
        "../home/.config/opencode/opencode.json",
        JSON.stringify({ model: "anthropic/claude-sonnet-4-5", provider }),
      );
      return { OPENCODE_DISABLE_MODELS_FETCH: "1", OPENCODE_DISABLE_AUTOUPDATE: "1" };
    },
    shell: (command) => ({ tool: "shell", input: { command } }),
    write: (path) => ({ tool: "write", input: { path, content: "x" } }),
    read: (path) => ({ tool: "read", input: { path } }),
    installed: ".opencode/plugins/aipass.js",
    model: "anthropic/claude-haiku-4-5",
    once: ["run", "--standalone", "--auto", "go"],
    opened: ["--auto", "--prompt", "go"],
  },
  copilot: {
    setUp(t, url) {
      // It unpacks 235 MB there when it first starts.
      const cache = path.join(REPO, "tests/e2e/clients/node_modules/.copilot");
      for (const dir of [cache, t.at("../home/.cache")]) fs.mkdirSync(dir, { recursive: true });
      fs.symlinkSync(cache, t.at("../home/.cache/copilot"));
      return {
        COPILOT_OFFLINE: "true",
        COPILOT_PROVIDER_TYPE: "anthropic",
        COPILOT_PROVIDER_BASE_URL: url,
        COPILOT_MODEL: "claude-sonnet-4.5",
      };
    },
    trust: (t) => t.put("../home/.copilot/config.json", JSON.stringify({ trustedFolders: [t.root] })),
    shell: (command) => ({ tool: "bash", input: { command, description: "A step" } }),
    write: (path) => ({ tool: "create", input: { path, file_text: "x" } }),
    read: (path) => ({ tool: "view", input: { path } }),
    installed: ".github/hooks/aipass/hook.cjs",
    model: "claude-haiku-4.5",
    once: ["-p", "go", "--allow-all-tools", "--allow-all-paths"],
    opened: ["--allow-all-tools", "-i", "go"],
  },
};

/** Some clients overwrite their command line, so they are known by the HOME that they were given. */
function processesAt(home) {
  return fs.readdirSync("/proc").flatMap((pid) => {
    try {
      return fs.readFileSync(`/proc/${pid}/environ`, "latin1").split("\0").includes(`HOME=${home}`) ? Number(pid) : [];
    } catch {
      return [];
    }
  });
}

/** As a user would: the client's variables are set, and `init` records them. */
export async function setUpClients(t, model, ...runtimes) {
  onTestFinished(() => processesAt(t.env.HOME).forEach((pid) => void kill(pid)));
  for (const runtime of runtimes) Object.assign(t.env, RUNTIMES[runtime].setUp(t, model.url));
  await t.json(["init"]);
}

export const times = (text, part) => text.split(part).length - 1;

/** The id in the latest prompt that woke a run. */
export const wokenBy = (seen) => [...seen.matchAll(/- (\w{8}) from @\w+: (?:a dispatch|the answer)/g)].at(-1)[1];

/** A team whose agent web has that runtime. Its teammate api is a Claude Code. */
export async function teamWith(runtime, files = {}) {
  const { t, model } = await teamWithClients(["api"], files);
  await setUpClients(t, model, runtime);
  await t.json(["agent", "add", "web", "--runtime", runtime]);
  const client = RUNTIMES[runtime];
  const operator = t.as("operator");
  const runsOf = async (agent) => (await operator.runs({ agent })).reverse();
  return {
    t,
    model,
    operator,
    /** A step that answers web's oldest open dispatch. */
    reply: (text) => async () =>
      client.shell(`aipass reply ${(await t.as("web").inbox()).findLast(({ dispatch }) => dispatch).id} '${text}'`),
    /** An agent's runs, oldest first, once that many have ended. */
    async ended(count, agent = "web") {
      await expect
        .poll(async () => (await runsOf(agent)).filter((it) => it.ended), { timeout: 70_000, interval: 250 })
        .toHaveLength(count);
      return runsOf(agent);
    },
    /** What each tool call gave, in the latest conversation. */
    outputs(agent = "web") {
      const { input } = model.turnsOf(agent).at(-1).body;
      if (!input) return model.results(agent).map(({ text }) => text);
      const outputs = input.filter(({ type }) => type?.endsWith("_call_output"));
      return outputs.map(({ output }) => (typeof output === "string" ? output : JSON.stringify(output)));
    },
    state: async () => (await operator.status()).agents.find(({ name }) => name === "web").state,
    /** The plain client, in web's directory. */
    async once(steps) {
      model.scripts.web = model.scripts.unknown = steps;
      const result = await run(runtime, client.once, { cwd: t.dirOf("web"), env: t.env });
      expect([result.code, steps], result.stdout + result.stderr).toEqual([0, []]);
    },
  };
}
