// Which sessions an agent has open. Their hooks write this, from outside any sandbox.
import path from "node:path";
import { listIfExists, readJson, removeFile, writeMakingDirs } from "../base/files";
import { hasEnded, type ProcessId, processId } from "../base/process";
import { isAhead, pastTime } from "../base/time";
import type { TeamPaths } from "./paths";

/** `waiting`: at a permission prompt. */
export type Activity = "working" | "waiting" | "idle";

export interface Session {
  id: string;
  process: ProcessId;
  activity: Activity;
  since: string;
  /** Its permission mode, as the runtime names it. */
  mode?: string;
  /** Where the client keeps its own status, if it does. */
  statusFile?: string;
  /** Set if it is an unattended run's. */
  run?: string;
  /** When a person last prompted it. */
  prompted?: string;
}

function dirOf(paths: TeamPaths, agent: string): string {
  return path.join(paths.run, "presence", agent);
}

// One file a client process: /clear and resume change the session's id, but not that.
function fileOf(paths: TeamPaths, agent: string, pid: number): string {
  return path.join(dirOf(paths, agent), `${pid}.json`);
}

export function notePresence(
  paths: TeamPaths,
  agent: string,
  pid: number,
  now: Omit<Session, "process" | "since">,
): void {
  const file = fileOf(paths, agent, pid);
  const before = readJson<Session>(file);
  const mode = now.mode ?? before?.mode;
  if (before?.id === now.id && before.activity === now.activity && before.mode === mode && !now.prompted) return;
  const prompted = now.prompted ?? before?.prompted;
  const session: Session = { ...now, mode, prompted, process: processId(pid), since: new Date().toISOString() };
  writeMakingDirs(file, JSON.stringify(session));
}

export function noteEnd(paths: TeamPaths, agent: string, pid: number): void {
  removeFile(fileOf(paths, agent, pid));
}

function recorded(paths: TeamPaths, agent: string): Session[] {
  const names = listIfExists(dirOf(paths, agent)).filter((name) => name.endsWith(".json"));
  return names.flatMap((name) => readJson<Session>(path.join(dirOf(paths, agent), name)) ?? []);
}

// A session that was killed says nothing.
const isOver = (session: Session): boolean => hasEnded(session.process);

const CLIENT_STATUS: Record<string, Activity> = { idle: "idle", busy: "working", waiting: "waiting" };

/** No hook fires when a person interrupts a turn or answers a prompt, but Claude Code notes it. */
function corrected(session: Session): Session {
  const own = session.statusFile
    ? readJson<{ status?: string; statusUpdatedAt?: number }>(session.statusFile)
    : undefined;
  const newer =
    session.activity !== "idle" && pastTime(own?.statusUpdatedAt ?? 0) > pastTime(Date.parse(session.since));
  const prompted = isAhead(Date.parse(session.prompted ?? "")) ? undefined : session.prompted;
  return { ...session, prompted, activity: (newer && CLIENT_STATUS[own?.status ?? ""]) || session.activity };
}

export function sessionsOf(paths: TeamPaths, agent: string): Session[] {
  return recorded(paths, agent)
    .filter((session) => !isOver(session))
    .map(corrected);
}

/** For those inside a sandbox, who can't see whether a process lives. */
export function sweepPresence(paths: TeamPaths): void {
  for (const agent of listIfExists(path.join(paths.run, "presence"))) {
    for (const session of recorded(paths, agent).filter(isOver)) noteEnd(paths, agent, session.process.pid);
  }
}

/** Of several sessions, the one that most needs attention counts. */
export function activityOf(sessions: Session[]): Activity | "stopped" {
  const order: Activity[] = ["waiting", "working", "idle"];
  return order.find((activity) => sessions.some((session) => session.activity === activity)) ?? "stopped";
}
