import fs from "node:fs";
import { expect, test } from "vitest";
import { modelKeysAmong } from "../../src/sandbox/confinement";
import { cachesOf } from "../../src/sandbox/packages";
import { credentialStores } from "../../src/sandbox/policy";
import { settingsToRecord } from "../../src/team/environment";
import { emptyFolder, makeTeam } from "../support/team";
import { atRest } from "../support/waking";

const SETTINGS = {
  CLAUDE_CONFIG_DIR: "/srv/claude",
  CLAUDE_CODE_USE_BEDROCK: "1",
  CLAUDE_CODE_USE_VERTEX: "1",
  CLAUDE_CODE_USE_FOUNDRY: "1",
  AWS_PROFILE: "work",
  AWS_REGION: "eu-west-1",
  ANTHROPIC_MODEL: "arn:aws:bedrock:eu-west-1:123456789012:application-inference-profile/abc",
  ANTHROPIC_DEFAULT_OPUS_MODEL: "claude-opus-4-5@20251101",
  GOOGLE_APPLICATION_CREDENTIALS: "/srv/google.json",
  HTTPS_PROXY: "http://127.0.0.1:3128",
  no_proxy: "localhost",
  NODE_EXTRA_CA_CERTS: "/dev/null",
  XDG_CONFIG_HOME: "/srv/config",
  JAVA_HOME: "/srv/java",
  VIRTUAL_ENV: "/srv/venv",
  CODEX_HOME: "/srv/codex",
};
const SECRETS = {
  ANTHROPIC_API_KEY: "hush",
  ANTHROPIC_CUSTOM_HEADERS: "X-Key: hush",
  AWS_SECRET_ACCESS_KEY: "hush",
  CLAUDE_CODE_CLIENT_KEY_PASSPHRASE: "hush",
  HTTP_PROXY: "http://me:hush@127.0.0.1:3128",
  ALL_PROXY: "me:hush@127.0.0.1:3128",
  all_proxy: "me:hush@127.0.0.1:3128/",
  http_proxy: "me:p@hush@127.0.0.1:3128",
  GOPROXY: "http://me:a/hush@127.0.0.1:3128",
  OPENAI_BASE_URL: "http://127.0.0.1/v1?key=hush",
  COPILOT_PROVIDER_API_KEY_COMMAND: "echo hush",
  UNRELATED: "hush",
};

test("the settings that clients and tools need are recorded, and no secret is", () => {
  expect(settingsToRecord({ ...SETTINGS, ...SECRETS })).toEqual(SETTINGS);
  expect(settingsToRecord({ CODEX_HOME: "../codex" }, "/srv/shop")).toEqual({ CODEX_HOME: "/srv/codex" });
});

test("a run gets what init recorded, whoever starts the writer, and init says when a setting is lost", async () => {
  const t = await makeTeam([]);
  await t.json(["init"], { env: { ...SETTINGS, ...SECRETS } });
  await t.json([
    "agent",
    "add",
    "job",
    "--trust",
    "listed",
    "--command",
    "node -p 'JSON.stringify(process.env)' > env",
  ]);
  await t.json(["writer", "stop"]);
  await t.json(["dispatch", "@job", "Go"], { env: { AWS_PROFILE: "other" } });
  await atRest(t);
  expect(JSON.parse(t.read("agents/job/env"))).toMatchObject(SETTINGS);
  expect(t.read("agents/job/env") + t.read(".aipass/audit/.git/aipass/install.json")).not.toContain("hush");
  const { AWS_PROFILE, ...rest } = SETTINGS;
  expect((await t.json(["init"], { env: rest })).problems).toEqual([
    expect.stringContaining("no longer get AWS_PROFILE."),
  ]);
});

async function loginChecks(t, env) {
  const { checks } = JSON.parse((await t.aipass(["doctor", "--json"], { env })).stdout);
  return checks.filter(({ name }) => name.endsWith("login")).map(({ result, detail }) => `${result}: ${detail}`);
}

test("agent add and doctor name a secret that runs won't get, and status one that the writer lacks", async () => {
  const t = await makeTeam([]);
  const env = { ANTHROPIC_API_KEY: "hush", AWS_SECRET_ACCESS_KEY: "hush" };
  const naming = /won't get ANTHROPIC_API_KEY, since.*: aipass config set env ANTHROPIC_API_KEY$/m;
  expect((await t.aipass(["agent", "add", "api"], { env })).stderr).toMatch(naming);
  expect(await loginChecks(t, env)).toEqual([expect.stringMatching(/^problem: .*ANTHROPIC_API_KEY/)]);
  t.put("../home/.claude/.credentials.json", "{}");
  expect(await loginChecks(t, env)).toEqual([expect.stringMatching(/^note: /)]);

  await t.json(["config", "set", "env", "ANTHROPIC_API_KEY"], { env });
  expect([await loginChecks(t, env), (await t.json(["status"])).problems]).toEqual([[], []]);
  expect(await loginChecks(t, { ...env, CLAUDE_CODE_USE_BEDROCK: "1" })).toEqual([
    expect.stringContaining("AWS_SECRET_ACCESS_KEY"),
    expect.stringMatching(/^problem: .*CLAUDE_CODE_USE_BEDROCK as set here/),
  ]);
  for (const verb of ["stop", "start"]) await t.json(["writer", verb]);
  expect((await t.json(["status"])).problems).toEqual([expect.stringContaining("started without ANTHROPIC_API_KEY")]);
});

test.each([
  ["codex", ".codex/config.toml", '[model_providers.own]\nenv_key = "GATE"'],
  ["opencode", ".config/opencode/opencode.json", '{"provider": {"own": {"options": {"apiKey": "{env:GATE}"}}}}'],
  ["pi", ".pi/agent/models.json", '{"providers": {"own": {"apiKey": "$GATE"}}}'],
])("a key that %s's own settings name counts too", async (runtime, file, text) => {
  const t = await makeTeam([]);
  t.put(`../home/${file}`, text);
  const { notes } = await t.json(["agent", "add", "api", "--runtime", runtime], { env: { GATE: "hush" } });
  expect(notes.at(-1)).toContain("aipass config set env GATE");
});

test("a login that a variable has moved is closed in the sandbox, and a moved cache is open", async () => {
  const t = emptyFolder();
  t.put("../elsewhere/.credentials.json", "hush");
  t.put("../elsewhere/open", "fine");
  t.env.CLAUDE_CONFIG_DIR = t.at("../elsewhere");
  await makeTeam([], t);
  await t.json(["agent", "add", "job", "--command", 'cd "$CLAUDE_CONFIG_DIR"; cat open .credentials.json']);
  expect((await t.aipass(["run", "@job"])).stdout).toBe("fine");

  for (const program of ["cargo", "go", "uv"]) t.put(`../tools/${program}`, "");
  const moved = { CARGO_HOME: "/c", GOPATH: "/g:/other", XDG_CACHE_HOME: "/x" };
  expect(cachesOf({ HOME: "/h", PATH: fs.realpathSync(t.at("../tools")), ...moved }, "linux").join(" ")).toBe(
    "/x/uv /c/registry /c/git /x/go-build /g/pkg/mod /g/pkg/sumdb",
  );
});

test("a key in a gateway's headers, or in OpenCode's moved settings, is kept from commands", () => {
  const headers = ["ANTHROPIC_CUSTOM_HEADERS", "COPILOT_PROVIDER_HEADERS"];
  expect(modelKeysAmong([...headers, "CURL_HEADERS"], { runtime: "copilot", reads: [] })).toEqual(headers);
  expect(credentialStores({ HOME: "/h", OPENCODE_CONFIG_DIR: "/moved" })).toContain("/moved/opencode.json");
});
