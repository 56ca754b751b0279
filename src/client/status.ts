import fs from "node:fs";
import { outboxKind } from "../message/request";
import { type Change, describeChange, gatedChanges } from "../team/changes";
import { messageOf } from "../team/errors";
import { listIfExists } from "../team/files";
import { epochHolder, liveHeartbeat } from "../team/heartbeat";
import { readInstall } from "../team/install";
import { OPERATOR } from "../team/names";
import { liveness } from "../team/process";
import { type Agent, members, outboxOf, type Team, teamInForce } from "../team/team";
import { oneLine } from "../team/text";
import type { Caller } from "./caller";
import { listMail } from "./maildir";
import { waitingIn } from "./reading";

/** Someone who can be written to. */
export interface Contact {
  name: string;
  role: string;
  /** The directory that it owns. The operator's is the team root. */
  dir: string;
  manager: boolean;
}

export interface Counts {
  unread: number;
  /** Unread, or read and not closed. */
  open: number;
  /** Files in its outbox that the writer has yet to take. */
  queued: number;
}

export interface Status {
  team: string;
  root: string;
  writer: { pid: number; since: string } | null;
  agents: (Agent & Counts)[];
  operator: Counts;
  /** Changes to team.json that wait for `aipass config accept`. */
  pending: Change[];
  problems: string[];
}

export function contacts(team: Team): Contact[] {
  const agents = [...team.agents.values()].map(({ name, role, dir, manager }) => ({ name, role, dir, manager }));
  return [...agents, { name: OPERATOR, role: "the human", dir: team.root, manager: false }];
}

export interface Identity extends Contact {
  team: string;
  root: string;
}

export function whoami({ team, name }: Caller): Identity {
  const me = contacts(team).find((contact) => contact.name === name) as Contact;
  return { ...me, team: team.config.name, root: team.root };
}

export function pendingChanges(team: Team): Change[] {
  return gatedChanges(teamInForce(team.root)?.file, team.file);
}

function counts(team: Team, member: string): Counts {
  const open = listMail(team.paths, member, ["new", "read"]);
  const unread = open.filter(({ state }) => state === "new").length;
  return { unread, open: open.length, queued: waitingIn(team, member).length };
}

function strayFiles(team: Team, member: string): string[] {
  try {
    const names = listIfExists(outboxOf(team, member));
    const [stray] = names.filter((name) => !name.startsWith(".") && !name.endsWith(".refused") && !outboxKind(name));
    return stray ? [`${oneLine(stray)} in ${member}'s outbox is ignored. A message's name ends in .md.`] : [];
  } catch {
    return [];
  }
}

function problemsOf(team: Team, running: boolean): string[] {
  const problems = team.problem ? [`${team.problem} The last good team.json stays in force.`] : [];
  try {
    readInstall(team.paths);
  } catch (error) {
    problems.push(messageOf(error));
  }
  const holder = running ? undefined : epochHolder(team.paths);
  if (holder && liveness(holder) === "alive") {
    problems.push(`The writer (pid ${holder.pid}) doesn't answer. \`aipass writer stop\` ends it.`);
  }
  for (const { name, dir } of team.agents.values()) {
    if (!fs.existsSync(dir)) problems.push(`${name}'s directory ${dir} is missing. \`aipass init\` makes it.`);
  }
  return [...problems, ...members(team).flatMap((member) => strayFiles(team, member))];
}

/** Starts nothing. */
export function status(team: Team): Status {
  const beat = liveHeartbeat(team.paths);
  const pending = pendingChanges(team);
  const waits = pending.map(
    (it) => `A change to team.json waits for \`aipass config accept\`: ${describeChange(it, 300)}`,
  );
  return {
    team: team.config.name,
    root: team.root,
    writer: beat ? { pid: beat.process.pid, since: beat.since } : null,
    agents: [...team.agents.values()].map((agent) => ({ ...agent, ...counts(team, agent.name) })),
    operator: counts(team, OPERATOR),
    pending,
    problems: [...problemsOf(team, beat !== undefined), ...waits, ...(beat?.problems ?? [])],
  };
}
