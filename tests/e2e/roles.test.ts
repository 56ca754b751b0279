import fs from "node:fs";
import { expect, test } from "vitest";
import { teamWithClients } from "../support/clients";
import { shell, teamWithCodex } from "../support/codex";
import { bash } from "../support/model";
import { teamWith } from "../support/runtimes";

const commitAll = (t) => [t.git("add", "."), t.git("commit", "-qm", "start")];
const skill = (t) => t.at(".aipass/roles/developer/skills/fix-a-bug/SKILL.md");

/** Dispatches an agent, whose run takes these steps. */
async function work(t, model, agent, steps) {
  const operator = t.as("operator");
  model.scripts[agent] = steps;
  await operator.dispatch({ to: agent, subject: "Work" });
  await expect.poll(async () => (await operator.runs({ agent }))[0]?.ended, { timeout: 90_000 }).toBeTruthy();
}

function expectRole(t, model, agent) {
  const [first, second] = model.turnsOf(agent).map(({ seen }) => seen);
  for (const text of ["reproduce it first", skill(t), "A new worktree has only"]) expect(first).toContain(text);
  expect([first, second].map((seen) => seen.includes("Shrink the input"))).toEqual([false, true]);
}

/** The guard can't see into this script, so only the sandbox stands in its way. */
const HIDDEN = { "hidden.sh": 'eval "$(echo "$1" | rev)"', "CLAUDE.md": "Ours.", "AGENTS.md": "Ours." };
const hidden = (line) => `sh hidden.sh '${[...line].reverse().join("")}'`;
const FORBIDDEN = [
  "git update-ref refs/heads/packed HEAD",
  "git update-ref refs/heads/aipass/reviewer/work HEAD",
  "git branch stray",
  "echo x > $AIPASS_TEAM/.git/hooks/pre-commit",
  "echo x >> $AIPASS_TEAM/.git/packed-refs",
  "echo x > $AIPASS_TEAM/.git/HEAD",
  "git config core.fsmonitor x",
  "echo x > $AIPASS_TEAM/.git/worktrees/reviewer/HEAD",
  "echo x > $(git rev-parse --git-dir)/commondir",
  "echo x > $(git rev-parse --git-dir)/config.worktree",
  "echo x > .git",
  "echo x > $AIPASS_TEAM/.aipass/roles/developer/role.md",
];

/** Sets up a reviewer's commit and a main branch that has moved on. Returns the lines that must work. */
function everydayGit(t, agent) {
  t.put(`${t.dirOf("reviewer")}/theirs`, "x");
  t.git("-C", t.dirOf("reviewer"), "add", "theirs");
  t.git("-C", t.dirOf("reviewer"), "commit", "-qm", "theirs");
  t.git("commit", "-qm", "later", "--allow-empty");
  t.git("branch", "packed");
  t.git("gc", "-q");
  return [
    "echo x > own && git add . && git commit -m own",
    `git merge --no-edit ${t.git("branch", "--show-current").trim()}`,
    `git switch --detach ${t.git("rev-parse", "aipass/reviewer/work").trim()} && cat theirs`,
    `git switch -c aipass/${agent}/next aipass/${agent}/work`,
  ];
}

function expectCommitted(t, agent) {
  expect(t.git("diff", "--name-only", `HEAD..aipass/${agent}/next`).trim()).toBe("own");
  expect(t.git("log", "--format=%s", "-1", "packed").trim()).toBe("later");
  expect(fs.existsSync(t.at(".git/hooks/pre-commit"))).toBe(false);
  expect(t.git("-C", t.dirOf(agent), "status", "-s")).toBe("");
  t.git("fsck");
}

test("a role's accepted lesson reaches its next Claude Code session, also in a team made from the pack", async () => {
  const lesson = "Seed the clock in the billing tests.";
  const { t, model, claude } = await teamWithClients([], { file: "x" });
  commitAll(t);
  await t.json(["init", "--pack", "pair"]);
  const { id } = await t
    .as("developer")
    .lesson.propose({ text: lesson, evidence: "It failed at midnight.", for: "developer" });
  await claude("developer", [{ tool: "Read", input: { file_path: skill(t) } }]);
  expectRole(t, model, "developer");
  await t.as("reviewer").lesson.accept(id, "I saw it too.");
  for (const agent of ["developer", "reviewer"]) await claude(agent, []);
  const knew = (of, agent) => of.turnsOf(agent).map(({ seen }) => seen.includes(lesson));
  expect([knew(model, "developer"), knew(model, "reviewer")]).toEqual([[false, false, true], [false]]);

  const { dir } = await t.json(["pack", "export", "../pack"]);
  const second = await teamWithClients([], { file: "y" });
  commitAll(second.t);
  await second.t.json(["init", "--pack", dir]);
  await second.claude("developer", []);
  expect(knew(second.model, "developer")).toEqual([true]);
});

test("a sandboxed Claude Code run commits in its worktree, and changes nothing else of the repository", async () => {
  const { t, model } = await teamWithClients([], HIDDEN);
  commitAll(t);
  await t.json(["init", "--pack", "pair"]);
  const allowed = everydayGit(t, "developer");
  const read = { tool: "Read", input: { file_path: skill(t) } };
  await work(t, model, "developer", [read, ...[...allowed, ...FORBIDDEN.map(hidden)].map((it) => bash(it))]);
  const results = model.results("developer").slice(1);
  expect(
    results.map(({ failed, text }) => failed && /read-only/i.test(text)),
    JSON.stringify(results, null, 1),
  ).toEqual([...allowed.map(() => false), ...FORBIDDEN.map(() => true)]);
  expectCommitted(t, "developer");
  expectRole(t, model, "developer");
});

test("so does a Codex run, which has the role too", async () => {
  const { t, model, outputs } = await teamWithCodex(HIDDEN);
  commitAll(t);
  await t.json(["agent", "add", "reviewer", "--worktree"]);
  await t.json(["agent", "set", "web", "--role", "developer", "--worktree"]);
  const allowed = everydayGit(t, "web");
  await work(
    t,
    model,
    "web",
    [`cat ${skill(t)}`, ...allowed, ...FORBIDDEN.map(hidden)].map((it) => shell(it)),
  );
  expect(
    outputs()
      .slice(1)
      .map((text) => /read-only/i.test(text)),
    outputs().join("\n"),
  ).toEqual([...allowed.map(() => false), ...FORBIDDEN.map(() => true)]);
  expectCommitted(t, "web");
  expectRole(t, model, "web");
});

test("a Pi run has the role's instructions and skills", async () => {
  const { t, model } = await teamWith("pi");
  await t.json(["agent", "set", "web", "--role", "developer"]);
  await work(t, model, "web", [{ tool: "read", input: { path: skill(t) } }]);
  expectRole(t, model, "web");
});
