import fs from "node:fs";
import { listIfExists } from "../../base/files";
import { groupOf, liveness, type ProcessId, parentOf, signal } from "../../base/process";

function environmentOf(pid: number): string {
  try {
    return fs.readFileSync(`/proc/${pid}/environ`, "latin1");
  } catch {
    return "";
  }
}

/** A run's processes, on Linux: clients put each command in a group of its own, and daemons leave their parent. */
export function processesOfRun(id: string): number[] {
  const pids = listIfExists("/proc").map(Number).filter(Number.isInteger);
  const found = new Set(pids.filter((pid) => environmentOf(pid).includes(`AIPASS_RUN=${id}`)));
  const parents = new Map(pids.map((pid) => [pid, parentOf(pid)]));
  for (const ancestor of found) for (const [pid, parent] of parents) if (parent === ancestor) found.add(pid);
  return [...found];
}

/** `known` are processes that were seen to be the run's while their parents lived. */
export function signalRun(
  id: string,
  child: ProcessId | undefined,
  name: NodeJS.Signals,
  known: ProcessId[] = [],
): void {
  const pids = [...processesOfRun(id), ...known.filter((it) => liveness(it) === "alive").map(({ pid }) => pid)];
  if (child && liveness(child) === "alive") pids.push(groupOf(child.pid));
  for (const pid of pids) {
    try {
      signal(pid, name);
    } catch {
      // Another user's by now, as after sudo.
    }
  }
}
