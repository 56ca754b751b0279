import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { expect, test } from "vitest";
import { emptyProject } from "../support/project";
import { emptyFolder, kill, makeTeam, teamAt } from "../support/team";
import { HOLD } from "../support/waking";

const IS_A_COPY = { code: 1, stderr: expect.stringContaining("This is a copy of the team in") };

/** The writer is held meanwhile, or it could merge away a pack that cp has listed. */
function copyOf(t, name = "copy") {
  const writers = t.writers();
  for (const pid of writers) kill(pid, "SIGSTOP");
  execFileSync("cp", ["-a", t.root, t.at("..", name)]);
  for (const pid of writers) kill(pid, "SIGCONT");
  return teamAt(t.at("..", name));
}

test("a copy reads its mail and touches nothing of the original's, and init makes it a team of its own", async () => {
  const t = await makeTeam(["api"], emptyProject({ "a.txt": "" }));
  await t.json(["agent", "add", "dev", "--worktree", "--dir", "agents/dev"]);
  await t.json(["agent", "add", "far", "--worktree", "--dir", "../far"]);
  await t.json([
    "agent",
    "add",
    "job",
    "--trust",
    "listed",
    "--command",
    `echo "$AIPASS_TEAM" >> ${t.at("../starts")}; ${HOLD}`,
  ]);
  t.git("init", "-q", "--bare", "../mirror.git");
  await t.json(["config", "set", "audit.mirror", t.at("../mirror.git")]);
  const { id } = await t.json(["email", "@api", "Before"]);
  await t.json(["dispatch", "@job", "Runs"]);
  await expect.poll(() => fs.existsSync(t.at("../starts"))).toBe(true);
  await t.json(["dispatch", "@job", "Waits"]);
  const head = t.audit("rev-parse", "HEAD");
  const mirrored = () => t.git("-C", "../mirror.git", "for-each-ref", "--format=%(objectname)");
  await expect.poll(mirrored).toBe(head);
  const files = ["agents/dev/.git", "../far/.git", "../far/.aipass/team-root", "../far/.claude/settings.local.json"];
  const original = () => [
    t.audit("rev-parse", "HEAD"),
    mirrored(),
    t.git("worktree", "list"),
    files.map(t.read),
    t.read("../starts"),
  ];
  const before = original();

  const copy = copyOf(t);
  expect(await copy.json(["search", "Before"])).toMatchObject([{ id }]);
  expect(await copy.json(["view", id], { as: "api" })).toMatchObject({ subject: "Before" });
  expect(await copy.json(["whoami"], { as: "dev" })).toMatchObject({ name: "dev", root: copy.root });
  expect(await copy.aipass(["email", "@api", "S"], { as: "dev" })).toMatchObject(IS_A_COPY);
  const { env } = JSON.parse(copy.read("agents/api/.claude/settings.local.json"));
  expect(await copy.aipass(["email", "@dev", "S"], { as: "api", env })).toMatchObject(IS_A_COPY);
  for (const line of ["stop @job", "agent remove far", "run @far", "task merge t1", "restore"])
    expect(await copy.aipass(line.split(" "))).toMatchObject(IS_A_COPY);
  const input = JSON.stringify({ tool_name: "Bash", tool_input: { command: "ls" }, cwd: copy.dirOf("api") });
  expect(await copy.aipass(["guard", "--agent", "api", "--team", t.root], { input })).toMatchObject({
    ...IS_A_COPY,
    code: 2,
  });
  const status = await copy.json(["status"]);
  expect([status.problems[0], status.agents.filter(({ run }) => run)]).toEqual([IS_A_COPY.stderr, []]);

  expect(await copy.aipass(["init"])).toMatchObject({
    stdout: expect.stringContaining("It is now a team of its own"),
    stderr: expect.stringContaining("aipass agent set far --dir"),
  });
  expect((await copy.json(["dispatch", "@far", "Not in the original's folder"])).wake[0].outcome).toBe("skipped");
  await copy.json(["agent", "set", "far", "--dir", "agents/far"]);
  for (const as of ["dev", "far"]) {
    await copy.json(["email", "@api", "After"], { as });
    copy.git("-C", copy.dirOf(as), "commit", "-qm", "Work", "--allow-empty");
  }
  await copy.json(["stop", "@far"]);
  expect(copy.audit("log", "--format=%G? %GS", "--", "mail/api")).toBe("G far@shop\nG dev@shop\nG operator@shop\n");
  expect(await copy.json(["runs"])).toMatchObject([{ outcome: "stopped" }]);
  expect(await copy.json(["status"])).toMatchObject({ problems: [], pending: [] });
  expect(await copy.json(["verify", "--full"])).toMatchObject({ ok: true });
  expect(copy.read(".aipass/keys/team.key")).not.toBe(t.read(".aipass/keys/team.key"));
  expect(original()).toEqual(before);
  expect(await t.json(["runs"])).toMatchObject([{ outcome: "running" }]);
});

test("a team that moves to another disk stays itself, and a copy stays a copy when its original moves", async () => {
  const t = await makeTeam(["api"], emptyProject({ "a.txt": "" }));
  await t.json(["agent", "add", "dev", "--worktree", "--dir", "agents/dev"]);
  await t.json(["writer", "stop"]);
  const [copy, moved] = [copyOf(t), copyOf(t, "moved")];
  await copy.json(["search", "x"]);
  fs.rmSync(t.root, { recursive: true });
  expect((await moved.json(["email", "@api", "S"], { as: "dev" })).status).toBe("delivered");
  expect(await moved.json(["init"])).not.toHaveProperty("copyOf");
  expect(await copy.aipass(["email", "@api", "S"])).toMatchObject(IS_A_COPY);
});

test("a new team in the place of one that moved doesn't make that a copy", async () => {
  const t = await makeTeam(["api"]);
  await t.json(["writer", "stop"]);
  fs.renameSync(t.root, t.at("../moved"));
  await makeTeam([], teamAt(t.root));
  expect((await teamAt(t.at("../moved")).json(["email", "@api", "S"])).status).toBe("delivered");
});

test("a copy of a team of format 1, which recorded no place, is known as one", async () => {
  const t = await makeTeam(["api"], emptyFolder('the "shop"'));
  await t.json(["writer", "stop"]);
  fs.rmSync(t.at(".aipass/audit/.git/aipass/place.json"));
  const copy = copyOf(t);
  await t.json(["email", "@api", "S"]);
  expect(await copy.aipass(["email", "@api", "S"])).toMatchObject(IS_A_COPY);
});

test("a team that moves within its repository stays itself, though its old folder is there again", async () => {
  const project = emptyProject({ "a.txt": "" });
  const t = await makeTeam(["api"], teamAt(project.at("app"), project.env.HOME));
  await t.json(["writer", "stop"]);
  fs.renameSync(t.root, project.at("service"));
  fs.mkdirSync(t.root);
  const moved = teamAt(project.at("service"), project.env.HOME);
  expect((await moved.json(["email", "@api", "S"])).status).toBe("delivered");
});
