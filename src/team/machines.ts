// Which machine each member is on. A team on one machine has no `machine`, and everyone is here.
import path from "node:path";
import { readJson } from "../base/files";
import { liveHeartbeat } from "./heartbeat";
import { OPERATOR } from "./names";
import type { TeamPaths } from "./paths";
import type { Activity } from "./presence";
import type { Team } from "./team";

/** Holds what NATS asks for. No member's name has an underscore. */
export function accessFile(paths: TeamPaths): string {
  return path.join(paths.keys, "relay_access.json");
}

/** The texts of the files that the operator gave. */
export interface Access {
  creds?: string;
  token?: string;
  user?: string;
  password?: string;
  ca?: string;
  cert?: string;
  key?: string;
}

export function homeOf({ config }: Pick<Team, "config">): string {
  return config.relay?.home ?? "";
}

export function isAwayFromHome(team: Team): boolean {
  return team.machine !== undefined && team.machine !== homeOf(team);
}

/** The machine that may speak as this member. The operator's is the home machine. */
export function hostOf(team: Team, member: string): string | undefined {
  const agent = team.agents.get(member);
  return agent || member === OPERATOR ? (agent?.host ?? homeOf(team)) : undefined;
}

/** The machine of an agent that is not on this one. */
export function elsewhere(team: Team, member: string): string | undefined {
  const host = team.machine && member !== OPERATOR ? hostOf(team, member) : undefined;
  return host === team.machine ? undefined : host;
}

/** What a machine says of one of its agents. */
export interface Sighting {
  state: Activity | "stopped";
  unread: number;
  open: number;
}

export interface Machine {
  name: string;
  home: boolean;
  here: boolean;
  /** `unapproved`: team.json names it, or it has asked to join, but it has no certificate. */
  state: "online" | "offline" | "unapproved" | "revoked";
  /** When it was last heard from, since this writer started. */
  seen: string | null;
  /** What this machine has for it that it has not confirmed: not yet handed to the relay, and handed over. */
  backlog: { waiting: number; relayed: number };
  /** It runs an aipass-mail that seals nothing, so it counts as offline until it is upgraded. */
  outdated?: true;
}

export const CONNECTING = "the link is not up yet";

/** The writer keeps it up to date. */
export interface MachineBoard {
  /** Why the relay can't be reached; null while it can. */
  down: string | null;
  machines: Machine[];
  /** Of the machines that are online. */
  agents: Record<string, Sighting>;
  /** Until this time, in milliseconds, silence means absence. None while the writer has not listened for long enough. */
  sureUntil?: number;
  /** The others know this machine by a later key than it has. */
  keyLost?: true;
}

export function machineBoardFile(paths: TeamPaths): string {
  return path.join(paths.run, "machines.json");
}

/** With no writer, what the last one left, and nobody is online. */
export function machineBoard({ paths, machine }: Team): MachineBoard {
  const board = machine ? readJson<MachineBoard>(machineBoardFile(paths)) : undefined;
  if (!board) return { down: null, machines: [], agents: {} };
  if (liveHeartbeat(paths)) return board;
  const machines = board.machines.map((it): Machine => (it.state === "online" ? { ...it, state: "offline" } : it));
  return { down: "no writer is running", machines, agents: {} };
}

function keyLostProblem(team: Team): string {
  const then = isAwayFromHome(team)
    ? `\`aipass machine join ${team.machine}\`, and approve that on ${homeOf(team)}. Mail that was delivered since the backup does not come again`
    : `\`aipass machine home ${team.machine}\`, and accept the new team.json on the others`;
  return `${team.machine} was put back from before its team key was rotated, so no mail crosses and it lacks all that happened since. Use a later backup, or run \`aipass keys rotate team\`, then ${then}.`;
}

export function machineProblems(team: Team): string[] {
  const { machine, config, paths } = team;
  const hosted = [...team.agents.values()].find(({ host }) => host);
  if (!config.relay?.home && hosted)
    return [
      `${hosted.name} has a host, but the team has no relay, so it runs here. See \`aipass machine home --help\`.`,
    ];
  if (!machine) return [];
  const { machines, keyLost } = machineBoard(team);
  const problems = machines.flatMap(({ name, here, state, backlog, outdated }) => {
    if (outdated)
      return `${name} runs an older aipass-mail, which can't seal mail, so mail to and from it waits. Upgrade the package there.`;
    if (here && keyLost) return keyLostProblem(team);
    if (here && state === "unapproved")
      return name === homeOf(team)
        ? `The team key here is not team.json's, so no mail crosses. If this is ${name}: aipass machine home ${name}`
        : `${name} is not approved yet. \`aipass machine join ${name}\` says how.`;
    if (here && state === "revoked") return `${name} was revoked on ${homeOf(team)}, so no mail crosses.`;
    const stranded = machine === homeOf(team) && state === "unapproved" && backlog.waiting > 0;
    return stranded ? `Mail waits for ${name}, which has not joined. There: aipass machine join ${name}` : [];
  });
  return liveHeartbeat(paths)
    ? problems
    : [...problems, "With no writer, no mail comes from other machines. Run `aipass writer start`."];
}
