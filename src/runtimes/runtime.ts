import type { Tree } from "../base/tree";
import type { AgentSetup } from "../sandbox/policy";
import type { Trust } from "../team/config";
import type { Session } from "../team/presence";

/** A file in an agent's directory that ties its runtime to the team. */
export interface Wiring {
  /** From the agent's directory. */
  file: string;
  /** Merged into the JSON that is there. Lists are added to. */
  settings: Record<string, unknown>;
  /** As `settings`, but they follow what is on the disk. They are renewed when a session starts, and never count as outdated. */
  changing?(): Record<string, unknown>;
  /** As `settings`, but only where the user has set nothing. */
  defaults?: Record<string, unknown>;
  /** Instead of settings: the whole of a file that is ours alone. Its first line stays the same in every version. */
  text?: string;
  /** Follows `text`, and is renewed as `changing` is. */
  changingText?(): string;
}

/** A process to start in the agent's directory. `env` adds to what every session gets. */
export interface Launch {
  program: string;
  args: string[];
  env?: Record<string, string>;
  /** A file that grows during a run. Its new lines that start with one of `lines` count as the client's output. */
  feed?: { file: string; lines: string[] };
}

export interface RunPlan {
  /** Points at the inbox; it holds no message's text. */
  prompt: string;
  trust: Trust;
  /** The session to continue. */
  resumes?: string;
  /** 0 for no limit. */
  turns: number;
  dollars?: number;
  /** Writes a file that lasts as long as the run and that no agent can change. Returns its path. */
  put(name: string, content: string): string;
}

export interface Failure {
  reason: string;
  /** Worth trying again. */
  passing?: boolean;
  /** A subscription's usage limit, and when it resets. */
  limitedUntil?: string;
  /** That limit is one model's, and not the account's. */
  ofModel?: boolean;
  /** The login has expired, or the key is refused. */
  login?: boolean;
  /** The fault is the provider's or the network's, so other work would meet it too. */
  remote?: boolean;
  /** The client ended the run at a limit that we gave it. */
  cut?: "turns" | "budget";
}

/** The tokens of one request to a model. `input` is without those of a cache. */
export interface Usage {
  model?: string;
  input: number;
  output: number;
  cacheRead: number;
  cacheWrite: number;
  /** If the client says so. */
  dollars?: number;
}

/** Follows a run's output as it comes. */
export interface Meter {
  /** Takes in one event. False if that is no sign of life, as a failed try to reach the model is none. */
  read(event: Tree): boolean;
  /** The commands and other tool calls that are under way. */
  running: Set<unknown>;
  requests(): Usage[];
  /** For a client with no limit on turns. */
  turns?(): number;
}

/** What a run's output says of it. */
export interface Report {
  failure?: Failure;
  lastWords: string;
  session?: string;
  /** The client's own figure, which counts a resumed session's earlier runs too. */
  sessionDollars?: number;
  /** Without those read from a cache. */
  tokens: number;
  turns: number;
  /** Missing where the cost can't be known. */
  requests?: Usage[];
}

export interface Runtime {
  /** The program, and its oldest version that does all that we rely on. */
  client?: { program: string; minVersion: string };
  wiring(setup: AgentSetup): Wiring[];
  /** What keeps the installed hooks from running. */
  obstacles(setup: AgentSetup): string[];
  /** As `obstacles`, by asking the client. Too slow for anything but `doctor`. */
  selfCheck?(setup: AgentSetup): string | undefined;
  /** What would make a run fail, or go unguarded. It isn't started then. */
  runObstacle(setup: AgentSetup): string | undefined;
  /** Why a session that is opened by hand would have no guard, by asking the client. As slow as `selfCheck`. */
  unguarded?(setup: AgentSetup): string | undefined;
  /** Runs a shell line in the client's own sandbox, with no model. */
  sandboxed?(setup: AgentSetup, line: string): Launch;
  /** The agent's settings that this runtime can't honour. */
  caveats(setup: AgentSetup): string[];
  /** Whether it can confine a run's commands, if this machine lets it; or else why not. */
  noSandbox?(setup: AgentSetup): string | undefined;
  interactive(setup: AgentSetup): Launch;
  headless(setup: AgentSetup, plan: RunPlan): Launch;
  /** `exit` is the exit code, or the signal's name. */
  report(lines: string[], exit: number | string): Report;
  /** Missing for a runtime whose output says nothing of a model. */
  meter?(): Meter;
  /** Whether this line of its output is not worth keeping in the run's log. */
  isNoise?(line: string): boolean;
  /** For a client whose hooks are code: what runs the installed code as a hook, on a payload from stdin. */
  probe?(setup: AgentSetup): Launch;
  /** For a client whose hooks can't watch the bell: the command that wakes an idle session. Its prompt starts with `[aipass]`. */
  ring?(setup: AgentSetup, session: Session): Launch;
}

/** As arguments, without those that have no value. */
export function flagArgs(flags: Record<string, string | number | undefined>): string[] {
  return Object.entries(flags).flatMap(([name, value]) => (value === undefined ? [] : [name, String(value)]));
}
