import { quietly } from "../../base/errors";
import { isWindows, processes } from "../../base/platform";
import { groupOf, liveness, type ProcessId, signal } from "../../base/process";

/**
 * A run's processes: clients put each command in a group of its own, and daemons leave their parent.
 * macOS hides the environment of its own programs, and Windows of all, so the search also starts from the run's `child`.
 */
export function processesOfRun(id: string, child?: ProcessId): number[] {
  const all = processes();
  const root = child && liveness(child) === "alive" ? child.pid : undefined;
  const found = new Set(all.filter(({ pid, text }) => pid === root || text.includes(`AIPASS_RUN=${id}`)));
  for (const above of found) {
    for (const it of all) {
      // Windows goes on naming a dead parent, whose pid may be another's by now.
      const isChild = it.parent === above.pid && !(isWindows && Number(it.started) < Number(above.started));
      if (isChild || it.group === above.pid) found.add(it);
    }
  }
  return [...found].map(({ pid }) => pid);
}

/** `known` are processes that were seen to be the run's while their parents lived. */
export function signalRun(
  id: string,
  child: ProcessId | undefined,
  name: NodeJS.Signals,
  known: ProcessId[] = [],
): void {
  const pids = [...processesOfRun(id, child), ...known.filter((it) => liveness(it) === "alive").map(({ pid }) => pid)];
  if (child && liveness(child) === "alive") pids.push(groupOf(child.pid));
  // One may be another user's by now, as after sudo.
  for (const pid of pids) quietly(() => signal(pid, name));
}
