// A team on disk that the cases describe, judged in this process. Cases are handed to the guard, never run.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { onTestFinished } from "vitest";
import { explain, judge } from "../../src/guard/judge";
import { teamFrom } from "../../src/team/team";

export function guardedTeam({ config = {}, agents = {}, files = {} } = {}) {
  // Some cases count on /tmp holding the team.
  const parent = fs.realpathSync(fs.mkdtempSync("/tmp/aipass-guard-"));
  onTestFinished(() => fs.rmSync(parent, { recursive: true, force: true }));
  const root = path.join(parent, "team");
  const at = (file) => path.resolve(root, file);
  const put = (file, text = "export const foo = 1\n") => {
    fs.mkdirSync(path.dirname(at(file)), { recursive: true });
    fs.writeFileSync(at(file), text);
  };
  const all = { api: {}, web: {}, "api-v2": {}, ...agents };
  const team = teamFrom(root, { version: 1, name: "team", agents: all, ...config });
  for (const { dir, name } of team.agents.values()) {
    for (const file of ["AGENTS.md", ".aipass/identity.md", ".claude/settings.json"]) put(`${dir}/${file}`, name);
  }
  for (const dir of [".", "agents/api", "agents/web"]) put(`${dir}/package.json`, "{}");
  for (const file of ["api/src/a.ts", "api/src/b.ts", "web/src/w.ts", "api-v2/src/v.ts"]) put(`agents/${file}`);
  for (const file of ["README.md", "agents/api/memory/notes.md", "agents/api/build/out.js"]) put(file, "text");
  for (const file of ["team.json", "mail/api/new/m1.md", "mail/web/new/m2.md"]) put(`.aipass/${file}`, "urgent");
  for (const name of ["api", "web"]) put(`.aipass/keys/${name}.key`, "secret");
  for (const [file, text] of Object.entries(files)) put(file, text);
  fs.symlinkSync("../web", at("agents/api/peer"));
  for (const dir of [root, at(".aipass/audit")]) {
    execFileSync("git", ["init", "-q", dir], { env: { PATH: process.env.PATH, HOME: parent } });
  }

  const agent = team.agents.get("api");
  // HOME lies outside the temporary folder, or writes to ~ would be scratch files.
  const setting = { team, agent, env: { HOME: "/home/someone", AIPASS_AGENT: "api" }, grants: [] };
  const bash = (command) => ({ tool: "Bash", input: { command }, cwd: agent.dir });
  return {
    root,
    at,
    setting,
    refusal: (command, more = {}) => judge({ ...setting, ...more }, bash(command)),
    explain: (command) => explain(setting, bash(command)),
    /** The lines that get the other verdict. */
    wrong: ({ pass = [], refuse = [] }, more = {}) => [
      ...pass.filter((line) => judge({ ...setting, ...more }, bash(line))),
      ...refuse.filter((line) => !judge({ ...setting, ...more }, bash(line))),
    ],
  };
}
