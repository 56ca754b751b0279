// Who may touch what. Pure: the facts are gathered beforehand.
import path from "node:path";
import { within } from "../team/files";
import { OPERATOR } from "../team/names";
import { type Agent, ownerOf, type Team } from "../team/team";
import type { Touch } from "./touch";

export interface Facts {
  team: Team;
  agent: Agent;
  /** The system's temporary folders and the runtimes' scratch places. */
  scratch: string[];
}

export interface Objection {
  why: "keys" | "mail" | "team" | "authority" | "git" | "theirs" | "outside";
  /** Who to write to. */
  owner: string;
}

/** At the top of an agent's directory, these set what it may do. Lower case: some file systems ignore case. */
const AUTHORITY = [
  "agents.md",
  "agents.override.md",
  "claude.md",
  "claude.local.md",
  ".mcp.json",
  ".claude",
  ".codex",
  ".pi",
];
const OWN_IN_AIPASS = ["memory", "outbox"];
const DEVICES = /^\/dev\/(null|stdout|stderr|tty|fd\/\d+)$/;

function steps(from: string, target: string): string[] {
  return path.relative(from, target).toLowerCase().split(path.sep);
}

function globSource(glob: string): string {
  const pieces: Record<string, string> = { "**/": "(.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]", "{": "(", "}": ")" };
  return glob
    .replace(/\*\*\/?|[*?{}.+^$()|[\]\\]/g, (piece) => pieces[piece] ?? `\\${piece}`)
    .replace(/,(?=[^(]*\))/g, "|");
}

/** A grant is a path or a glob from the team root, and covers all that lies below a match. */
export function covers(root: string, grant: string, target: string): boolean {
  if (within(path.resolve(root, grant), target)) return true;
  const slashed = (text: string): string => text.replaceAll(path.sep, "/");
  const subject = slashed(path.isAbsolute(grant) ? target : path.relative(root, target));
  if (subject.startsWith("../") && !grant.startsWith("../")) return false;
  const glob = path.posix.normalize(slashed(grant)).replace(/\/$/, "");
  const balanced = glob.split("{").length === glob.split("}").length;
  return balanced && new RegExp(`^${globSource(glob)}(/|$)`).test(subject);
}

function setsGit(target: string): boolean {
  return /(^|[\\/])\.git([\\/](modules[\\/].+[\\/]|worktrees[\\/][^\\/]+[\\/])?(hooks([\\/].*)?|config(\.worktree)?))?$/i.test(
    target,
  );
}

export function objectionTo({ team, agent, scratch }: Facts, { access, path: target }: Touch): Objection | undefined {
  const operator = (why: Objection["why"]): Objection => ({ why, owner: OPERATOR });
  if (within(team.paths.keys.toLowerCase(), target.toLowerCase())) return operator("keys");
  if (access === "read" || DEVICES.test(target)) return undefined;

  if (within(team.paths.home, target)) {
    const [folder, member = ""] = steps(team.paths.home, target);
    return folder === "mail" ? { why: "mail", owner: team.agents.has(member) ? member : OPERATOR } : operator("team");
  }
  const owner = ownerOf(team, target);
  const inside = steps(owner?.dir ?? team.root, target);
  const [first = "", second = ""] = inside;
  const theirs: Objection = { why: "theirs", owner: owner?.name ?? OPERATOR };
  const ours = owner !== undefined || within(team.root, target);

  if (ours && setsGit(target)) return operator("git");
  if (owner === agent) {
    if (first === ".aipass") return OWN_IN_AIPASS.includes(second) ? undefined : operator("authority");
    // A .aipass further down would pass for another team's root.
    return AUTHORITY.includes(first) || inside.includes(".aipass") ? operator("authority") : undefined;
  }
  const granted = [...agent.writes, ...team.config.shared].some((grant) => covers(team.root, grant, target));
  // No grant covers a .aipass, or the files that the runtimes take their orders from.
  if (granted && !inside.includes(".aipass") && !AUTHORITY.includes(first) && !setsGit(target)) return undefined;
  if (ours) return theirs;
  return scratch.some((dir) => within(dir, target)) && !inside.includes(".aipass") ? undefined : operator("outside");
}
