import fs from "node:fs";
import { expect, test } from "vitest";
import { judge } from "../../src/guard/judge";
import { loadTeam } from "../../src/team/team";
import { emptyFolder, library, makeTeam, teamAt } from "../support/team";

async function project() {
  const t = emptyFolder();
  t.git("init", "-qb", "main");
  t.put("src/a.js", "1");
  t.git("add", ".");
  t.git("commit", "-qm", "start");
  return makeTeam([], t);
}

test("a worktree is unseen in git status, and outlives git clean, its agent, its deletion and a move", async () => {
  const t = await project();
  const { agent } = t.as("operator");
  const dev = (...args) => t.git("-C", "agents/dev", ...args).trim();
  t.put(".git/hooks/post-checkout", `#!/bin/sh\necho > ${t.at("ran")}`);
  fs.chmodSync(t.at(".git/hooks/post-checkout"), 0o755);
  t.git("add", ".");
  t.git("commit", "-qm", "team");
  await agent.add("dev", { worktree: true, dir: "agents/dev" });
  t.git("commit", "-qam", "dev");
  expect([t.git("status", "-s"), dev("status", "-s")]).toEqual(["", ""]);
  expect(dev("branch", "--show-current")).toBe("aipass/dev/work");
  expect(fs.existsSync(t.at("ran"))).toBe(false);
  expect(await t.as("dev").whoami()).toMatchObject({ name: "dev", root: t.root });

  t.put("agents/dev/src/a.js", "2");
  t.put("agents/dev/.aipass/memory/note.md", "mine");
  dev("add", "-A");
  dev("commit", "-qm", "work");
  expect(dev("show", "--name-only", "--format=")).toBe("src/a.js");
  t.put("agents/dev/draft", "unsaved");
  t.git("clean", "-fdx");
  await agent.remove("dev");
  t.git("commit", "-qam", "no dev");
  t.git("clean", "-fdx");
  await agent.add("dev", { worktree: true });
  expect([t.read("agents/dev/draft"), t.read("agents/dev/.aipass/memory/note.md")]).toEqual(["unsaved", "mine"]);

  dev("clean", "-fdx");
  expect(t.read("agents/dev/.aipass/memory/note.md")).toBe("mine");

  fs.rmSync(t.at("agents/dev"), { recursive: true });
  expect((await library().initTeam({ cwd: t.root, env: t.env })).problems).toEqual([]);
  expect([t.read("agents/dev/src/a.js"), dev("status", "-s")]).toEqual(["2", ""]);

  await t.as("operator").writer.stop();
  fs.renameSync(t.root, t.at("../moved"));
  const moved = teamAt(t.at("../moved"));
  expect((await library().initTeam({ cwd: moved.root, env: t.env })).problems).toEqual([]);
  expect(moved.git("-C", "agents/dev", "log", "-1", "--format=%s").trim()).toBe("work");
  moved.git("worktree", "remove", "agents/dev");
});

test("a worktree lies beside the project, goes with it when it moves, and is never a copy's", async () => {
  const t = await project();
  expect((await t.json(["agent", "add", "dev", "--worktree"])).dir).toBe(t.at("../shop.worktrees/dev"));
  t.put("../shop.worktrees/dev/draft", "unsaved");
  await t.as("operator").writer.stop();
  fs.cpSync(t.root, t.at("../copy"), { recursive: true, verbatimSymlinks: true });
  expect((await teamAt(t.at("../copy")).json(["init"])).problems).toEqual([]);
  expect(["draft", "src/a.js"].map((file) => fs.existsSync(t.at("../copy.worktrees/dev", file)))).toEqual([
    false,
    true,
  ]);
  fs.renameSync(t.root, t.at("../moved"));
  const moved = teamAt(t.at("../moved"));
  expect((await moved.json(["init"])).problems).toEqual([]);
  expect(moved.git("-C", moved.dirOf("dev"), "status", "-s")).toBe("?? draft\n");
  expect(await moved.as("dev").whoami()).toMatchObject({ name: "dev", root: moved.root });
});

test("an agent that is given a worktree later keeps its notes, and its hooks stay out of both statuses", async () => {
  const t = await project();
  const { agent } = t.as("operator");
  await agent.add("dev", { runtime: "codex" });
  await agent.add("docs", { runtime: "codex" });
  t.put("agents/dev/.aipass/memory/note.md", "mine");
  await agent.set("dev", { worktree: true });
  expect([t.read("agents/dev/.aipass/memory/note.md"), t.git("-C", "agents/dev", "status", "-s")]).toEqual([
    "mine",
    "",
  ]);
  await agent.remove("dev");
  expect(t.git("status", "-suall")).toBe("?? .aipass/team.json\n?? agents/docs/.aipass/identity.md\n");
});

test("the guard lets an agent move its own branches and try any commit, and no more", async () => {
  const t = await project();
  const { agent } = t.as("operator");
  for (const name of ["dev", "rev"]) await agent.add(name, { worktree: true, dir: `agents/${name}` });
  await agent.add("docs");
  await expect(agent.add("bad", { worktree: true, dir: "src" })).rejects.toThrow(/holds a.js/);
  t.git("branch", "packed");
  t.git("pack-refs", "--all");
  const team = loadTeam(t.root);
  const refused =
    (name, env = {}) =>
    (command) =>
      judge(
        { team, agent: team.agents.get(name), env: { HOME: "/home/x", ...env }, grants: [] },
        { tool: "Bash", input: { command }, cwd: t.dirOf(name) },
      );
  const own = [
    "git add -A && git commit -m x",
    "git merge main; git reset --hard HEAD~1; git clean -fd",
    "git switch --detach aipass/rev/work; git checkout 1234abc; git checkout main -- src",
    "git switch -c aipass/dev/next main; git switch aipass/dev/work; git branch -D aipass/dev/next",
    "git branch; git branch -a --contains main; git branch --merged main; git fetch origin; git push origin HEAD:x",
  ];
  const others = [
    "git branch -f main HEAD",
    "git branch -D aipass/rev/work",
    "git branch -M main",
    "git update-ref refs/heads/main HEAD",
    "git symbolic-ref HEAD refs/heads/main",
    "git checkout -B main",
    "git switch packed",
    "git checkout --ignore-other-worktrees main",
    "git push . HEAD:main",
    "git fetch . HEAD:packed",
    "git rebase HEAD packed",
    "git worktree add /tmp/x packed",
    "git -C ../.. commit --allow-empty -m x",
    "git -C ../rev commit --allow-empty -m x",
    "git config core.hooksPath hooks",
    "echo x > $(git rev-parse --git-common-dir)/hooks/pre-commit",
    "echo x > ../../.git/refs/heads/main",
    "echo gitdir: mine > .git",
    "git clean -fdx",
  ];
  expect(own.filter(refused("dev"))).toEqual([]);
  expect(others.filter((line) => !refused("dev")(line))).toEqual([]);
  expect(refused("dev", { AIPASS_TRUST: "sandbox" })("git rebase main").text).toContain("Use git merge");
  expect(refused("docs")("git branch -f aipass/dev/work main")).toMatchObject({ owner: "dev" });
  expect(refused("docs")("git branch mine")).toBeUndefined();
});
