// What the sandbox stopped, read from a command's output. That is the agent's own text, so each find is checked
// against the policy, and it only ever leads to a suggestion.

import path from "node:path";
import { ancestors, lstatIfExists, readIfExists, realPath, within } from "../base/files";
import { matches } from "../base/globs";
import { oneLine, shellWord } from "../base/text";
import type { Env } from "../team/find";
import { OPERATOR } from "../team/names";
import { type Agent, isAmongKeys, ownerOf, type Team, teamPath } from "../team/team";
import { type Confinement, readsAndReach } from "./confinement";
import {
  type AgentSetup,
  allowedNow,
  homeFolder,
  isClosedToReading,
  isGranted,
  isProtected,
  MAY_BE_STOPPED,
} from "./policy";

export const STOP_KINDS = ["write", "read", "host", "port"] as const;

export interface Stop {
  kind: (typeof STOP_KINDS)[number];
  target: string;
  /** Whom to ask. */
  owner: string;
}

const HOST = /(?:network-outbound |Network access to \\?"|resolve host: |ENOTFOUND |EAI_AGAIN )([a-z\d][\w.-]{0,200})/i;
const PORT = /(?:127\.0\.0\.1|localhost|::1)\W{1,12}(?:port )?(\d{2,5})\b/i;
const MAX_STOPS = 3;

/** Each word of a line that could be a path, the likeliest first. */
function pathsIn(line: string, cwd: string): string[] {
  const quoted = [...line.matchAll(/['"‘]([^'"‘’]{1,500})['"’]/g)].map((match) => match[1] ?? "");
  const bare = line.split(/\s+/).flatMap((word) => /^([^'"‘]*\/[^'"]*?)[:,.]?$/.exec(word)?.[1] ?? []);
  return [...quoted, ...bare.reverse()].filter((it) => !it.includes("\0")).map((it) => realPath(it, cwd));
}

function stopIn({ team, agent, install }: AgentSetup, line: string, cwd: string, reach: () => Reach): Stop | undefined {
  const host = HOST.exec(line)?.[1]?.toLowerCase();
  if (host && !reach().domains.some((it) => matches(it.replace(/:\d+$/, ""), host)) && host !== "127.0.0.1")
    return { kind: "host", target: host, owner: OPERATOR };
  const port = /refused|failed to connect/i.test(line) ? Number(PORT.exec(line)?.[1]) : 0;
  if (port && !reach().ports.includes(port) && isListening(port))
    return { kind: "port", target: String(port), owner: OPERATOR };
  const isWrite = /EROFS|read-only file system|not permitted/i.test(line);
  for (const target of pathsIn(line, cwd)) {
    if (isAmongKeys(team, target)) continue;
    if (isClosedToReading(team, agent, install.env, target)) return { kind: "read", target, owner: OPERATOR };
    const owner = ownerOf(team, target)?.name ?? OPERATOR;
    if (isWrite && owner !== agent.name) return { kind: "write", target, owner };
  }
  return undefined;
}

type Reach = Pick<Confinement, "domains" | "ports">;

/** On the host. A test's own server that is down is no matter for the operator. */
function isListening(port: number): boolean {
  const listening = new RegExp(`:${port.toString(16).padStart(4, "0")} 0+:0000 0A`, "i");
  return ["tcp", "tcp6"].some((table) => listening.test(readIfExists(`/proc/net/${table}`)?.toString() ?? ""));
}

export function stopsIn(setup: AgentSetup, output: string, cwd: string): Stop[] {
  let known: Reach | undefined;
  const reach = (): Reach => (known ??= readsAndReach(setup));
  const suspects = output
    .split("\n")
    .filter((line) => MAY_BE_STOPPED.test(line))
    .slice(0, 50);
  const stops = suspects.flatMap((line) => stopIn(setup, line.slice(0, 2000), cwd, reach) ?? []);
  return [...new Map(stops.map((stop) => [stop.target, stop])).values()].slice(0, MAX_STOPS);
}

export function stopText(team: Team, { kind, target }: Omit<Stop, "owner">): string {
  const shown = oneLine(path.isAbsolute(target) ? teamPath(team.root, target) : target, 200);
  return {
    write: `a write to ${shown}`,
    read: `reading ${shown}`,
    host: `a connection to ${shown}`,
    port: `a connection to port ${shown}`,
  }[kind];
}

/** For the model. */
export function stopAdvice(team: Team, stop: Stop): string {
  const temp = /^\/(var\/|private\/)?tmp\//.test(stop.target) && !within(team.root, stop.target);
  const ask = `aipass email @${stop.owner} "SUBJECT" "what you need, and why"`;
  return `The sandbox stopped ${stopText(team, stop)}. ${temp ? "Use $TMPDIR for temporary files." : `Don't work round it. If you need it, ask: ${ask}`}`;
}

/** The operator's command that opens it. None if it is open by now, or if nothing can open it. */
export function openingCommand(
  team: Team,
  agent: Agent,
  env: Env,
  { kind, target }: Omit<Stop, "owner">,
): string | undefined {
  if (kind === "write") {
    const isMoot = isProtected(team, target) || isGranted(team, agent, allowedNow(team, agent), target);
    // A sandbox can open only what exists.
    const there = ancestors(target).find((it) => lstatIfExists(it)) ?? target;
    const isTooWide = [team.root, homeFolder(env)].some((dir) => within(there, dir)) && there !== target;
    const allow = `aipass allow @${agent.name} ${shellWord(isTooWide ? target : there)} --for 1d`;
    return isMoot ? undefined : isTooWide ? `touch ${shellWord(target)} && ${allow}` : allow;
  }
  const key = ({ read: "reads", host: "domains", port: "ports" } as const)[kind];
  const had = agent[key].map(String);
  const isOpen = kind === "read" ? !isClosedToReading(team, agent, env, target) : had.includes(target);
  const flags = [...had, target].map((it) => `--${key} ${shellWord(it)}`);
  return isOpen ? undefined : `aipass agent set ${agent.name} ${flags.join(" ")}`;
}

/** As the audit records it, beside the guard's refusals. */
export function refusalOf({ kind, owner, target }: Stop): { tool: string; why: string; owner: string; target: string } {
  return { tool: "sandbox", why: kind, owner, target };
}
