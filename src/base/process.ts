import fs from "node:fs";
import { errorCode } from "./files";

/** Names one process for good: a pid alone is reused, and means nothing in a sandbox or another container. */
export interface ProcessId {
  pid: number;
  /** The machine's boot, where the system tells it. */
  boot: string;
  /** The pid namespace on Linux; the host elsewhere. */
  space: string;
  started: string;
}

function attempt(read: () => string): string {
  try {
    return read().trim();
  } catch {
    return "";
  }
}

function statFields(pid: number): string[] {
  const stat = attempt(() => fs.readFileSync(`/proc/${pid}/stat`, "utf8"));
  return stat.slice(stat.lastIndexOf(")") + 2).split(" ");
}

function here(): Pick<ProcessId, "boot" | "space"> {
  const boot = attempt(() => fs.readFileSync("/proc/sys/kernel/random/boot_id", "utf8"));
  return { boot, space: boot ? attempt(() => fs.readlinkSync("/proc/self/ns/pid")) : require("node:os").hostname() };
}

function startOf(pid: number): string {
  if (process.platform === "linux") return statFields(pid)[19] ?? "";
  const { execFileSync } = require("node:child_process") as typeof import("node:child_process");
  const options = { encoding: "utf8", stdio: "pipe", env: { TZ: "UTC" } } as const;
  return attempt(() => execFileSync("/bin/ps", ["-o", "lstart=", "-p", String(pid)], options));
}

export function processId(pid: number = process.pid): ProcessId {
  return { pid, ...here(), started: startOf(pid) };
}

/** A suspended process is alive. `unknown`: it can't be seen from here. */
export function liveness(id: ProcessId): "alive" | "dead" | "unknown" {
  const { boot, space } = here();
  if (id.boot !== boot || id.space !== space) return "unknown";
  try {
    process.kill(id.pid, 0);
  } catch (error) {
    if (errorCode(error) === "ESRCH") return "dead";
  }
  if (statFields(id.pid)[0] === "Z") return "dead";
  const started = startOf(id.pid);
  if (!started) return "unknown";
  return started === id.started ? "alive" : "dead";
}

/** Dead, or from before the machine last started. */
export function hasEnded(id: ProcessId): boolean {
  return liveness(id) === "dead" || id.boot !== here().boot;
}

/** On Linux. */
export function parentOf(pid: number): number {
  return Number(statFields(pid)[1]);
}

/** The agent client that runs this hook: it says so itself, or it is the first ancestor that is not a shell. */
export function clientPid(): number {
  if (Number(process.env.CLAUDE_PID) > 0) return Number(process.env.CLAUDE_PID);
  let pid = process.ppid;
  while (/^(sh|dash|bash|zsh)$/.test(attempt(() => fs.readFileSync(`/proc/${pid}/comm`, "utf8")))) {
    pid = parentOf(pid);
  }
  return pid;
}

/** Signals a process, or with a negative pid its group, that may have gone by now. */
export function signal(pid: number, name: NodeJS.Signals): void {
  try {
    process.kill(pid, name);
  } catch (error) {
    if (errorCode(error) !== "ESRCH") throw error;
  }
}

/** What to signal to reach a detached child with all that it started. Windows has no groups. */
export function groupOf(pid: number): number {
  return process.platform === "win32" ? pid : -pid;
}

export function sleep(ms: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, ms));
}

/** Milliseconds that never go back. `performance.now()` would load ten modules. */
export function elapsed(): number {
  return process.uptime() * 1000;
}
