// While a sandboxed command runs, each protected path that doesn't exist shows as a device, and `git add .` fails
// on it. So a sandboxed session, and nobody else, gets a list of excludes that has them.
import path from "node:path";
import { readIfExists, writeMakingDirs } from "../../base/files";
import { shellWord } from "../../base/text";
import { AUTHORITY } from "../../guard/policy";
import { checkoutOf } from "../../team/checkout";
import { anchoredPattern } from "../ignoring";
import type { AgentSetup } from "../runtime";

export const CLIENTS_OWN =
  ".bash_profile .bashrc .gitconfig .gitmodules .idea .profile .ripgreprc .vscode .zprofile .zshrc";

function usersExcludes({ agent, install }: AgentSetup): string {
  const { spawnSync } = require("node:child_process") as typeof import("node:child_process");
  const named = spawnSync("git", ["config", "--path", "core.excludesFile"], {
    cwd: agent.dir,
    encoding: "utf8",
  }).stdout;
  const config = process.env.XDG_CONFIG_HOME ?? path.join(install.env.HOME ?? "/", ".config");
  return readIfExists(named?.trim() || path.join(config, "git", "ignore"))?.toString() ?? "";
}

/** Shell lines for the session's environment. */
export function hidePlaceholders(setup: AgentSetup): string[] {
  const { team, agent } = setup;
  const top = checkoutOf(agent.dir)?.top;
  if (!top) return [];
  const own = [...CLIENTS_OWN.split(" "), ...AUTHORITY].map((name) => anchoredPattern(top, path.join(agent.dir, name)));
  const file = path.join(team.paths.run, "excludes", agent.name);
  writeMakingDirs(file, [usersExcludes(setup), ...own, ".mcp.json", "/.claude/", ""].join("\n"));
  const n = "$((GIT_CONFIG_COUNT + 0))";
  return [
    `export "GIT_CONFIG_KEY_${n}=core.excludesFile" "GIT_CONFIG_VALUE_${n}="${shellWord(file)}`,
    "export GIT_CONFIG_COUNT=$((GIT_CONFIG_COUNT + 1))",
  ];
}
