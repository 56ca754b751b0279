import fs from "node:fs";
import { expect, test } from "vitest";
import { landingTeam } from "../support/landing";
import { emptyProject } from "../support/project";
import { makeTeam, REPO, run, teamAt } from "../support/team";
import { ANSWER, atRest } from "../support/waking";

test("each task has its branch, unfinished work waits there, and done strands none", async () => {
  const t = await landingTeam();
  for (const title of ["One", "Two"]) await t.boss.add(title);
  await t.dev.claim("t1");
  t.put(`${t.dirOf("dev")}/title.txt`, "half");
  t.put(`${t.dirOf("dev")}/new.txt`, "half");
  await expect(t.dev.done("t1")).rejects.toThrow(/title.txt, new.txt.*aipass task review t1/);
  const status = t.own("status", "--porcelain");
  const newest = t.commit("operator", { "lib/b": "" });
  expect(await t.dev.claim("t2")).toMatchObject({ notes: ["The work that was here is kept on aipass/dev/t1."] });
  expect([t.own("rev-parse", "HEAD"), t.own("status", "--porcelain")]).toEqual([newest, ""]);
  await expect(t.dev.done("t1")).rejects.toThrow("t1 has commits");
  await t.dev.done("t2");
  await t.dev.claim("t1");
  expect([t.own("branch", "--show-current"), t.own("status", "--porcelain")]).toEqual(["aipass/dev/t1", status]);
});

test("a claim brings what the task waited for, and an earlier owner's work", async () => {
  const t = await landingTeam();
  for (const title of ["Idle", "Begun"]) await t.dev.claim((await t.boss.add(title)).id);
  t.commit("dev", { "lib/begun": "" });
  await expect(t.dev.review("t1", { reviewer: "rev" })).rejects.toThrow("another task's branch");
  const needed = await t.submit({ "lib/b": "" });
  for (const id of ["t1", "t2"]) await t.dev.block(id, { on: [needed] });
  const { landed } = await t.landed((await t.approve(needed)).id);
  await t.dev.claim("t1");
  expect(t.own("rev-parse", "HEAD")).toBe(landed);
  expect((await t.dev.claim("t2")).notes.join()).toContain(`git merge ${landed.slice(0, 10)}`);
  await t.dev.release("t2");
  expect((await t.rev.claim("t2")).notes.join()).toContain("goes on from aipass/dev/t2");
  await expect(t.rev.done("t2")).rejects.toThrow("t2 has commits");
});

test("a worktree is set up before a run, and again only when a manifest changes", async () => {
  const t = await landingTeam(
    { setup: "echo x >> set-ups" },
    { "package.json": "{}", ".gitignore": "set-ups\nseen\n" },
  );
  const times = () => t.read(`${t.dirOf("dev")}/set-ups`).length / 2;
  await t.operator.agent.set("dev", { command: "cp set-ups seen; aipass task claim t1; aipass task release t1" });
  await t.boss.add("One", { owner: "dev" });
  await atRest(t);
  expect([t.read(`${t.dirOf("dev")}/seen`), times()]).toEqual(["x\n", 1]);
  for (const changes of [{ "lib/b": "" }, { "package.json": "{ }" }]) {
    t.commit("operator", changes);
    await t.dev.claim((await t.boss.add("More")).id);
  }
  expect(times()).toBe(2);
  await t.operator.config.set("landing.setup", "echo No registry; exit 3");
  expect((await t.aipass(["task", "claim", "t3"], { as: "dev" })).stdout).toMatch(
    /not set up.*exits with 3:\n> No registry/,
  );
});

test("in the sandbox, protected files follow the operator's commits, and hold up no merge, review or checkout", async () => {
  const t = await landingTeam({}, { ".vscode/settings.json": "{}", "AGENTS.md": "First", ".mcp.json": "{}" });
  await t.dev.claim((await t.boss.add("One")).id);
  t.git("rm", "-q", ".mcp.json");
  t.commit("operator", { "CLAUDE.md": "New", "AGENTS.md": "Second", ".vscode/settings.json": "{ }", "lib/b": "" });
  const dev = "git merge -q main && echo > lib/c && git add -A && git commit -qam Mine && aipass task review t1 @rev";
  await t.operator.agent.set("dev", { command: dev });
  await t.operator.agent.set("rev", {
    command: "aipass task checkout t1 && aipass task approve t1 $(git rev-parse HEAD)",
  });
  await t.operator.dispatch({ to: "dev", subject: "Go on" });
  await t.landed("t1");
  await atRest(t);
  expect(t.landedFiles()).toEqual(["lib/c"]);
  expect(t.git("log", "-1", "--format=%an %ae", "aipass/dev/t1")).toBe("dev dev@shop\n");
  for (const name of ["dev", "rev"]) {
    const read = (file) => fs.existsSync(`${t.dirOf(name)}/${file}`) && t.read(`${t.dirOf(name)}/${file}`);
    expect(["CLAUDE.md", "AGENTS.md", ".vscode/settings.json", ".mcp.json"].map(read)).toEqual([
      "New",
      "Second",
      "{ }",
      false,
    ]);
  }
});

test("a lock that a killed git left in a worktree keeps no run from starting", async () => {
  const t = await landingTeam({}, { "CLAUDE.md": "Ours" });
  t.put(".git/worktrees/dev/index.lock", "");
  await t.operator.agent.set("dev", { command: ANSWER });
  expect((await t.operator.ask("dev", "There?")).body).toBe("done by dev");
});

test("submodules and LFS files are in a new worktree, and in a check", async () => {
  const t = await landingTeam({ check: "grep -qx inner vendor/file && grep -qx big big.bin" });
  t.git("init", "-q", "../library");
  t.put("../library/file", "inner");
  t.git("-C", "../library", "add", ".");
  t.git("-C", "../library", "commit", "-qm", "Start");
  t.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", "../library", "vendor");
  t.git("lfs", "install");
  t.commit("operator", { ".gitattributes": "*.bin filter=lfs -text\n", "big.bin": "big" });
  await t.operator.agent.add("new", { worktree: true, runtime: "none" });
  expect((await t.land({ "lib/b": "" })).check.status).toBe("passed");
  for (const name of ["new", "dev"])
    expect(["vendor/file", "big.bin"].map((file) => t.read(`${t.dirOf(name)}/${file}`))).toEqual(["inner", "big"]);
});

test("a worktree whose checkout filter failed is never taken for whole", async () => {
  const t = await makeTeam([], emptyProject({ ".gitattributes": "b filter=x\n", a: "", b: "secret", c: "" }));
  for (const [key, value] of Object.entries({ smudge: "false", clean: "cat", required: "true" }))
    t.git("config", `filter.x.${key}`, value);
  const add = () => t.aipass(["agent", "add", "dev", "--worktree"]);
  for (const _ of [1, 2]) expect((await add()).stderr).toContain("only half made");
  t.git("config", "filter.x.smudge", "cat");
  expect((await add()).code).toBe(0);
  expect([t.read(`${t.dirOf("dev")}/b`), t.git("-C", t.dirOf("dev"), "status", "-s")]).toEqual(["secret", ""]);
});

test.each(["tab", "space"])(
  "a pack chooses the lines, and leaves a project that Biome and Prettier pass: %s",
  async (indentStyle) => {
    const manifest = { scripts: { test: "node --test" }, workspaces: ["pk/*"], devDependencies: { prettier: "3" } };
    const biome = { formatter: { indentStyle }, vcs: { enabled: true, clientKind: "git", useIgnoreFile: true } };
    const t = emptyProject({
      "package.json": JSON.stringify(manifest),
      "package-lock.json": "{}",
      "biome.json": JSON.stringify(biome),
      ".gitignore": "",
    });
    const passes = async (cwd, name, ...args) => {
      const said = await run(`${REPO}/node_modules/.bin/${name}`, args, { cwd, env: t.env });
      expect(said.code, said.stdout + said.stderr).toBe(0);
    };
    await passes(t.root, "biome", "check", "--write");
    const { stdout } = await t.aipass(["init", "--pack", "crew"]);
    expect(stdout).toContain("Chose landing.setup: npm ci\nChose landing.check: npm test\nChose landing.base: main");
    t.git("add", ".");
    t.git("commit", "-qm", "Team");
    expect(t.read(".aipass/team.json")).not.toContain(t.at(".."));

    t.git("clone", "-q", ".", "../clone");
    const clone = teamAt(t.at("../clone"));
    for (const cwd of [t.root, clone.root]) await passes(cwd, "biome", "check");
    await passes(clone.root, "prettier", "--check", "agents", ".aipass");
    await clone.json(["init"]);
    expect((await clone.json(["agent", "list"])).map(({ dir }) => dir)).toContain(t.at("../clone.worktrees/developer"));
    expect((await clone.json(["status"])).pending.map(({ key }) => key[1])).toEqual(["setup", "check"]);
  },
);
