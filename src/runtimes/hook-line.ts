import { refuse } from "../base/errors";
import { isWindows, shellPath, USE_WSL } from "../base/platform";
import { gitBash } from "../base/programs";
import { shellWord } from "../base/text";
import type { AgentSetup } from "../sandbox/policy";
import { binOf } from "../team/install";

// The command lines by which a client calls our hooks. They are for a POSIX shell.

/** The agent is an argument, because a session's directory and variables can change. */
export function hookLine({ team, agent, install }: AgentSetup, verb: "guard" | "hook", ...more: string[]): string {
  if (isWindows && !gitBash({ ...process.env, ...install.env }))
    refuse(`On Windows, the hooks of ${agent.name} need Git Bash. ${USE_WSL}, or install Git for Windows.`);
  return [install.node, binOf(install), verb, "--agent", agent.name, "--team", team.root, ...more]
    .map(shellPath)
    .map(shellWord)
    .join(" ");
}

export function brokenGuardHelp(file: string): string {
  return `The aipass guard can't run. Operator: reinstall aipass-mail and run aipass init, or unhook it by deleting its entries in ${file}`;
}

export function refuseOnWindows({ agent }: AgentSetup): void {
  if (isWindows) refuse(`On Windows, ${agent.runtime} uses PowerShell, where the guard doesn't work. ${USE_WSL}.`);
}

/** Runtimes let a call through on any exit but 2. This holds even with Node or the package gone. */
export function failClosedGuard(setup: AgentSetup, file: string, ...flags: string[]): string {
  refuseOnWindows(setup);
  return `${hookLine(setup, "guard", ...flags)} || { [ $? = 2 ] || echo "${brokenGuardHelp(file)}" >&2; exit 2; }`;
}

export function isOurHook(command: unknown): boolean {
  return typeof command === "string" && /aipass\.js'? (guard|hook) --agent /.test(command);
}

/** The session id with which `doctor` fires a hook. Such a call is answered, but leaves no trace. */
export const PROBE = "aipass-doctor";
