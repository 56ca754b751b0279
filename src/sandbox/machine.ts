// Whether this machine can run a sandbox.

import path from "node:path";
import { errorCode, readIfExists, realPath } from "../base/files";
import { isLinux, isWindows, USE_WSL } from "../base/platform";
import { elapsed } from "../base/process";
import { oneLine, shellWord } from "../base/text";
import type { Env } from "../team/find";
import { findProgram } from "../team/install";
import type { AgentSetup } from "./policy";

const APPARMOR_SWITCH = "/proc/sys/kernel/apparmor_restrict_unprivileged_userns";
const INSTALL = "Install them, as with: sudo apt install bubblewrap socat";

/** A profile for bubblewrap alone, so that the restriction stays for every other program. */
function appArmorCommand(bwrap: string): string {
  const profile = `abi <abi/4.0>, profile bwrap ${bwrap} flags=(unconfined) { userns, }`;
  return `echo ${shellWord(profile)} | sudo tee /etc/apparmor.d/bwrap && sudo systemctl reload apparmor`;
}

/** Why it can't, with the command that mends it. */
export function findObstacle(env: Env, appArmorSwitch = APPARMOR_SWITCH): string | undefined {
  if (process.platform === "darwin") return undefined;
  if (isWindows) return `Windows has no sandbox. ${USE_WSL}`;
  if (!isLinux) return "this system has no sandbox";
  const bwrap = findProgram("bwrap", env);
  if (!bwrap || !["socat", "bash", "which"].every((program) => findProgram(program, env)))
    return `the sandbox needs bubblewrap, socat, bash and which on the PATH. ${INSTALL}`;
  const { spawnSync } = require("node:child_process") as typeof import("node:child_process");
  const args = ["--ro-bind", "/", "/", "--unshare-all", "--proc", "/proc", "/bin/sh", "-c", ":"];
  const { status, error, stderr } = spawnSync(bwrap, args, { env, timeout: 10_000 });
  // A machine that is only slow is no reason to go without.
  if (status === 0 || errorCode(error) === "ETIMEDOUT") return undefined;
  return readIfExists(appArmorSwitch)?.toString().trim() === "1"
    ? `AppArmor keeps bubblewrap from starting. To allow it: ${appArmorCommand(realPath(bwrap))}`
    : `bubblewrap can't run (${oneLine(String(stderr ?? error), 200)}). In a container, allow user namespaces`;
}

let latest: { at: number; path?: string; obstacle?: string } | undefined;

/** As `findObstacle`, but asked at most once in a few seconds. */
export function sandboxObstacle(env: Env): string | undefined {
  if (!latest || latest.path !== env.PATH || elapsed() - latest.at > 5000)
    latest = { at: elapsed(), path: env.PATH, obstacle: findObstacle(env) };
  return latest.obstacle;
}

/** Whether team.json asks for it in so many words. Such a session fails where there is no sandbox. */
export function insistsOnSandbox({ team, agent }: AgentSetup): boolean {
  return agent.sandbox && team.file.agents?.[agent.name]?.sandbox === true;
}

/** Whether the sessions that a person opens get the sandbox. */
export function sandboxesSessions(setup: AgentSetup): boolean {
  return insistsOnSandbox(setup) || (setup.agent.sandbox && !sandboxObstacle(setup.install.env));
}

/** What runs a shell line in the agent's sandbox, for a runtime that has none of its own. The line is to follow. */
export function wrapperArgs({ team, agent, install }: AgentSetup, shell: string): string[] {
  return [path.join(install.package, "dist", "sandbox.js"), team.root, agent.name, shell];
}

/** Node's arguments for running `landing.setup` in the agent's worktree, if it has one and that is set. */
export function setUpArgs({ team, agent, install }: AgentSetup): string[] | undefined {
  const isNeeded = agent.worktree && team.config.landing.setup;
  return isNeeded ? [path.join(install.package, "dist", "set-up.js"), team.root, agent.name] : undefined;
}

/** How that begins to say that the line was not run. */
export const NO_START = "The sandbox can't start";
