import { errorCode } from "./files";
import { isWindows, kill, pidSpace, processes } from "./platform";

/** Names one process for good: a pid alone is reused, and means nothing in a sandbox or another container. */
export interface ProcessId {
  pid: number;
  /** The machine's boot, on Linux. */
  boot: string;
  /** The pid namespace. It counts only with a `boot`: without one, older records hold a hostname here. */
  space: string;
  /** On Windows, where asking takes most of a second, a time at which it was running. */
  started: string;
}

export function processId(pid: number = process.pid): ProcessId {
  return { pid, ...pidSpace(), started: isWindows ? String(Date.now()) : (processes(pid)[0]?.started ?? "") };
}

function isFromHere(id: ProcessId): boolean {
  const { boot, space } = pidSpace();
  return id.boot === boot && (!boot || id.space === space);
}

function isFree(pid: number): boolean {
  try {
    return !process.kill(pid, 0);
  } catch (error) {
    return errorCode(error) === "ESRCH";
  }
}

const TRUSTED_MS = 30_000;
/** Windows has clocks that differ by a few ticks. */
const SLACK_MS = 100;
/** When Windows last said of each pid since when it has been running. */
const answers = new Map<number, { at: number; started: number }>();

function onWindows({ pid, started: seen }: ProcessId): "alive" | "dead" | "unknown" {
  const wasSeen = (started: number): boolean => started <= Number(seen) + SLACK_MS;
  const last = answers.get(pid);
  if (last && wasSeen(last.started) && elapsed() - last.at < TRUSTED_MS) return "alive";
  const started = Number(processes(pid)[0]?.started);
  if (!started) return isFree(pid) ? "dead" : "unknown";
  answers.set(pid, { at: elapsed(), started });
  return wasSeen(started) ? "alive" : "dead";
}

/** A suspended process is alive. `unknown`: it can't be seen from here. */
export function liveness(id: ProcessId): "alive" | "dead" | "unknown" {
  if (!isFromHere(id)) return "unknown";
  if (isFree(id.pid)) {
    answers.delete(id.pid);
    return "dead";
  }
  if (isWindows) return onWindows(id);
  const [now] = processes(id.pid);
  if (!now) return isFree(id.pid) ? "dead" : "unknown";
  return !now.isZombie && now.started === id.started ? "alive" : "dead";
}

/** As `liveness` says `dead`, but it may miss a death where being sure would take another program. */
export function isPlainlyDead(id: ProcessId): boolean {
  return id.boot ? liveness(id) === "dead" : isFromHere(id) && isFree(id.pid);
}

/** Dead, or from before the machine last started. */
export function hasEnded(id: ProcessId): boolean {
  return liveness(id) === "dead" || id.boot !== pidSpace().boot;
}

function firstAboveShells(pid: number): number {
  // On Windows, the only client that calls a hook through a shell also says its pid.
  const [facts] = isWindows ? [] : processes(pid);
  return facts?.parent && /^(sh|dash|bash|zsh)$/.test(facts.text) ? firstAboveShells(facts.parent) : pid;
}

let client: number | undefined;

/** The agent client that runs this hook: it says so itself, or it is the first ancestor that is not a shell. */
export function clientPid(): number {
  if (Number(process.env.CLAUDE_PID) > 0) return Number(process.env.CLAUDE_PID);
  client ??= firstAboveShells(process.ppid);
  return client;
}

/** Signals a process, or with a negative pid its group, that may have gone by now. */
export function signal(pid: number, name: NodeJS.Signals): void {
  try {
    kill(pid, name);
  } catch (error) {
    if (errorCode(error) !== "ESRCH") throw error;
  }
}

/** What to signal to reach a detached child with all that it started. */
export function groupOf(pid: number): number {
  return -pid;
}

export function sleep(ms: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, ms));
}

/** Milliseconds that never go back. `performance.now()` would load ten modules. */
export function elapsed(): number {
  return process.uptime() * 1000;
}
