// The verdicts in these files are model-labelled, for the agent api. Those marked `checked` were also run.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { judge } from "../../src/guard/judge";
import { rulingOn } from "../../src/guard/policy";
import { guardedTeam } from "./fixture";

test.each(["cases.jsonl", "more-cases.jsonl"])("every call in %s gets its verdict", (file) => {
  const { root, setting } = guardedTeam();
  const text = fs.readFileSync(path.join(import.meta.dirname, file), "utf8");
  const lines = text.replaceAll("$ROOT", root).trim().split("\n");
  const wrong = lines.filter((line) => {
    const { tool_name: tool, tool_input: input, cwd = setting.agent.dir, expect: verdict } = JSON.parse(line);
    return (judge(setting, { tool, input, cwd }) ? "deny" : "allow") !== verdict;
  });
  expect(wrong).toEqual([]);
});

test("in a shared checkout, the index, the last commit, the stash and the remote's branches are everyone's", () => {
  const { root, wrong, refusal } = guardedTeam();
  const refuse = [
    ...["git commit --amend -m x -- src", "git reset", "git reset --soft HEAD~1", "git reset HEAD ../web/src/w.ts"],
    ...["git stash clear", "git update-ref HEAD HEAD~1", "gh pr checkout 41", "git push -f", "git push origin +main"],
    ...["git push origin :old", "git push --delete origin old", "git push --force-with-lease origin HEAD:main"],
  ];
  const pass = [
    ...["git add src && git commit -m x", "git reset src/a.ts", "git reset HEAD -- src", "git push origin main"],
    ...["git push -f origin HEAD:aipass/api/x", "gh pr view 41", "git symbolic-ref --short HEAD", "git stash list"],
  ];
  expect(wrong({ pass, refuse })).toEqual([]);
  execFileSync("git", ["add", "agents/web/src"], { cwd: root });
  expect(refusal("git add src && git commit -m x").text).toMatch(/belongs to @web[\s\S]*git commit -- PATHS/);
  expect(refusal("git add src && git commit -m x -- src")).toBeUndefined();
});

test("zsh's forms, and a cd that fails, are followed", () => {
  const refuse = [
    ...["echo x >! ../web/a", "echo x >>!../web/a", "echo x &>| ../web/a", "noglob rm ../web/a", "=rm ../web/a"],
    ...["repeat 2 touch ../web/a", "rm ../web/**/*.ts(N.)", "touch ../web/a &!", "cd no/such; touch ../web/a"],
    "cd no/such || touch ../web/a",
  ];
  const pass = [
    "ls **/*.ts(N)",
    "rm src/*.ts(.om[1])",
    "echo x >! own",
    "cd no/such && touch ../a",
    "mkdir n; cd n; touch ../a",
  ];
  expect(guardedTeam().wrong({ pass, refuse })).toEqual([]);
});

test("other tools are judged by the paths and shell lines that they name", () => {
  const { at, setting } = guardedTeam({ config: { guard: { strict: true } } });
  const why = (tool, input) => judge(setting, { tool, input, cwd: setting.agent.dir })?.why;
  expect([
    why("write", { path: `file://${at("agents/w%65b/x")}` }),
    why("mcp__serena__replace_symbol_body", { relative_path: "agents/web/src/w.ts" }),
    why("mcp__serena__replace_symbol_body", { relative_path: "src/a.ts" }),
    why("mcp__serena__find_symbol", { relative_path: "agents/web/src/w.ts" }),
    why("mcp__serena__execute_shell_command", { command: "touch x", cwd: "../web" }),
    why("PowerShell", { command: "ls" }),
    why("Agent", { prompt: "x", isolation: "worktree" }),
    why("Agent", { prompt: "x" }),
    why("Read", { file_path: "/proc/self/environ" }),
  ]).toEqual(["theirs", "theirs", undefined, undefined, "theirs", "unknown", "leave", undefined, "closed"]);
});

test("on a disk that ignores case, a folder is its owner's however it is spelt", () => {
  const { at, setting } = guardedTeam({ agents: { inner: { dir: "agents/api/inner" } } });
  const ruling = () =>
    rulingOn(
      { ...setting, scratch: () => [] },
      { action: "write", target: at("agents/api/INNER/x"), command: "Write" },
    );
  expect(ruling()).toBe("own");
  // Two names for one folder, as such a disk has.
  fs.symlinkSync("inner", at("agents/api/INNER"));
  expect(ruling()).toMatchObject({ why: "theirs", owner: "inner" });
});
