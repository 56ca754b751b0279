// What makes a Codex session a member of the team.

import path from "node:path";
import { readIfExists } from "../../base/files";
import type { Tree } from "../../base/tree";
import { sandboxesSessions } from "../../sandbox/machine";
import type { AgentSetup } from "../../sandbox/policy";
import type { Env } from "../../team/find";
import { sessionEnv } from "../../team/install";
import { failClosedGuard, hookLine } from "../hook-line";
import type { Wiring } from "../runtime";
import { canOpen, sandboxSettings } from "./sandbox";
import { tomlLines } from "./toml";

const HOOKS = ".codex/hooks.json";
export const CONFIG = ".codex/config.toml";
const HEADER = "# Written by aipass, which overwrites and removes this file.";

export interface Hook {
  type: "command";
  command: string;
  timeout: number;
  onFailure?: "block";
}

/** One hook for each event. Codex has no list of allowed commands, so for `listed` the guard keeps one. */
export function hooksOf(setup: AgentSetup, listed = false): Record<string, Hook> {
  const guard = failClosedGuard(setup, HOOKS, ...(listed ? ["--listed"] : []));
  const session: Hook = { type: "command", command: hookLine(setup, "hook"), timeout: 30 };
  return {
    PreToolUse: { ...session, command: guard, onFailure: "block" },
    SessionStart: session,
    UserPromptSubmit: session,
    PostToolUse: session,
    PermissionRequest: session,
    // None for Interrupt: that pauses Codex's queue, so the session can't be rung and must not count as idle.
    Stop: session,
    // The longest that Codex allows here.
    SessionEnd: { ...session, timeout: 3 },
  };
}

export function grouped(hooks: Record<string, Hook>): Tree {
  return Object.fromEntries(Object.entries(hooks).map(([event, hook]) => [event, [{ hooks: [hook] }]]));
}

export function memberSettings({ team, agent }: AgentSetup, env: Env): Tree {
  return {
    "features.hooks": true,
    // No hook sees what the model types into a running command.
    "features.unified_exec_tty": false,
    // Hooks would take the shared server for the session, and it outlives the terminal.
    "features.daemon_auto_start": false,
    // Inheriting isn't enough: a login shell resets PATH, and the user's policy may drop the rest.
    ...Object.fromEntries(
      Object.entries(sessionEnv(team, agent.name, env)).map(([name, it]) => [
        `shell_environment_policy.set.${name}`,
        it,
      ]),
    ),
  };
}

/** We don't merge TOML, so a config.toml of the user's is left as it is. */
export function hasUsersConfig({ agent }: AgentSetup): boolean {
  return readIfExists(path.join(agent.dir, CONFIG))?.toString().startsWith(HEADER) === false;
}

/** For a plain `codex`. */
function sandboxText(setup: AgentSetup): string {
  if (!sandboxesSessions(setup) || ![setup.team.root, setup.agent.dir].every(canOpen)) return "";
  return `${tomlLines(sandboxSettings(setup, true)).join("\n")}\n`;
}

export function wiring(setup: AgentSetup): Wiring[] {
  const text = [HEADER, ...tomlLines(memberSettings(setup, setup.install.env)), ""].join("\n");
  const config = { file: CONFIG, settings: {}, text, changingText: () => sandboxText(setup) };
  return [{ file: HOOKS, settings: { hooks: grouped(hooksOf(setup)) } }, ...(hasUsersConfig(setup) ? [] : [config])];
}
