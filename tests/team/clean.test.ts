import fs from "node:fs";
import { expect, test } from "vitest";
import { skillLines } from "../../src/team/skills";
import { readTeam } from "../../src/team/team";
import { emptyProject } from "../support/project";
import { AIPASS, makeTeam, run } from "../support/team";

const BACKUP = ".git/aipass-backup/.aipass";
const project = () => makeTeam(["api", "web"], emptyProject({ "a.txt": "" }));
const subjects = async (t) => (await t.json(["inbox", "@web", "--all"])).map(({ subject }) => subject).sort();
/** A writer may put a file into a folder that git is removing. */
const clean = (t, flags) => expect.poll(() => t.git("clean", "-q", flags)).toBe("");

test.each([
  ["-ffdx", false],
  ["-ffdx", true],
  ["-fdx", false],
  ["-fdx", true],
])("after git clean %s (team committed: %s), init brings back everything", async (flags, committed) => {
  const t = await project();
  t.put("../mine/role.md", "Mind the shop.\n");
  await t.json(["agent", "add", "dev", "--worktree", "--role", "../mine"]);
  t.put("agents/api/.aipass/identity.md", "Edited.\n");
  await expect.poll(() => t.audit("show", "HEAD:identities/api.md")).toBe("Edited.\n");
  await t.json(["keys", "rotate", "team"]);
  await t.json(["task", "add", "Work"]);
  const notes = [await t.as("api").remember("One"), await t.as("dev").remember("Two")].map(({ path }) => path);
  if (committed)
    for (const args of [
      ["add", "-A"],
      ["commit", "-qm", "Team"],
    ])
      t.git(...args);
  const files = [
    ".aipass/team.json",
    ".aipass/keys/team.key",
    ".aipass/roles/mine/role.md",
    "agents/api/.aipass/identity.md",
  ];
  const look = () => [...files, ...notes].map((file) => t.read(file));
  const before = look();
  const { commit } = await t.json(["email", "@web", "Last"], { as: "api" });

  await clean(t, flags);
  fs.mkdirSync(t.at("src"));
  const { stdout, stderr } = await t.aipass(["init"], { cwd: t.at("src") });
  expect(stderr).not.toContain("Problem");
  expect(stdout.includes("Brought back")).toBe(flags === "-ffdx");
  expect(look()).toEqual(before);
  expect([await subjects(t), (await t.json(["task", "list"])).length]).toEqual([["Last"], 1]);
  expect(t.audit("log", "--format=%H %G?", "--", "mail/web")).toBe(`${commit} G\n`);
  expect(await t.json(["verify", "--full"])).toMatchObject({ ok: true });
  expect((await t.json(["email", "@web", "After"], { as: "dev" })).status).toBe("delivered");
  await expect.poll(() => t.writers()).toHaveLength(1);
  t.fsck();
});

test.each(["-fdx", "-ffdx"])("queued mail outlives git clean %s, and arrives once", async (flags) => {
  const t = await project();
  await t.withoutWriter(async () => {
    for (const as of ["api", "operator"]) expect((await t.json(["email", "@web", as], { as })).status).toBe("queued");
  });
  await clean(t, flags);
  if (flags === "-fdx") expect((await t.json(["status"])).problems.join()).toContain("1 request queued");
  for (const _ of [1, 2]) await t.json(["init"]);
  await expect.poll(() => subjects(t)).toEqual(["api", "operator"]);
  expect((await t.json(["init"])).problems).toEqual([]);
  expect([t.commits("mail").length, fs.existsSync(t.at("agents/api/.aipass/queued"))]).toEqual([2, false]);
});

test.each(["-fdx", "-ffdx"])("so does mail that was queued in a sandbox, with git clean %s", async (flags) => {
  const t = await project();
  await t.json(["writer", "stop"]);
  const dir = t.dirOf("api");
  const sandbox = ["--ro-bind", "/", "/", "--dev", "/dev", "--bind", dir, dir, "node", AIPASS];
  expect((await run("bwrap", [...sandbox, "email", "@web", "S"], { cwd: dir, env: t.env })).stdout).toMatch(/^Queued/);
  const input = JSON.stringify({ hook_event_name: "PostToolBatch" });
  if (flags === "-ffdx") await t.aipass(["hook", "--agent", "api", "--team", t.root], { input });
  await clean(t, flags);
  await t.json(["init"]);
  await expect.poll(() => t.commits("mail")).toEqual(["mail: api -> web: S"]);
});

test("a queued request that git brought is not put in the outbox", async () => {
  const t = await project();
  const request =
    '{"v":1,"id":"01k00000000000000000","type":"send","input":{"to":["web"],"subject":"S"},"parts":[0]}\n';
  t.put("agents/api/.aipass/queued/requests/01k00000000000000000.queued.req", request);
  await t.json(["init"]);
  expect([fs.readdirSync(t.outbox("api")), t.commits("mail")]).toEqual([[], []]);
});

test("the backup follows merged and collected packs, and comes back when .git is replaced", async () => {
  const t = await project();
  for (let i = 0; i < 20; i++) await t.as("api").email({ to: "web", subject: `${i}` });
  await expect.poll(() => t.audit("gc", "-q", "--prune=now")).toBe("");
  const list = (dir) => fs.readdirSync(t.at(dir, "audit/.git"), { recursive: true }).sort().join("\n");
  await expect.poll(() => list(BACKUP) === list(".aipass")).toBe(true);
  fs.renameSync(t.at(".git"), t.at("../old.git"));
  t.git("init", "-q");
  await expect.poll(() => fs.existsSync(t.at(BACKUP, "audit/.git/packed-refs"))).toBe(true);
  await t.json(["writer", "stop"]);
  await clean(t, "-ffdx");
  await t.json(["init"]);
  expect(await subjects(t)).toHaveLength(20);
});

test("an older .aipass that is put back gets the later mail from the backup", async () => {
  const t = await project();
  await t.json(["email", "@web", "One"]);
  await t.json(["writer", "stop"]);
  fs.cpSync(t.at(".aipass"), t.at("../older"), { recursive: true });
  await t.json(["email", "@web", "Two"]);
  await t.json(["writer", "stop"]);
  fs.rmSync(t.at(".aipass"), { recursive: true });
  fs.renameSync(t.at("../older"), t.at(".aipass"));
  await t.json(["email", "@web", "Three"]);
  expect(await subjects(t)).toEqual(["One", "Three", "Two"]);
});

test("restore takes the backup where that has mail that the mirror lacks", async () => {
  const t = await project();
  t.git("init", "-q", "--bare", "../mirror.git");
  await t.json(["writer", "stop"]);
  t.audit("push", "-q", t.at("../mirror.git"), "main");
  await t.json(["email", "@web", "Not mirrored"]);
  await clean(t, "-ffdx");
  await t.json(["restore", "../mirror.git"]);
  expect(await subjects(t)).toEqual(["Not mirrored"]);
});

test("the guard keeps agents from reading or writing the backup", async () => {
  const t = await project();
  await t.json(["agent", "set", "api", "--writes", "."]);
  const verdict = async (command) => {
    const input = JSON.stringify({ tool_name: "Bash", tool_input: { command }, cwd: t.root });
    return [command, (await t.aipass(["guard", "--agent", "api", "--team", t.root], { input })).code];
  };
  const lines = {
    [`cat ${BACKUP}/keys/team.key`]: 2,
    "cat .git/aipass-*/.aipass/keys/*": 2,
    [`echo > ${BACKUP}/audit/.git/refs/heads/main`]: 2,
    "rm -r .git/aipass-backup": 2,
    "grep -r PRIVATE .git": 2,
    "cp -r .git agents/api/x": 2,
    "tar czf agents/api/x.tgz --exclude ./.aipass .": 2,
    "tar czf agents/api/x.tgz --exclude .aipass .": 0,
    "cat .git/HEAD; grep -r word .": 0,
  };
  expect(await Promise.all(Object.keys(lines).map(verdict))).toEqual(Object.entries(lines));
});

test("a role's skills are still read once they are backed up, and an edit in place reaches the backup", async () => {
  const t = await makeTeam([], emptyProject({ "a.txt": "" }));
  await t.json(["agent", "add", "dev", "--role", "developer"]);
  const file = ".aipass/roles/developer/skills/fix-a-bug/SKILL.md";
  fs.appendFileSync(t.at(file), "More.\n");
  await expect.poll(() => t.read(`.git/aipass-backup/${file}`)).toBe(t.read(file));
  const team = readTeam(t.root);
  expect(skillLines(team, team.agents.get("dev")).join()).toContain(t.at(file));
});

test("status says when a clean has taken the maildirs, and when a team has no backup yet", async () => {
  const t = await project();
  const problems = async () => (await t.json(["status"])).problems.join();
  await t.json(["writer", "stop"]);
  fs.rmSync(t.at(".git/aipass-backup"), { recursive: true });
  expect(await problems()).toContain("no backup yet");
  await t.json(["inbox"]);
  expect(await problems()).toBe("");
  await t.json(["writer", "stop"]);
  await clean(t, "-fdx");
  expect(await problems()).toContain("as by `git clean`");
});
