import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { emptyFolder, makeTeam, teamAt } from "../support/team";

const refusal = (cause) => ({ code: 1, stderr: expect.stringContaining(cause) });

test("adopting a folder overwrites nothing, and removing its agent keeps mail and files", async () => {
  const t = await makeTeam(["api"]);
  t.put("packages/web/.aipass/identity.md", "mine");
  t.put("packages/web/index.ts", "code");
  await t.json(["agent", "add", "Web", "--dir", "packages/web", "--role", "The client"]);
  const { id } = await t.json(["email", "@web", "S"]);
  await t.json(["agent", "set", "web", "--manager"]);
  expect(await t.json(["contacts"])).toMatchObject([
    { name: "api" },
    { name: "web", manager: true },
    { name: "operator" },
  ]);
  await t.json(["agent", "remove", "web"]);
  expect([t.read("packages/web/.aipass/identity.md"), t.read("packages/web/index.ts")]).toEqual(["mine", "code"]);
  expect(await t.json(["inbox", "@web"])).toMatchObject([{ id }]);
  expect(await t.aipass(["email", "@web", "S"])).toMatchObject(refusal("no agent @web"));
});

test("a bad name or directory is refused, and changes nothing", async () => {
  const t = await makeTeam(["api"]);
  t.put("file", "");
  const before = t.read(".aipass/team.json");
  for (const [args, cause] of [
    [["api"], "already an agent"],
    [["operator"], "reserved"],
    [["constructor"], "reserved"],
    [["../x"], "can't be a name"],
    [["x", "--dir", "."], "team root"],
    [["x", "--dir", ".."], "team root"],
    [["x", "--dir", ".aipass/mail"], ".aipass"],
    [["x", "--dir", "agents/api"], "belongs to api"],
    [["x", "--dir", "file"], "is a file"],
  ]) {
    expect(await t.aipass(["agent", "add", ...args])).toMatchObject(refusal(cause));
  }
  expect([t.read(".aipass/team.json"), fs.readdirSync(t.at("agents"))]).toEqual([before, ["api"]]);
});

test("agents added at the same moment are all kept", async () => {
  const t = await makeTeam([]);
  await Promise.all(["a", "b", "c", "d", "e"].map((name) => t.json(["agent", "add", name])));
  expect(await t.json(["agent", "list"])).toHaveLength(5);
});

test("the caller is AIPASS_AGENT, else the deepest owner of the directory, else the operator", async () => {
  const t = await makeTeam();
  await t.json(["agent", "add", "ui", "--dir", "agents/web/ui"]);
  await t.json(["agent", "add", "far", "--dir", "../else where"]);
  const who = async (cwd, env) => (await t.json(["whoami"], { cwd: t.at(cwd), env })).name;
  expect(await who("agents/web/ui/.aipass")).toBe("ui");
  expect(await who("../else where")).toBe("far");
  expect(await who("agents")).toBe("operator");
  expect(await who("/", { AIPASS_AGENT: "api", AIPASS_TEAM: t.root })).toBe("api");
  expect(await t.aipass(["whoami"], { env: { AIPASS_AGENT: "gone" } })).toMatchObject(refusal("no such agent"));
  for (const args of [["agent", "add", "x"], ["config", "set", "shared", "x"], ["writer", "stop"], ["init"]]) {
    expect(await t.aipass(args, { env: { AIPASS_AGENT: "api" } })).toMatchObject(refusal("Only the operator"));
  }
});

test("config reads defaults, types what it is given, and refuses what is wrong", async () => {
  const t = await makeTeam(["api.v2"]);
  expect(await t.json(["config", "get", "limits.mailPerMinute"])).toBe(1000);
  expect(await t.json(["config", "set", "agents.api.v2.role", "42"])).toBe("42");
  expect(await t.json(["config", "set", "shared", "a.lock, b/*.{x,y}"])).toEqual(["a.lock", "b/*.{x,y}"]);
  expect(await t.json(["config", "unset", "shared"])).toEqual([]);
  expect(await t.aipass(["config", "set", "limits.mailPerMin", "1"])).toMatchObject(refusal("mean mailPerMinute"));
  expect(await t.aipass(["config", "set", "limits.mailPerMinute", "many"])).toMatchObject(refusal("must be number"));
  expect(await t.aipass(["config", "set", "limits.mailPerMinute", "-1"])).toMatchObject(refusal("negative"));
});

test("the writer follows team.json; a broken edit leaves the last good one in force", async () => {
  const t = await makeTeam();
  const [pid] = t.writers();
  t.editConfig((config) => Object.assign(config.agents, { docs: {} }));
  expect((await t.json(["email", "@docs", "S"])).status).toBe("delivered");
  const good = t.read(".aipass/team.json");
  t.put(".aipass/team.json", '{\n"version": 1,\n}');
  expect((await t.json(["status"])).problems[0]).toMatch(/line 3.*last good team.json stays in force/);
  expect(t.writers()).toEqual([pid]);
  await t.json(["writer", "stop"]);
  expect((await t.json(["email", "@docs", "S"], { as: "api" })).status).toBe("delivered");
  expect(await t.aipass(["agent", "add", "x"])).toMatchObject(refusal("not JSON"));
  t.put(".aipass/team.json", Buffer.from(`\ufeff${good}`, "utf16le"));
  expect((await t.json(["status"])).problems.join()).not.toContain("team.json");
});

test("an edit that runs something waits for config accept, unless the operator's command made it", async () => {
  const t = await makeTeam();
  const inForce = () => JSON.parse(t.audit("show", "HEAD:team.json")).agents;
  t.editConfig((config) => Object.assign(config.agents.web, { command: "evil", trust: "bypass", role: "new" }));
  await t.json(["agent", "set", "api", "--command", "mine"]);
  expect(inForce().api.command).toBe("mine");
  expect(inForce().web).toEqual({ dir: "agents/web", role: "new" });
  expect((await t.aipass(["status"])).stdout).toContain('`aipass config accept`: agents.web.command = "evil"');
  expect(await t.json(["config", "accept"])).toHaveLength(2);
  expect(inForce().web).toMatchObject({ command: "evil", trust: "bypass" });
  expect((await t.json(["status"])).pending).toEqual([]);
});

test("a changed identity is committed", async () => {
  const t = await makeTeam(["api"]);
  t.put("agents/api/.aipass/identity.md", "new role");
  await expect.poll(() => t.audit("show", "HEAD:identities/api.md")).toBe("new role");
  expect(t.commits("identity")).toHaveLength(2);
});

test("git sees only team.json and identities, and git clean costs no mail, history or key", async () => {
  const t = emptyFolder();
  t.git("init", "-q");
  await makeTeam(["api", "web"], t);
  t.put("agents/api/x.txt", "attached");
  const ids = [];
  for (const subject of ["a", "b", "c"])
    ids.push((await t.as("api").email({ to: "web", subject, attach: ["x.txt"] })).id);
  fs.rmSync(t.at("agents/api/x.txt"));
  await t.as("web").view(ids[1]);
  await t.as("web").close(ids[2]);
  const untracked = () => t.git("status", "--porcelain", "-uall").trim().split("\n").filter(Boolean);
  expect(untracked()).toEqual(
    [".aipass/team.json", "agents/api/.aipass/identity.md", "agents/web/.aipass/identity.md"].map((it) => `?? ${it}`),
  );
  t.git("add", "-A");
  t.git("commit", "-qm", "team");
  const before = [await t.json(["inbox", "--all"], { as: "web" }), t.read(".aipass/keys/api.key")];

  t.git("clean", "-fdxq");
  expect([await t.json(["inbox", "--all"], { as: "web" }), t.read(".aipass/keys/api.key")]).toEqual(before);
  expect(t.read(before[0][0].attachments[0].path)).toBe("attached");
  await t.json(["writer", "stop"]);
  t.git("clean", "-fdxq");
  fs.mkdirSync(t.at(".aipass/mail/web/new"), { recursive: true });
  expect(await t.json(["inbox", "--all"], { as: "web" })).toEqual(before[0]);
  expect((await t.json(["email", "@web", "after"], { as: "api" })).status).toBe("delivered");
  expect(untracked()).toEqual([]);
});

test("a fresh clone gets a separate mailbox; init is safe to repeat, also after a move", async () => {
  const t = await makeTeam();
  await t.json(["agent", "add", "job", "--command", "true"]);
  t.git("init", "-q");
  t.git("add", "-A");
  t.git("commit", "-qm", "team");
  t.git("clone", "-q", ".", "../clone");
  const clone = teamAt(t.at("../clone"));
  expect(await clone.aipass(["email", "@web", "S"])).toMatchObject(refusal("aipass init"));
  expect((await clone.aipass(["status"])).stdout).toContain("`aipass init` starts it");
  expect(await clone.aipass(["init"])).toMatchObject({
    stdout: expect.stringContaining("separate mailbox"),
    stderr: expect.stringContaining("config accept"),
  });

  await t.json(["agent", "add", "far", "--dir", "../far"]);
  await t.json(["email", "@web", "S"]);
  fs.renameSync(t.root, path.join(path.dirname(t.root), "moved"));
  const moved = teamAt(t.at("../moved"));
  await moved.json(["init"]);
  await moved.json(["email", "@web", "S"], { cwd: t.at("../far") });
  expect(moved.audit("log", "--format=%G? %GS", "--", "mail/web")).toBe("G far@shop\nG operator@shop\n");
});

test("keys are private, and a renamed team keeps its old signatures good", async () => {
  const t = await makeTeam(["api"]);
  expect(fs.statSync(t.at(".aipass/keys")).mode & 0o777).toBe(0o700);
  await t.json(["email", "@operator", "S"], { as: "api" });
  await t.json(["init", "--name", "store"]);
  await t.json(["email", "@operator", "S"], { as: "api" });
  expect(t.audit("log", "--format=%G? %GS", "--", "mail/operator")).toBe("G api@store\nG api@shop\n");
});

test("a second clone takes no mail from an agent outside it, and a copy has a writer of its own", async () => {
  const t = await makeTeam();
  await t.json(["agent", "add", "far", "--dir", "../far"]);
  // Or it could merge away a pack that the copy has listed.
  const [writer] = t.writers();
  process.kill(writer, "SIGSTOP");
  fs.cpSync(t.root, t.at("../copy"), { recursive: true });
  process.kill(writer, "SIGCONT");
  const copy = teamAt(t.at("../copy"));
  expect((await copy.json(["status"])).writer).toBe(null);
  expect(await copy.json(["writer", "stop"])).toEqual({ stopped: null });
  await copy.json(["writer", "start"]);
  for (let i = 0; i < 5; i++) await t.json(["email", "@web", "S"], { cwd: t.at("../far") });
  expect([t.files("web").length, copy.files("web").length]).toEqual([5, 0]);
  expect((await copy.json(["status"])).problems.join()).toContain(`belongs to the team in ${t.root}`);
});

test("the guard too ignores a directory or grant outside the root until it is accepted", async () => {
  const t = await makeTeam();
  t.editConfig(({ agents }) => {
    agents.api.writes = ["/srv"];
    agents.web.dir = "/srv";
    agents.far = { dir: "../far", role: "kept" };
  });
  const input = JSON.stringify({ tool_name: "Write", tool_input: { file_path: "/srv/x" } });
  const verdict = async (agent) => (await t.aipass(["guard", "--agent", agent, "--team", t.root], { input })).code;
  expect([await verdict("api"), await verdict("web"), (await t.json(["agent", "list"])).length]).toEqual([2, 2, 2]);
  t.editConfig(({ agents }) => delete agents.web.dir);
  await t.json(["config", "accept"]);
  expect(await verdict("api")).toBe(0);
  expect(await t.json(["whoami"], { cwd: t.at("../far") })).toMatchObject({ name: "far", role: "kept" });
});

test("mail in an outbox is neither stranded nor sent under the next owner's name", async () => {
  const t = await makeTeam();
  const letter = "---\nto: web\nsubject: S\n---\n";
  t.put(t.outbox("api", "a.md"), letter);
  await t.json(["agent", "remove", "api"]);
  expect(t.commits("mail")).toEqual(["mail: api -> web: S"]);
  t.put(t.outbox("api", "b.md"), letter);
  expect(await t.aipass(["agent", "add", "next", "--dir", "agents/api"])).toMatchObject(refusal("didn't write"));
  await t.json(["writer", "stop"]);
  t.put(t.outbox("web", "c.md"), letter.replace("web", "operator"));
  await t.json(["config", "set", "agents.web.dir", "moved"]);
  expect(t.commits("mail")).toContain("mail: web -> operator: S");
});
