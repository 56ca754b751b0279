// The verdicts in these files are model-labelled, for the agent api. Those marked `checked` were also run.
import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { judge } from "../../src/guard/judge";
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
