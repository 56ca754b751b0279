import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { teamFrom } from "../../src/team/team";
import { unownedPackages } from "../../src/verbs/team/packages";
import { readPack } from "../../src/verbs/team/packs";
import { workspacePaths } from "../../src/verbs/team/workspace";
import { AIPASS, emptyFolder, library, makeTeam, run } from "../support/team";

function project(files = {}) {
  const t = emptyFolder();
  t.git("init", "-q");
  for (const [file, text] of Object.entries(files)) t.put(file, text);
  t.git("add", ".");
  t.git("commit", "-qm", "start", "--allow-empty");
  return t;
}
const init = (t, options) => library().initTeam({ cwd: t.root, env: t.env, ...options });
const lessonsOf = async (t) => (await t.as("operator").lesson.list()).map((it) => [it.for, it.text]).sort();

test("--role takes a shipped role, a folder or a line, and never overwrites an edited identity", async () => {
  const t = await makeTeam([]);
  const { agent } = t.as("operator");
  t.put("../tester/role.md", "\ufeff---\r\ndescription: 'Tests: all of it'\r\n---\r\nBreak things.\r\n");
  t.put("../tester/lessons/a.md", "Seed the fuzzer.");
  t.put("../tester/skills/fuzz/SKILL.md", "Fuzz.");
  t.put("docs/index.md", "A folder, but not a role.");
  expect(await agent.add("boss", { role: "coordinator" })).toMatchObject({ roleName: "coordinator", manager: true });
  expect(await agent.add("qa", { role: "../tester" })).toMatchObject({ roleName: "tester", role: "Tests: all of it" });
  await agent.add("qa2", { role: "tester" });
  for (const [name, role] of Object.entries({ a: "docs", b: "CI/CD", c: "The web client" }))
    expect([(await agent.add(name, { role })).roleName, (await agent.list()).at(-1).role]).toEqual([undefined, role]);
  expect(t.read("agents/qa2/.aipass/identity.md")).toBe("# qa2\n\nBreak things.\n");
  expect(await lessonsOf(t)).toEqual([["role:tester", "Seed the fuzzer."]]);

  await expect(agent.add("x", { role: "./testr" })).rejects.toThrow(/has no role.md/);
  t.put("../tester/role.md", "Something else.");
  await expect(agent.add("x", { role: "../tester" })).rejects.toThrow(/already has a different role tester/);
  await agent.set("a", { role: "reviewer" });
  expect(t.read("agents/a/.aipass/identity.md")).toContain("Read the original brief for yourself");
  t.put("agents/b/.aipass/identity.md", "Mine.");
  expect((await t.json(["agent", "set", "b", "--role", "release"])).notes.join()).toContain("was kept as it is");
  expect(t.read("agents/b/.aipass/identity.md")).toBe("Mine.");
});

test("a crew is exported without keys, mail or trust, and a second team starts from it", async () => {
  const t = project();
  const crew = ["coordinator", "developer", "reviewer", "release"];
  expect(await init(t, { pack: "crew" })).toMatchObject({ added: crew, problems: [] });
  const operator = t.as("operator");
  const commits = t.audit("rev-list", "--count", "HEAD");
  expect(await init(t, { pack: "crew" })).toMatchObject({ added: [], problems: [] });
  expect(t.audit("rev-list", "--count", "HEAD")).toBe(commits);
  expect(t.git("status", "-suall").match(/^\?\? (?!\.aipass\/(roles|team.json)).*/gm)).toEqual([
    "?? agents/coordinator/.aipass/identity.md",
  ]);

  await operator.agent.add("cron", { command: "echo nightly-job", trust: "bypass", role: "Nightly", dir: "../away" });
  await operator.agent.add("dev2", { role: "developer" });
  t.put("agents/dev2/.aipass/identity.md", "Only the parser.");
  t.put(`${t.dirOf("reviewer")}/.aipass/identity.md`, "# reviewer\n\nCheck the docs too.\n");
  await operator.email({ to: "developer", subject: "Private-matter" });
  for (const audience of ["developer", "@cron", "team"]) {
    const { id } = await t.as("reviewer").lesson.propose({ text: `For ${audience}.`, evidence: "seen", for: audience });
    await operator.lesson.accept(id, "true");
  }
  const [starting] = await operator.lesson
    .list({ for: "reviewer" })
    .then((all) => all.filter((it) => it.for !== "team"));
  await operator.lesson.retire(starting.id, "we have no build");
  const saved = await t.json(["pack", "export", "../pack"]);
  expect(saved).toMatchObject({
    lessons: 4,
    leftOut: expect.arrayContaining(["agents.cron.command", "agents.cron.dir"]),
  });
  await expect(operator.pack.export("../pack")).rejects.toThrow(/not an empty folder/);
  const files = fs.readdirSync(saved.dir, { recursive: true, withFileTypes: true }).filter((it) => it.isFile());
  const all = files.map((it) => fs.readFileSync(path.join(it.parentPath, it.name), "utf8")).join();
  expect(all).not.toMatch(/PRIVATE KEY|Private-matter|nightly-job|bypass|aipass-test/);

  const second = project();
  expect((await init(second, { pack: saved.dir, runtime: "claude" })).problems).toEqual([]);
  expect(await lessonsOf(second)).toEqual((await lessonsOf(t)).filter(([, text]) => text !== starting.text));
  const identity = (name) => second.read(`${second.dirOf(name)}/.aipass/identity.md`);
  expect(identity("dev2")).toBe("# dev2\n\nOnly the parser.\n");
  for (const name of crew) expect(identity(name)).toBe(t.read(`${t.dirOf(name)}/.aipass/identity.md`));
  expect((await second.as("operator").agent.list())[4]).toMatchObject({
    name: "cron",
    runtime: "none",
    trust: "sandbox",
  });
  second.git("tag", "v1");
  second.git("commit", "--allow-empty", "-qm", "A feature");
  const script = await run(second.at(".aipass/roles/release/scripts/changes.sh"), [], { cwd: second.root, env: t.env });
  expect(script.stdout).toMatch(/^Since v1:\n\w+ A feature\n$/);
});

test("a pack that reaches outside itself, or brings authority, is refused before anything is made", async () => {
  const t = emptyFolder();
  fs.symlinkSync(t.at(".."), t.at("out"));
  let n = 0;
  const attempt = (agent, files = {}, top = {}) => {
    const dir = `../pack${++n}`;
    t.put(`${dir}/pack.json`, JSON.stringify({ version: 1, agents: { a: agent }, ...top }));
    t.put(`${dir}/roles/r/role.md`, "Work.");
    for (const [file, it] of Object.entries(files)) {
      if (it.to) fs.symlinkSync(it.to, t.at(dir, file));
      else t.put(`${dir}/${file}`, it);
    }
    return () => readPack(dir, t.root, t.root);
  };
  expect(attempt({ roleName: "r", dir: "src/a" })().roles).toHaveLength(1);
  for (const key of ["command", "commands", "trust", "writes", "domains", "accepts", "logs"])
    expect(attempt({ [key]: "x" })).toThrow(`can't set agents.a.${key}`);
  for (const key of ["env", "shared", "audit"]) expect(attempt({}, {}, { [key]: [] })).toThrow(`can't set ${key}`);
  for (const dir of ["../x", "/etc", "a/../../x", "..\\x", ".github", "node_modules/x", "out/x"])
    expect(attempt({ dir })).toThrow(/a's dir/);
  expect(attempt({ later: 1 }, {}, { version: 2, later: 1 })).toThrow(/version 2.*Upgrade/);
  expect(attempt({ runtime: "command" })).toThrow(/can't bring a command/);
  expect(attempt({ roleName: "../../x" })).toThrow(/roleName must be/);
  expect(attempt({ roleName: "nobody" })).toThrow(/neither shipped/);
  for (const file of ["lessons", "roles/s", "roles/r/scripts"])
    expect(attempt({}, { [file]: { to: t.root } })).toThrow(/is a link/);
  expect(attempt({}, { "roles/r/role.md": "---\ntrust: bypass\n---\nWork." })).toThrow(/only description and manager/);
  expect(attempt({}, { "lessons/x.md": '---\nfor: "@b"\n---\nHi.' })).toThrow(/x.md: it is for b/);
  await expect(init(t, { pack: "pair" })).rejects.toThrow(/in no git repository/);
  await expect(init(t, { pack: "par" })).rejects.toThrow(/Give crew, pair or a folder/);
  expect(fs.readdirSync(t.root)).toEqual(["out"]);
});

test("an agent keeps its edited identity and its notes in a new directory, and no link is followed", async () => {
  const t = await makeTeam(["api"]);
  t.put("agents/api/.aipass/identity.md", "Never deploy.");
  t.put("agents/api/.aipass/memory/db/a.md", "Old");
  t.put("agents/api/.aipass/memory/b.md", "Old");
  t.put("next/.aipass/memory/b.md", "There");
  fs.symlinkSync(t.at(".aipass/team.json"), t.at("agents/api/.aipass/memory/link.md"));
  await t.json(["agent", "set", "api", "--dir", "next", "--command", "true"]);
  const files = ["identity.md", "memory/db/a.md", "memory/b.md"].map((it) => t.read(`next/.aipass/${it}`));
  expect(files).toEqual(["Never deploy.", "Old", "There"]);
  expect(fs.readdirSync(t.at("next/.aipass/memory")).sort()).toEqual(["b.md", "db"]);
  expect((await t.aipass(["agent", "list"])).stdout).toMatch(/command +sandbox/);
});

test("the pair's first step is a task, since only that gets its work merged", async () => {
  const { stdout } = await project().aipass(["init", "--pack", "pair"]);
  expect(stdout).toMatch(/\nNext: aipass task add .* --owner @developer\n$/);
});

test.each([
  ["package.json", "package.json", '{"workspaces": ["libs/*", "./apps/web/", "!libs/old", "../*"]}'],
  ["package.json", "package.json", '\ufeff{"workspaces": {"packages": ["libs/{api,web}", "apps/**"]}}'],
  [
    "pnpm-workspace.yaml",
    "package.json",
    "packages:\r\n  # all\r\n  - '**' # yes\r\n\r\n  - \"!**/old\"\r\nother:\r\n  - x",
  ],
  ["pnpm-workspace.yaml", "package.json", "packages: [libs/*, 'apps/*', '!libs/old']"],
  [
    "Cargo.toml",
    "Cargo.toml",
    '[workspace]\ndefault-members = ["x"]\nmembers = [\n "libs/*", # "x"\n "apps/web",\n]\nexclude = ["libs/old"]',
  ],
  ["Cargo.toml", "Cargo.toml", '\ufeff[workspace]\nmembers = ["*/*"]\nexclude = ["libs/old"]'],
  ["Cargo.toml", "Cargo.toml", 'workspace.members = ["apps/web", "libs/[aw]*"]'],
  ["package.json", "package.json", '{"workspaces": ["{apps/web,libs/{api,web}}"]}'],
  ["pyproject.toml", "pyproject.toml", "[project]\n[tool.uv.workspace]\nmembers = ['*/*']\nexclude = ['libs/old']"],
  ["go.work", "go.mod", "go 1.22\nuse ./apps/web\nuse (\n\t./libs/api // it\n\t./libs/web\n)"],
])("the packages in %s are found (%#)", (list, manifest, text) => {
  const t = emptyFolder();
  t.put(list, text);
  for (const dir of ["libs/api", "libs/web", "libs/old", "apps/web", "apps/web/node_modules/x", "../beside"])
    t.put(`${dir}/${manifest}`, "{}");
  t.put("libs/notes/README.md", "");
  expect(unownedPackages(teamFrom(t.root, { version: 1, name: "t" })).map(({ name, dir }) => [name, dir])).toEqual([
    ["apps-web", "apps/web"],
    ["api", "libs/api"],
    ["libs-web", "libs/web"],
  ]);
  expect(workspacePaths(t.root)[0]).toMatch(/lock|\.sum$/);
});

test.runIf(process.platform === "linux")("init offers a monorepo's packages, and asks only on a terminal", async () => {
  const files = { "package.json": '{"workspaces": ["p/*"]}', "p/api/package.json": '{"description": "The API"}' };
  const [asked, piped] = [project(files), project(files)];
  const args = ["-qec", `node ${AIPASS} init`, "/dev/null"];
  expect((await run("script", args, { cwd: asked.root, env: asked.env, input: "y\n" })).stdout).toContain("[Y/n]");
  expect((await piped.aipass(["init"])).stdout).toContain("aipass init --workspaces");
  expect(await piped.json(["init", "--workspaces"])).toMatchObject({ added: ["api"], packages: [] });
  for (const t of [asked, piped])
    expect(await t.as("operator").agent.list()).toMatchObject([{ name: "api", dir: t.at("p/api"), role: "The API" }]);
});
