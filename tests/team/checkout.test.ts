import fs from "node:fs";
import { expect, test } from "vitest";
import { waitingChanges, withoutWaiting } from "../../src/team/waiting";
import { emptyProject } from "../support/project";
import { makeTeam } from "../support/team";
import { HOLD } from "../support/waking";

const refusal = (text) => ({ code: 1, stderr: expect.stringContaining(text) });
const commitAll = (t) => [t.git("add", "-A"), t.git("commit", "-qm", "Team")];
const waiting = async (t) => (await t.json(["status"])).pending.map(({ key }) => key.join(".")).sort();

/** The branch `none` has no team.json, and `old` has one from before the agent web. */
async function branches() {
  const t = emptyProject({ "a.txt": "" });
  t.env.CI = "true";
  t.git("branch", "none");
  await makeTeam(["api"], t);
  commitAll(t);
  t.git("branch", "old");
  await t.json(["agent", "add", "web", "--command", HOLD, "--role", "developer"]);
  await t.json(["config", "set", "limits.teamDollarsPerDay", "1"]);
  await t.json(["config", "set", "env", "CI"]);
  commitAll(t);
  return t;
}

test.each(["old", "none"])(
  "a visit to the branch %s ends no run, claim or lock, and changes no setting",
  async (to) => {
    const t = await branches();
    const web = t.as("web");
    await t.json(["task", "add", "Work"]);
    await web.task.claim("t1");
    await t.json(["lock", "acquire", "db"], { as: "web" });
    await t.json(["dispatch", "@web", "Go"]);
    await expect.poll(() => t.commits("run")).toHaveLength(1);
    const [settings, writers] = [t.commits("config"), t.writers()];

    t.git("switch", "-q", to);
    expect((await web.email({ to: "api", subject: "Meanwhile" })).status).toBe("delivered");
    expect(await t.json(["config", "get", "limits.teamDollarsPerDay"])).toBe(1);
    expect(await waiting(t)).toEqual(to === "old" ? ["agents.web", "env", "limits"] : []);
    expect((await t.aipass(["status"])).stdout).not.toContain("aipass init");
    await t.json(["init"]);
    expect(t.git("status", "--porcelain")).toBe("");

    t.git("switch", "-q", "main");
    expect(await t.json(["status"])).toMatchObject({ pending: [], problems: [] });
    expect(await t.json(["task", "show", "t1"])).toMatchObject({ state: "claimed", owner: "web" });
    expect(await t.json(["lock", "list"])).toMatchObject([{ holder: "web" }]);
    expect([t.commits("config"), t.commits("run-end"), t.writers()]).toEqual([settings, [], writers]);
    expect(t.audit("log", "--format=%GS", "--grep=Meanwhile")).toBe("web@shop\n");
  },
);

test("a branch with a further agent and a tighter limit leaves nothing to accept on the way back", async () => {
  const t = await branches();
  t.git("switch", "-q", "old");
  expect(await t.json(["config", "accept"])).toHaveLength(3);
  expect((await t.json(["agent", "list"])).map(({ name }) => name)).toEqual(["api"]);
  t.git("switch", "-q", "main");
  await t.json(["email", "@api", "S"]);
  expect(await waiting(t)).toEqual(["agents.web", "env", "limits"]);
  t.git("switch", "-q", "old");
  expect(await waiting(t)).toEqual([]);
});

test("a pull, or an edit on a new branch, adds an agent at once", async () => {
  const t = await branches();
  t.git("clone", "-q", ".", "../other");
  const file = "../other/.aipass/team.json";
  t.put(file, t.read(file).replace('"agents": {', '"agents": {"docs": {},'));
  t.git("-C", "../other", "commit", "-qam", "Docs");
  t.commit("operator", { "b.txt": "" });
  t.git("pull", "-q", "--rebase", "../other");
  expect((await t.json(["email", "@docs", "S"])).status).toBe("delivered");
  await t.json(["writer", "stop"]);
  t.editConfig(({ agents }) => Object.assign(agents, { qa: {} }));
  t.git("switch", "-qc", "feature");
  expect((await t.json(["email", "@qa", "S"])).status).toBe("delivered");
});

const BASE = {
  version: 1,
  name: "shop",
  agents: { api: { sandbox: true, limits: { dollarsPerDay: 2 } }, web: { dir: "packages/web" } },
  limits: { dollarsPerDay: 5, retries: 1 },
  guard: { strict: true },
};
test.each([
  [(it) => delete it.agents.web, ["agents.web"]],
  [(it) => Object.assign(it.agents, { web: undefined, site: { dir: "packages/web/" } }), ["agents.web", "agents.site"]],
  [(it) => delete it.agents.web.dir, ["agents.web.dir"]],
  [(it) => Object.assign(it.agents.api, { dir: "./agents/api" }), []],
  [(it) => delete it.limits, ["limits.dollarsPerDay", "limits.retries"]],
  [(it) => Object.assign(it.limits, { dollarsPerDay: 0, wakeDepth: 11 }), ["limits.wakeDepth", "limits.dollarsPerDay"]],
  [(it) => Object.assign(it.limits, { dollarsPerDay: 4, retries: 0, runsAtOnce: 1 }), []],
  [(it) => delete it.agents.api.limits, ["agents.api.limits.dollarsPerDay"]],
  [(it) => Object.assign(it.agents.web, { limits: { dollarsPerDay: 6 } }), ["agents.web.limits.dollarsPerDay"]],
  [(it) => Object.assign(it.agents, { new: { limits: { turnsPerRun: 0 } } }), ["agents.new.limits.turnsPerRun"]],
  [(it) => Object.assign(it.agents, { new: { limits: { dollarsPerDay: 5 } } }), []],
  [(it) => [delete it.guard, Object.assign(it.agents.api, { sandbox: false })], ["guard.strict", "agents.api.sandbox"]],
])("of the edit %s, these wait: %j", (edit, keys) => {
  const edited = structuredClone(BASE);
  edit(edited);
  const after = JSON.parse(JSON.stringify(edited));
  expect(waitingChanges(BASE, after).map(({ key }) => key.join("."))).toEqual(keys);
  expect(waitingChanges(BASE, withoutWaiting(BASE, after))).toEqual([]);
});

test("a folder that is or was an agent's never speaks as the operator", async () => {
  const t = await makeTeam(["api", "web"]);
  await t.json(["agent", "set", "api", "--dir", "moved"]);
  await t.json(["agent", "remove", "web"]);
  fs.cpSync(t.at("moved"), t.at("twin"), { recursive: true });
  fs.rmSync(t.at("agents/web/.aipass"), { recursive: true });
  t.put("agents/web/src/a.js", "");
  for (const dir of ["agents/api", "agents/web/src", "twin"])
    expect(await t.aipass(["email", "@api", "S"], { cwd: t.at(dir) })).toMatchObject(refusal("was an agent's folder"));
  await t.json(["email", "@api", "S"], { cwd: t.at("agents") });
  expect(t.commits("mail")).toEqual(["mail: operator -> api: S"]);
});

test("a team.json with a repeated key, too large or not a file is refused, and the last good one stays", async () => {
  const t = await makeTeam();
  const good = t.read(".aipass/team.json");
  const problem = async () => {
    const { agents, problems } = await t.json(["status"]);
    expect(agents).toHaveLength(2);
    return problems[0];
  };
  t.put(".aipass/team.json", good.replace('"agents": {', '"agents": {"we\\u0062": {"role": "{\\"a\\":"},'));
  expect(await problem()).toMatch(/the key "web" twice, again at line 9/);
  t.put(".aipass/team.json", good + " ".repeat(4 * 2 ** 20));
  expect(await problem()).toMatch(/over the limit of 4 MiB/);
  fs.rmSync(t.at(".aipass/team.json"));
  expect(await problem()).toMatch(/missing. `aipass init` writes it again/);
  fs.symlinkSync("/dev/zero", t.at(".aipass/team.json"));
  expect(await problem()).toMatch(/not a plain file/);
  expect((await t.json(["email", "@web", "S"], { as: "api" })).status).toBe("delivered");
});

test("a new branch that is made from another branch leaves that branch's team.json waiting", async () => {
  const t = await branches();
  t.git("switch", "-q", "old");
  t.git("switch", "-qc", "mine");
  await t.json(["email", "@api", "S"]);
  expect(await waiting(t)).toEqual(["agents.web", "env", "limits"]);
  t.git("switch", "-q", "main");
  expect(await waiting(t)).toEqual([]);
});

test("an agent is made in its own folder, whichever of its settings need the operator's word", async () => {
  const t = await makeTeam([], emptyProject({ "a.txt": "" }));
  const flags = [
    ["--command", "true"],
    ["--trust", "bypass"],
    ["--writes", "../out"],
    ["--worktree", "--command", "true"],
  ];
  for (const [i, more] of flags.entries()) {
    await t.json(["agent", "add", `a${i}`, "--dir", `d${i}`, ...more]);
    expect(t.read(`d${i}/.aipass/identity.md`)).toContain(`a${i}`);
  }
  expect([fs.existsSync(t.at("agents")), (await t.json(["status"])).problems]).toEqual([false, []]);
});
