import fs from "node:fs";
import { expect, test } from "vitest";
import { AIPASS, emptyFolder, run } from "../support/team";

const LINES = {
  dispa: "dispatch",
  "task ch": "checkout",
  "email ": "@api @web @operator",
  "email @web @a": "@api",
  "stop ": "@api @web",
  "agent set w": "web",
  'task add "a b" --priority ': "low normal high urgent",
  "reply 7k2m --keep": "--keep-open",
  "log --limit 5 --agent @o": "@operator",
  "sound o": "on off",
  "email @web --attach ": "",
};

test("bash completes commands, flags, choices and names, and starts no writer", async () => {
  const t = emptyFolder();
  t.put(".aipass/team.json", JSON.stringify({ version: 1, name: "shop", agents: { api: {}, web: {} } }));
  const script = `aipass() { "$NODE" "$AIPASS" "$@"; }
    eval "$(aipass completion bash)"
    for COMP_LINE; do COMP_POINT=\${#COMP_LINE}; _aipass aipass "\${COMP_LINE##* }"; echo "\${COMPREPLY[*]}"; done`;
  const { stdout } = await run("/bin/bash", ["-c", script, "-", ...Object.keys(LINES).map((it) => `aipass ${it}`)], {
    cwd: t.root,
    env: { ...t.env, NODE: process.execPath, AIPASS },
  });
  expect(stdout.split("\n")).toEqual([...Object.values(LINES), ""]);
  expect([fs.readdirSync(t.at(".aipass")), t.writers()]).toEqual([["team.json"], []]);
});

test("outside a team, commands still complete; another shell is refused", async () => {
  const t = emptyFolder();
  expect((await t.aipass(["__complete", "aipass ini"])).stdout).toMatch(/^init\tmake a team/);
  expect(await t.aipass(["__complete", "aipass stop "])).toEqual({ code: 1, stdout: "", stderr: "" });
  expect(await t.aipass(["completion", "csh"])).toMatchObject({ code: 2, stderr: expect.stringContaining("zsh") });
});
