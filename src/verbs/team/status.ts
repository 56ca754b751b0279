import fs from "node:fs";
import { messageOf, quietly } from "../../base/errors";
import { listIfExists, lstatIfExists, readJson, realPath } from "../../base/files";
import type { ProcessId } from "../../base/process";
import { hasEnded, liveness } from "../../base/process";
import { count, oneLine } from "../../base/text";
import { waitingIn } from "../../client/lookup";
import { listMail } from "../../client/maildir";
import { queueObstacle } from "../../features/landing/branch";
import { runFiles } from "../../features/wake/run-files";
import { outboxKind } from "../../message/request";
import { runtimeOf } from "../../runtimes";
import { type HookState, hookState } from "../../runtimes/wiring";
import { lacksBackup } from "../../team/backup";
import { readBoard } from "../../team/bell";
import { type Change, describeChange } from "../../team/changes";
import { type Grant, liveGrants } from "../../team/grants";
import { diskTrouble, epochHolder, liveHeartbeat } from "../../team/heartbeat";
import { type Install, readInstall, recordedInstall } from "../../team/install";
import { elsewhere, type Machine, machineBoard, machineProblems } from "../../team/machines";
import { OPERATOR } from "../../team/names";
import { agentFile } from "../../team/paths";
import { copyText, originalOf } from "../../team/place";
import { type Activity, activityOf, sessionsOf } from "../../team/presence";
import { branchWithTeam } from "../../team/project-git";
import { countRemoved } from "../../team/queued";
import { type Agent, members, outboxOf, pendingChanges, type Team } from "../../team/team";
import { isUnfinished } from "./worktree";

interface Counts {
  unread: number;
  /** Unread, or read and not closed. */
  open: number;
  /** Files in its outbox that the writer has yet to take. */
  queued: number;
}

interface AgentStatus extends Agent, Counts {
  /** `waiting`: at a permission prompt. */
  state: Activity | "stopped";
  /** The id of its unattended run under way. */
  run: string | null;
  /** Its pending wakes, and why they wait. */
  wakes: { count: number; reason: string } | null;
  /** `none`: its runtime has no hooks. `disabled`: they are there, but the runtime won't run them. */
  hooks: HookState | "disabled";
  /** The other machine that it is on. Its state and counts are that machine's word; while that is silent, it is `stopped`. */
  machine?: string;
}

export interface Status {
  team: string;
  root: string;
  writer: { pid: number; since: string } | null;
  agents: AgentStatus[];
  operator: Counts;
  /** Changes to team.json that wait for `aipass config accept`. */
  pending: Change[];
  paused: boolean;
  /** When each runtime that has reached its usage limit is tried again. */
  limited: Record<string, string>;
  /** Messages that wait for the operator's decision. */
  held: number;
  /** What `aipass allow` allows just now. */
  grants: Grant[];
  /** Empty for a team on one machine. */
  machines: Machine[];
  /** Why approved work doesn't land by itself. */
  notLanding: string | null;
  problems: string[];
}

function counts(team: Team, member: string): Counts {
  const open = listMail(team.paths, member, ["new", "read"]);
  const unread = open.filter(({ state }) => state === "new").length;
  return { unread, open: open.length, queued: waitingIn(team, member).length };
}

function strayFiles(team: Team, member: string): string[] {
  const names = quietly(() => listIfExists(outboxOf(team, member))) ?? [];
  const stray = names.find((name) => !name.startsWith(".") && !name.endsWith(".refused") && !outboxKind(name));
  return stray ? [`${oneLine(stray)} in ${member}'s outbox is ignored. A message's name ends in .md.`] : [];
}

function configProblem({ root, paths, problem }: Team): string | undefined {
  if (lstatIfExists(paths.config)) return problem;
  const branch = branchWithTeam(recordedInstall(paths) ?? process, root);
  return branch
    ? `This branch has no team.json. To change a setting, switch to one that has it, such as ${oneLine(branch)}.`
    : `${paths.config} is missing. \`aipass init\` writes it again.`;
}

function removedMail(team: Team, member: string): string[] {
  const removed = countRemoved(team, member);
  if (!removed) return [];
  return [`${member}'s outbox was emptied with ${count(removed, "request")} queued. \`aipass init\` puts that back.`];
}

/** What is wrong with the team, apart from its hooks. */
export function teamProblems(team: Team): string[] {
  const beat = liveHeartbeat(team.paths);
  const original = originalOf(team.root);
  // What else is amiss there is the original's business, or ends with that.
  if (original) return [copyText(team.root, original), ...(beat?.problems ?? [])];
  const problems = team.problem ? [`${configProblem(team)} The last good team.json stays in force.`] : [];
  try {
    readInstall(team.paths);
  } catch (error) {
    problems.push(messageOf(error));
  }
  // In a fresh clone everything is missing, and that one problem says what to do.
  const isSetUp = recordedInstall(team.paths) !== undefined;
  if (isSetUp && !beat && !fs.existsSync(team.paths.mail))
    problems.push("The maildirs were removed, as by `git clean`, so no mail is counted. `aipass init` brings it back.");
  if (isSetUp && !beat && lacksBackup(team.root))
    problems.push("The team has no backup yet, so `git clean` would lose its mail. `aipass init` makes one.");
  const disk = beat ? undefined : diskTrouble(team.paths);
  if (disk) problems.push(`No mail is delivered while ${disk}.`);
  const lacking = team.config.env.filter((name) => beat?.env && !beat.env.includes(name));
  if (lacking.length) {
    problems.push(
      `The writer was started without ${oneLine(lacking.join(", "), 200)}, which team.json's env names, so runs don't get that. Where it is set, run \`aipass writer stop\` and \`aipass writer start\`.`,
    );
  }
  const holder = beat ? undefined : epochHolder(team.paths);
  if (holder && liveness(holder) === "alive") {
    problems.push(`The writer (pid ${holder.pid}) doesn't answer. \`aipass writer stop\` ends it.`);
  }
  for (const { name, dir, worktree } of team.agents.values()) {
    if (elsewhere(team, name)) continue;
    if (isSetUp && !fs.existsSync(dir))
      problems.push(`${name}'s directory ${dir} is missing. \`aipass init\` makes it.`);
    if (worktree && isUnfinished(dir))
      problems.push(`${name}'s worktree is only half made. \`aipass init\` finishes it.`);
    const identity = agentFile(dir, "identity.md");
    if (realPath(identity) !== identity)
      problems.push(`${identity} is not read, as links there are never followed. Make it a plain file.`);
  }
  const waiting = Object.keys(readBoard(team.paths).pending);
  if (!beat && waiting.length)
    problems.push(`With no writer, ${waiting.join(", ")} can't be woken. Run \`aipass writer start\`.`);
  for (const change of pendingChanges(team)) {
    problems.push(`A change to team.json waits for \`aipass config accept\`: ${describeChange(change, 300)}`);
  }
  return [
    ...problems,
    ...machineProblems(team),
    ...members(team).flatMap((member) => [...strayFiles(team, member), ...removedMail(team, member)]),
    ...(beat?.problems ?? []),
  ];
}

function hooksOf(team: Team, agent: Agent, install: Install | undefined): AgentStatus["hooks"] {
  const runtime = runtimeOf(agent);
  if (!runtime || !install) return runtime?.client ? "missing" : "none";
  const state = hookState({ team, agent, install });
  return state === "installed" && runtime.obstacles({ team, agent, install }).length ? "disabled" : state;
}

/** Starts nothing. */
export function status(team: Team): Status {
  const beat = liveHeartbeat(team.paths);
  const board = readBoard(team.paths);
  const relay = machineBoard(team);
  const install = recordedInstall(team.paths);
  const onOtherMachine = (name: string): Partial<AgentStatus> | undefined => {
    const machine = elsewhere(team, name);
    return machine ? { machine, state: "stopped", unread: 0, open: 0, ...relay.agents[name] } : undefined;
  };
  // With no writer, the board is as old as the last one left it.
  const runOf = (name: string): string | null => {
    const id = board.runs[name];
    const runner = id && !beat ? readJson<ProcessId>(runFiles(team.paths, id).runner) : undefined;
    return id && (beat || (runner && !hasEnded(runner))) ? id : null;
  };
  const agents = [...team.agents.values()].map((agent) => ({
    ...agent,
    ...counts(team, agent.name),
    state: runOf(agent.name) ? ("working" as const) : activityOf(sessionsOf(team.paths, agent.name)),
    run: runOf(agent.name),
    wakes: board.pending[agent.name] ?? null,
    hooks: hooksOf(team, agent, install),
    ...onOtherMachine(agent.name),
  }));
  const unhooked = agents
    .filter(({ hooks }) => hooks !== "installed" && hooks !== "none")
    .map(({ name, hooks }) => `${name}'s hooks are ${hooks}. Run \`aipass doctor --fix\`.`);
  return {
    team: team.config.name,
    root: team.root,
    writer: beat ? { pid: beat.process.pid, since: beat.since } : null,
    agents,
    operator: counts(team, OPERATOR),
    pending: pendingChanges(team),
    paused: board.paused,
    limited: board.limited,
    held: board.held,
    grants: liveGrants(team.paths),
    machines: relay.machines,
    notLanding: queueObstacle(team) ?? null,
    problems: [...teamProblems(team), ...(install && !originalOf(team.root) ? unhooked : [])],
  };
}
