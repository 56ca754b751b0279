import path from "node:path";

/** Where a team keeps each thing. */
export interface TeamPaths {
  home: string;
  config: string;
  mail: string;
  tasks: string;
  lessons: string;
  /** The audit's git directory. */
  git: string;
  /** Kept inside the audit's git directory, which `git clean` spares and `git pull` can't write to. */
  local: string;
  /** The last good team.json, less the changes that wait for the operator. */
  inForce: string;
  /** Each directory that is or was an agent's. */
  agentDirs: string;
  keys: string;
  run: string;
  heartbeat: string;
  state: string;
  /** While this exists, the next writer starts from an empty state. */
  rebuild: string;
  writerLog: string;
  receipts: string;
}

let last: { root: string; paths: TeamPaths } | undefined;

/** Asked for several times in each delivery, so the last answer is kept. */
export function teamPaths(root: string): TeamPaths {
  if (last?.root !== root) last = { root, paths: pathsOf(root) };
  return last.paths;
}

/** For another team than the one at hand. */
export function pathsOf(root: string): TeamPaths {
  const home = path.join(root, ".aipass");
  const git = path.join(home, "audit", ".git");
  const run = path.join(home, "run");
  return {
    home,
    config: path.join(home, "team.json"),
    mail: path.join(home, "mail"),
    tasks: path.join(home, "tasks"),
    lessons: path.join(home, "lessons"),
    git,
    local: path.join(git, "aipass"),
    inForce: path.join(git, "aipass", "in-force.json"),
    agentDirs: path.join(git, "aipass", "agent-dirs.json"),
    keys: path.join(home, "keys"),
    run,
    heartbeat: path.join(run, "heartbeat.json"),
    state: path.join(run, "state.db"),
    rebuild: path.join(run, "rebuild"),
    writerLog: path.join(run, "writer.log"),
    receipts: path.join(run, "receipts"),
  };
}

type AgentFile = "identity.md" | "memory" | "outbox" | "team-root" | ".gitignore";

export function agentFile(dir: string, name: AgentFile): string {
  return path.join(dir, ".aipass", name);
}

/** Holds this machine's name. team.json can't, since the machines share it. */
export function machineFile(paths: TeamPaths): string {
  return path.join(paths.local, "machine");
}

/** For what only the operator may read. It lies among the keys, which no sandbox or guard lets an agent read. */
export function privateFile(paths: TeamPaths, name: string): string {
  return path.join(paths.keys, "operator-only", name);
}

export function checkLog(paths: TeamPaths, digest: string): string {
  return path.join(paths.local, "landing", "logs", `${digest}.log`);
}
