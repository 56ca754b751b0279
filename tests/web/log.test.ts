// The files in logs/ are what the pinned clients printed for a scripted model, which ended each run with an error.
import fs from "node:fs";
import { expect, test } from "vitest";
import { writeMakingDirs } from "../../src/base/files";
import { runLog } from "../../src/features/wake/run-files";
import { newId } from "../../src/message/id";
import { teamPaths } from "../../src/team/paths";
import { readLog } from "../../src/verbs/monitor/run-log";
import { scratch } from "../support/team";

const logOf = (client) => fs.readFileSync(new URL(`logs/${client}.log`, import.meta.url), "utf8");

function shown(log, { page = 0, raw = false } = {}) {
  const [paths, id] = [teamPaths(scratch()), newId()];
  writeMakingDirs(runLog(paths, id), log);
  return readLog(paths, { id, page, raw });
}

const FAILED_COMMAND = /^› .*printf.*\n {4}Exit code 3\n {4}green\n( {4}\d\n){6} {4}… 6 more lines$/m;

test.each([
  ["claude", FAILED_COMMAND, "› Write /shop/agents/api/x"],
  ["codex", FAILED_COMMAND, "› Edit /shop/agents/web/a.txt"],
  ["pi", /^› bash printf.*\n {4}Refused/m, "› write a.txt\n    Successfully wrote"],
])("%s's log shows each call, its result and the error, and none of its JSON", (client, command, edit) => {
  const { text } = shown(logOf(client));
  expect(text).toMatch(command);
  expect(text.split(edit)).toHaveLength(2);
  expect(text).toMatch(/belongs to @[\s\S]*\nError: .*401.*$/);
  expect(text).not.toMatch(/^\{/m);
  expect(shown(logOf(client), { raw: true })).toEqual({ text: logOf(client), more: false });
});

test("a command shows while it runs, and lines that are no client's stay", () => {
  const running = logOf("codex").split("\n").slice(2, 5);
  expect(shown([...running, "plain", '{"level":30}', "null"].join("\n")).text.split("\n")).toEqual([
    expect.stringMatching(/^› .*printf/),
    ...["plain", '{"level":30}', "null"],
  ]);
});

test("Pi's last line, which repeats the whole run, hides none of it; a long log comes in parts", () => {
  const last = `${JSON.stringify({ type: "agent_end", messages: ["x".repeat(200_000)] })}\n`;
  expect(shown(logOf("pi") + last)).toEqual(shown(logOf("pi")));
  const parts = [2, 1, 0].map((page) => shown(last, { page, raw: true }));
  expect([parts.map(({ text }) => text).join("") === last, parts.map(({ more }) => more)]).toEqual([
    true,
    [false, false, true],
  ]);
});
