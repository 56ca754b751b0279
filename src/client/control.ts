import { fail } from "../base/errors";
import { isWindows } from "../base/platform";
import { liveness, type ProcessId, signal, sleep } from "../base/process";
import { epochHolder, liveHeartbeat } from "../team/heartbeat";
import type { Team } from "../team/team";
import type { Caller } from "./caller";
import { ping } from "./link";

export async function startWriter(caller: Caller): Promise<{ pid: number; started: boolean }> {
  const before = liveHeartbeat(caller.team.paths)?.process.pid;
  await ping(caller);
  // Just after the clock has jumped, the last beat looks old.
  for (let tries = 0; tries < 40 && !liveHeartbeat(caller.team.paths); tries++) await sleep(50);
  const pid =
    liveHeartbeat(caller.team.paths)?.process.pid ??
    fail("The writer stopped again at once. Run `aipass doctor` to see why.");
  return { pid, started: pid !== before };
}

async function endsWithin(holder: ProcessId, ms: number): Promise<boolean> {
  for (const until = performance.now() + ms; performance.now() < until; await sleep(10)) {
    if (liveness(holder) === "dead") return true;
  }
  return false;
}

/** Returns once the writer is gone, with the pid that it had. */
export async function stopWriter({ paths }: Team): Promise<{ stopped: number | null }> {
  const holder = epochHolder(paths);
  const life = holder && liveness(holder);
  if (!holder || life === "dead" || (life === "unknown" && !liveHeartbeat(paths))) return { stopped: null };
  if (life === "unknown" && !isWindows) {
    fail(`The writer (pid ${holder.pid}) runs outside this sandbox or container. Stop it from there.`);
  }
  signal(holder.pid, "SIGTERM");
  if (!isWindows) signal(holder.pid, "SIGCONT");
  // Killing it loses nothing: whatever was acknowledged is in the audit.
  if (!(await endsWithin(holder, 10_000))) signal(holder.pid, "SIGKILL");
  if (!(await endsWithin(holder, 5000))) fail(`The writer (pid ${holder.pid}) won't stop. Is its disk stuck?`);
  return { stopped: holder.pid };
}
