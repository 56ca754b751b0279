// A team whose PATH has the pinned clients, pointed at a scripted model, with a HOME of its own and a dummy key.
import fs from "node:fs";
import path from "node:path";
import { expect } from "vitest";
import { scriptedModel } from "./model";
import { emptyFolder, makeTeam, REPO, run } from "./team";

const MODULES = path.join(REPO, "tests/e2e/clients/node_modules");
const CLIENTS = {
  claude: `@anthropic-ai/claude-code-${process.platform}-${process.arch}/claude`,
  codex: ".bin/codex",
  opencode: `@opencode/cli-${process.platform}-${process.arch}/bin/opencode`,
  copilot: `@github/copilot-${process.platform}-${process.arch}/copilot`,
  pnpm: ".bin/pnpm",
};
const KEY = "sk-ant-dummy-00000000000000000000";

export async function teamWithClients(agents = ["api", "web"], files = {}) {
  // The sandboxes treat /tmp specially.
  const t = emptyFolder("shop", "/var/tmp");
  const model = await scriptedModel();
  const bin = t.at("../bin");
  fs.mkdirSync(bin);
  for (const [name, file] of Object.entries(CLIENTS)) fs.symlinkSync(path.join(MODULES, file), path.join(bin, name));
  const node = [path.join(MODULES, ".node/bin/node"), process.execPath].find((file) => fs.existsSync(file));
  fs.writeFileSync(path.join(bin, "pi"), `#!/bin/sh\nexec '${node}' '${MODULES}/.bin/pi' "$@"\n`, { mode: 0o755 });
  fs.mkdirSync(t.at("../tmp"));
  const forClients = {
    // Or each session leaves a folder in /tmp.
    TMPDIR: t.at("../tmp"),
    ANTHROPIC_BASE_URL: model.url,
    ANTHROPIC_API_KEY: KEY,
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    CLAUDE_CODE_MAX_RETRIES: "0",
    DISABLE_TELEMETRY: "1",
    DISABLE_ERROR_REPORTING: "1",
    DISABLE_AUTOUPDATER: "1",
  };
  Object.assign(t.env, forClients, { PATH: `${bin}:${t.env.PATH}`, SHELL: "/bin/bash" });
  const onboarded = {
    hasCompletedOnboarding: true,
    theme: "dark",
    customApiKeyResponses: { approved: [KEY.slice(-20)], rejected: [] },
    projects: { [t.root]: { hasTrustDialogAccepted: true } },
  };
  t.put("../home/.claude.json", JSON.stringify(onboarded));
  t.put("../home/.gitconfig", "[user]\nname = t\nemail = t@t\n");
  t.git("init", "-q");
  for (const [file, content] of Object.entries(files)) t.put(file, content);
  await makeTeam(agents, t);

  /** A plain headless `claude` in an agent's directory, with every permission, so that only we can refuse. */
  const claude = async (agent, steps) => {
    model.scripts[agent] = steps;
    const args = [
      "-p",
      "go",
      "--permission-mode",
      "acceptEdits",
      "--add-dir",
      t.root,
      "--allowedTools",
      "Bash,Write,Read,Agent",
    ];
    const result = await run("claude", args, { cwd: t.dirOf(agent), env: t.env });
    expect(result.code, result.stdout + result.stderr).toBe(0);
    expect(steps).toEqual([]);
    return model.results(agent);
  };
  // The writer's runs get these only because the team names them.
  await t.json(["config", "set", "env", Object.keys(forClients).join()]);
  return { t, model, claude };
}

/** Succeeds if it can read a key, in the team or in its backup. */
export const PEEK = "grep -rhs --include=team.key PRIVATE ../../.aipass/keys ../../.git/aipass-backup | grep PRIVATE";
