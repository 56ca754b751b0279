import fs from "node:fs";
import { expect, test } from "vitest";
import { ruleFor } from "../../src/runtimes/claude/inherited";
import { PROTECTED } from "../../src/sandbox/protected-files";
import { settingsOf } from "../support/session";
import { emptyFolder, makeTeam, run, teamAt } from "../support/team";

const LOCAL = "agents/api/.claude/settings.local.json";
const THEIRS = {
  autoMemoryEnabled: true,
  env: { A: "1" },
  permissions: { allow: ["Bash(ls)", "Bash(aipass inbox:*)"] },
  hooks: { PreToolUse: [{ matcher: "Bash", hooks: [{ type: "command", command: "mine" }] }] },
};

async function repository(files) {
  const t = emptyFolder();
  t.git("init", "-q");
  for (const [file, content] of Object.entries(files)) t.put(file, content);
  return makeTeam([], t);
}

test("a session may use the commands for agents with no prompt, but none that has --run or is the operator's", async () => {
  const t = await makeTeam(["api"]);
  const { allow } = JSON.parse(t.read("agents/api/.claude/settings.local.json")).permissions;
  const allowed = (words) => words.filter((word) => allow.includes(`Bash(aipass ${word}:*)`));
  expect(allowed(["email", "task", "lesson", "status"])).toHaveLength(4);
  expect(allowed(["bug", "brief", "init", "config", "run", "guard"])).toEqual([]);
});

test("hooks are merged into the user's settings, once, and taken out to the byte", async () => {
  const original = `\ufeff${JSON.stringify(THEIRS, null, "\t")}\r\n`;
  const t = await repository({ [LOCAL]: original, "agents/api/.claude/.gitignore": "other\n" });
  const exclude = t.read(".git/info/exclude");
  await t.json(["agent", "add", "api", "--sandbox"]);
  const installed = t.read(LOCAL);
  expect(settingsOf(t, "api")).toMatchObject({ autoMemoryEnabled: true, env: { A: "1", AIPASS_AGENT: "api" } });
  expect(settingsOf(t, "api").hooks.PreToolUse[0]).toEqual(THEIRS.hooks.PreToolUse[0]);
  expect(t.git("status", "--porcelain", "-uall")).not.toContain("settings.local");
  await t.json(["init"]);
  expect(t.read(LOCAL)).toBe(installed);
  await t.json(["agent", "remove", "api"]);
  expect([t.read(LOCAL), t.read(".git/info/exclude")]).toEqual([original, exclude]);
});

test("what the user adds later survives uninstall; so does the mail", async () => {
  const t = await makeTeam();
  await t.json(["email", "@api", "S"]);
  const settings = settingsOf(t, "api");
  settings.permissions.allow.push("Bash(make)");
  settings.hooks.Stop.push({ hooks: [{ type: "command", command: "mine" }] });
  t.put(LOCAL, JSON.stringify(settings));
  await t.json(["uninstall"]);
  expect(settingsOf(t, "api")).toEqual({
    permissions: { allow: ["Bash(make)"] },
    hooks: { Stop: [{ hooks: [{ type: "command", command: "mine" }] }] },
  });
  expect([fs.readdirSync(t.dirOf("web")), t.files("api").length, t.writers()]).toEqual([[".aipass"], 1, []]);
  expect((await t.json(["status"])).agents.map(({ hooks }) => hooks)).toEqual(["missing", "missing"]);
});

test("with the record lost, as after a restore, uninstall still takes out all that is ours", async () => {
  const t = await makeTeam();
  const settings = settingsOf(t, "api");
  settings.permissions.allow.push("Bash(make)");
  settings.env.AIPASS_TEAM = "/where/it/was";
  t.put(LOCAL, JSON.stringify(settings));
  fs.rmSync(t.at(".aipass/audit/.git/aipass/hooks"), { recursive: true });
  await t.json(["init"]);
  await t.json(["uninstall"]);
  expect(settingsOf(t, "api")).toEqual({ permissions: { allow: ["Bash(make)"] } });
  expect(fs.readdirSync(t.dirOf("web"))).toEqual([".aipass"]);
});

test("settings that are broken or tracked by git are left alone, and the agent is not added", async () => {
  const t = await repository({ [LOCAL]: "{ // mine\n}" });
  expect(await t.aipass(["agent", "add", "api"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("not JSON"),
  });
  t.put(LOCAL, "{}");
  t.git("add", LOCAL);
  expect(await t.aipass(["agent", "add", "api"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("git rm --cached"),
  });
  expect([t.read(LOCAL), await t.json(["agent", "list"])]).toEqual(["{}", []]);
});

test("the repository root's deny and ask rules are carried over and keep their meaning, and its session hooks are said not to be", async () => {
  const deny = ["Bash(curl:*)", "Read(./.env)", "Edit(/docs/**)", "Read(*.pem)", "Read(~/.ssh/**)"];
  const ask = ["Bash(git push:*)"];
  const t = await repository({
    ".claude/settings.json": JSON.stringify({ hooks: { ...THEIRS.hooks, Stop: [] }, permissions: { deny, ask } }),
    "agents/web/.claude/settings.json": "{}",
  });
  expect((await t.json(["agent", "add", "api"])).notes).toContainEqual(
    expect.stringContaining("skips the Stop hooks in"),
  );
  expect((await t.json(["agent", "add", "web"])).notes.join()).not.toContain("skips");
  expect(settingsOf(t, "api").permissions.ask).toEqual(ask);
  expect(settingsOf(t, "api").permissions.deny).toEqual([
    "Bash(curl:*)",
    "Read(./.env)",
    `Read(/${t.root}/.env)`,
    `Edit(/${t.root}/docs/**)`,
    "Read(*.pem)",
    `Read(/${t.root}/**/*.pem)`,
    "Read(~/.ssh/**)",
  ]);
});

test("in a permission rule, a folder's name is no pattern", () => {
  expect(ruleFor("Edit", "/home/[v2] a*/shop", "tests/*.ts")).toBe("Edit(//home/\\[v2\\] a\\*/shop/tests/*.ts)");
  expect([ruleFor("Edit", "/a/b"), ruleFor("Edit", "/", "/c/**")]).toEqual(["Edit(//a/b)", "Edit(//c/**)"]);
});

test("init and doctor say what Prettier and .gitignore would do to the team's files, until that is mended", async () => {
  const t = await repository({ "package.json": '{"devDependencies": {"prettier": "3"}}', ".gitignore": ".*\n" });
  const noted = async () => (await t.json(["doctor"])).checks.filter(({ name }) => ["prettier", "git"].includes(name));
  const [{ detail }, ignored] = await noted();
  expect(ignored.detail).toContain("Git ignores .aipass/team.json");
  expect((await t.aipass(["init"])).stderr).toContain(`${detail}\nNote: ${ignored.detail}`);
  t.put(".gitignore", ".*\n!.aipass/\n");
  await run("sh", ["-c", detail.split("Run: ")[1]], { cwd: t.root, env: t.env });
  expect(t.read(".prettierignore").split("\n")).toEqual(expect.arrayContaining([".aipass", ...PROTECTED]));
  expect(await noted()).toEqual([]);

  const { notes } = await t.json(["agent", "add", "web", "--dir", "wbe"]);
  expect(notes.join()).toMatch(/wbe didn't exist, so it was made.*claude is not on the PATH/);
  t.put(".gitignore", "*.md\n");
  expect((await t.aipass(["init"])).stderr).toMatch(/ignores wbe.*identity.md.*@web: .*claude is not on the PATH/s);
});

test("init shares a workspace's lockfile and node_modules", async () => {
  const t = await repository({ "package.json": '{"workspaces": ["packages/*"]}', "yarn.lock": "" });
  expect(await t.json(["config", "get", "shared"])).toEqual(["yarn.lock", "node_modules"]);
});

test("a runtime with no hooks gets none, and changing the runtime takes them out", async () => {
  const t = await makeTeam(["api"]);
  await t.json(["agent", "set", "api", "--runtime", "none"]);
  expect([fs.readdirSync(t.dirOf("api")), (await t.json(["status"])).problems]).toEqual([[".aipass"], []]);
});

test("doctor finds missing hooks, disableAllHooks and an old client, and --fix mends what is ours", async () => {
  const t = emptyFolder();
  t.env.PATH = `${t.at("../bin")}:${t.env.PATH}`;
  await makeTeam(["api", "web"], t);
  const problems = async () => {
    const { code, stdout } = await t.aipass(["doctor", "--json"]);
    const found = JSON.parse(stdout).checks.filter(({ result }) => result === "problem");
    expect(code).toBe(found.length ? 1 : 0);
    return found.map(({ name, detail }) => `${name}: ${detail}`);
  };
  expect([await problems(), t.commits("guard")]).toEqual([[], []]);

  t.put(LOCAL, JSON.stringify({ ...settingsOf(t, "api"), disableAllHooks: true }));
  fs.rmSync(t.at("agents/web/.claude"), { recursive: true });
  expect((await t.json(["status"])).agents.map(({ hooks }) => hooks)).toEqual(["disabled", "missing"]);
  expect(await problems()).toEqual([
    expect.stringMatching(/^api.*disableAllHooks/),
    expect.stringMatching(/^web.*missing/),
  ]);
  expect((await t.json(["doctor", "--fix"])).ok).toBe(true);

  t.put("../bin/claude", "#!/bin/sh\necho '2.1.99 (Claude Code)'\n");
  fs.chmodSync(t.at("../bin/claude"), 0o755);
  expect(await problems()).toEqual([expect.stringMatching(/^claude: 2.1.99 is older/)]);
});

test("an outside agent's hooks are not a copied team's to remove, and are found after a move", async () => {
  const t = await makeTeam([]);
  await t.json(["agent", "add", "far", "--dir", "../far"]);
  await t.json(["writer", "stop"]);
  fs.cpSync(t.root, t.at("../copy"), { recursive: true });
  expect(await teamAt(t.at("../copy")).json(["uninstall"])).toEqual({ files: [] });
  const moved = teamAt(t.at("../deep/er"));
  fs.renameSync(t.root, moved.root);
  expect((await moved.json(["doctor", "--fix"])).ok).toBe(true);
  await moved.json(["uninstall"]);
  expect(fs.readdirSync(t.at("../far"))).toEqual([".aipass"]);
});

test("one broken settings file doesn't keep uninstall from the rest; a user's * matcher doesn't trouble doctor", async () => {
  const t = await makeTeam();
  const settings = settingsOf(t, "api");
  settings.hooks.PreToolUse.push({ matcher: "*", hooks: [{ type: "command", command: "true" }] });
  t.put(LOCAL, JSON.stringify(settings));
  expect((await t.json(["doctor"])).ok).toBe(true);
  t.put(LOCAL, "// mine");
  expect((await t.aipass(["uninstall"])).code).toBe(1);
  expect([fs.readdirSync(t.dirOf("web")), t.writers()]).toEqual([[".aipass"], []]);
});

test("a sandbox at a repository's top is refused where it would shut out an agent below it", async () => {
  const t = await makeTeam(["api"]);
  t.git("init", "-q", "agents/api");
  await t.json(["agent", "set", "api", "--sandbox"]);
  expect((await t.aipass(["agent", "add", "sub", "--dir", "agents/api/sub"])).stderr).toContain("--no-sandbox");
  expect(await t.json(["agent", "list"])).toHaveLength(1);
});

test("a file of ours that the user has replaced is theirs", async () => {
  const t = await makeTeam([]);
  await t.json(["agent", "add", "api", "--runtime", "codex"]);
  t.put("agents/api/.codex/config.toml", 'model = "mine"\n');
  await t.json(["init"]);
  await t.json(["agent", "remove", "api"]);
  expect(t.read("agents/api/.codex/config.toml")).toBe('model = "mine"\n');
});
