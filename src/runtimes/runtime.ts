import { binOf, type Install } from "../team/install";
import type { Agent, Team } from "../team/team";
import { shellWord } from "../team/text";

/** An agent, and the install whose hooks it runs. */
export interface Seat {
  team: Team;
  agent: Agent;
  install: Install;
}

/** A file in an agent's directory that ties its runtime to the team. */
export interface Wiring {
  /** From the agent's directory. */
  file: string;
  /** Merged into the JSON that is there. Lists are added to. */
  settings: Record<string, unknown>;
  /** As `settings`, but only where the user has set nothing. */
  defaults?: Record<string, unknown>;
}

export interface Runtime {
  program: string;
  /** The oldest version that does all that we rely on. */
  minVersion: string;
  wiring(seat: Seat): Wiring[];
  /** What keeps the installed hooks from running. */
  obstacles(seat: Seat): string[];
}

/** The agent is an argument, because a session's directory and variables can change. */
export function hookLine({ team, agent, install }: Seat, verb: "guard" | "hook", ...more: string[]): string {
  return [install.node, binOf(install), verb, "--agent", agent.name, "--team", team.root, ...more]
    .map(shellWord)
    .join(" ");
}

/** Runtimes let a call through on any exit but 2. This holds even with Node or the package gone. */
export function failClosedGuard(seat: Seat, file: string): string {
  const help = `The aipass guard can't run. Operator: reinstall aipass-mail and run aipass init, or unhook it by deleting its entries in ${file}`;
  return `${hookLine(seat, "guard")} || { [ $? = 2 ] || echo "${help}" >&2; exit 2; }`;
}

export function isOurHook(command: unknown): boolean {
  return typeof command === "string" && /aipass\.js'? (guard|hook) --agent /.test(command);
}

/** The session id with which `doctor` fires a hook. Such a call is answered, but leaves no trace. */
export const PROBE = "aipass-doctor";
