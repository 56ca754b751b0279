// Who may touch what. It trusts the touches to be resolved, and asks the disk only whether a file is there.

import fs from "node:fs";
import path from "node:path";
import { ancestors, readJson, unlessMissing, within } from "../base/files";
import {
  AUTHORITY,
  closedFilesList,
  credentialStores,
  isAuthority,
  isClosedToReading,
  isConfined,
  isCovered,
  isGranted,
  lowerSteps,
  projectDenials,
  setsGit,
} from "../sandbox/policy";
import { branchPrefix, HELD_REFS, LANDED } from "../team/checkout";
import { PACKAGE_DIR } from "../team/install";
import { OPERATOR } from "../team/names";
import { isAmongKeys, keyFolders, ownerOf } from "../team/team";
import { CHECKS_FOLDER } from "../team/worktrees";
import type { Setting } from "./setting";
import { isKnown, type OtherAction, type Touch, UNKNOWN } from "./touch";

export interface Facts extends Setting {
  /** The system's temporary folders and the runtimes' scratch places. */
  scratch: () => string[];
}

export interface Objection {
  why:
    | "keys"
    | "closed"
    | "hidden"
    | "denied"
    | "mail"
    | "team"
    | "authority"
    | "git"
    | "theirs"
    | "outside"
    | "unknown"
    | Exclude<OtherAction, "run">;
  /** Who to write to. */
  owner: string;
  /** The touch's target, or the thing inside it that is objected to. */
  target: string;
}

/** An objection, or the ground on which a touch passes. */
export type Ruling = Objection | "read" | "own" | "granted" | "scratch" | "unknown";

const OWN_IN_AIPASS = ["memory", "outbox"];

export function isDevice(target: string): boolean {
  return /^\/(dev\/(null|zero|stdin|stdout|stderr|tty|fd\/\d+|(tcp|udp)\/[\w.:-]+\/\w+)|proc\/self\/fd\/\d+)$/.test(
    target,
  );
}

function inSomeTeam(target: string): boolean {
  const marks = (dir: string): string[] => ["audit", "team-root"].map((name) => path.join(dir, ".aipass", name));
  return ancestors(path.dirname(target)).some((dir) => marks(dir).some((mark) => fs.existsSync(mark)));
}

function closedFiles({ team, agent, env }: Facts): string[] {
  return (isConfined(agent, env) && readJson<string[]>(closedFilesList(team, agent))) || [];
}

function onPath(facts: Facts, action: Touch["action"], target: string): Ruling {
  const { team, agent, env, grants, scratch } = facts;
  const objection = (why: Objection["why"], owner = OPERATOR): Objection => ({ why, owner, target });
  if (isAmongKeys(team, target)) return objection("keys");
  // Where the operator has turned the sandbox off, the guard keeps no credential from a file tool either.
  const isWalled = env.AIPASS_TRUST ? env.AIPASS_TRUST !== "bypass" : agent.sandbox;
  if (action === "read") return isWalled && isClosedToReading(team, agent, env, target) ? objection("closed") : "read";
  if (isDevice(target)) return "scratch";
  if (action !== "stage" && isCovered(projectDenials(team, env).write, target)) return objection("denied");

  if (within(team.paths.home, target)) {
    const [folder, member = ""] = lowerSteps(team.paths.home, target);
    return folder === "mail" ? objection("mail", team.agents.has(member) ? member : OPERATOR) : objection("team");
  }
  if (target.split(path.sep).some((step) => step.startsWith(CHECKS_FOLDER))) return objection("team");
  const owner = ownerOf(team, target);
  const inside = lowerSteps(owner?.dir ?? team.root, target);
  const [first = "", second = ""] = inside;
  const ours = owner !== undefined || within(team.root, target);
  const isOwn = owner?.name === agent.name;

  if (isOwn && action === "stage") return closedFiles(facts).includes(target) ? objection("hidden") : "own";
  const dropsClone = isOwn && action === "remove" && first !== ".git" && inside.at(-1) === ".git";
  if (ours && setsGit(target) && !dropsClone) return objection("git");
  if (isOwn) {
    if (first === ".aipass") return OWN_IN_AIPASS.includes(second) ? "own" : objection("authority");
    // A .aipass further down would pass for another team's root.
    return isAuthority(inside) || inside.includes(".aipass") ? objection("authority") : "own";
  }
  // `shared` often covers node_modules, and the guard itself may be installed there.
  if (within(PACKAGE_DIR, target) && path.basename(path.dirname(PACKAGE_DIR)) === "node_modules")
    return objection("authority");
  if (isGranted(team, agent, grants, target)) return "granted";
  if (ours) return objection("theirs", owner?.name);
  return scratch().some((dir) => within(dir, target)) && !inSomeTeam(target) ? "scratch" : objection("outside");
}

/** The places where the ruling may differ from that on the folder around them. */
function innerPlaces(facts: Facts, { action, target }: Touch): string[] {
  const { team, env } = facts;
  if (action === "read") return [...keyFolders(team), ...credentialStores(env).filter((it) => fs.existsSync(it))];
  const dirs = [...team.agents.values()].map(({ dir }) => dir);
  // A formatter or `git restore` on its own directory is ordinary work, so only a removal reaches these.
  const names = action === "remove" ? [...AUTHORITY, ".aipass", ".git"] : [];
  const files = dirs.filter((dir) => within(target, dir)).flatMap((dir) => names.map((name) => path.join(dir, name)));
  const guard = action === "remove" ? [PACKAGE_DIR] : [];
  const closed = action === "stage" ? closedFiles(facts) : [];
  return [
    ...closed,
    ...dirs,
    team.paths.home,
    ...keyFolders(team),
    ...guard,
    ...files.filter((file) => fs.existsSync(file)),
  ];
}

/** Whether the first unknown step could be one on the way to where the agent may write, as in `../$NAME/src`. */
function mayLeadHome({ agent, scratch }: Facts, folder: string, rest: string): boolean {
  if (rest === UNKNOWN) return false;
  const pieces = (rest.toLowerCase().split(path.sep)[0] ?? "").split(UNKNOWN);
  return [agent.dir, ...scratch()].some((dir) => {
    const [step = ""] = lowerSteps(folder, dir);
    return within(folder, dir) && step.startsWith(pieces[0] ?? "") && step.endsWith(pieces.at(-1) ?? "");
  });
}

function onUnknown(facts: Facts, { action, target }: Touch): Ruling {
  const cut = target.lastIndexOf(path.sep, target.indexOf(UNKNOWN)) + 1;
  if (cut) {
    const ruling = onPath(facts, action, target);
    if (typeof ruling === "string") return ruling;
    if (!mayLeadHome(facts, path.resolve(target.slice(0, cut)), target.slice(cut))) return ruling;
  }
  const refused = facts.team.config.guard.strict && (action === "write" || action === "remove");
  return refused ? { why: "unknown", owner: OPERATOR, target } : "unknown";
}

/** Agents that share a checkout share its branches too, but not those of an agent in a worktree. */
function onBranch({ team, agent }: Facts, target: string): Ruling {
  const holder = [...team.agents.values()].find((it) => it.worktree && target.startsWith(branchPrefix(it.name)));
  const isOpen = holder
    ? holder.name === agent.name
    : !agent.worktree && target !== LANDED && !target.startsWith(HELD_REFS);
  return isOpen ? "own" : { why: "branch", owner: holder?.name ?? OPERATOR, target };
}

/** On a disk that ignores case, `agents/WEB` is `agents/web`. */
function asOnDisk({ team }: Facts, target: string): string {
  const inodeOf = (file: string): number | undefined => unlessMissing(() => fs.statSync(file))?.ino;
  const dirs = [team.root, ...[...team.agents.values()].map(({ dir }) => dir)];
  const same = dirs.find(
    (dir) =>
      !within(dir, target) &&
      within(dir.toLowerCase(), target.toLowerCase()) &&
      (inodeOf(dir) ?? -1) === inodeOf(target.slice(0, dir.length)),
  );
  return same ? same + target.slice(same.length) : target;
}

export function rulingOn(facts: Facts, touch: Touch): Ruling {
  const { action, target } = touch;
  if (action === "run") return "unknown";
  if (action === "branch") return onBranch(facts, target);
  if (action === "message") return { why: action, owner: target, target: touch.command };
  if (action === "impersonate" || action === "operate" || action === "leave" || action === "rewrite") {
    return { why: action, owner: OPERATOR, target };
  }
  if (!isKnown(target)) return onUnknown(facts, touch);
  const spelt = asOnDisk(facts, target);
  if (spelt !== target) return rulingOn(facts, { ...touch, target: spelt });
  const ruling = onPath(facts, action, target);
  if (typeof ruling !== "string" || !(touch.deep || action === "remove")) return ruling;
  const inner = innerPlaces(facts, touch).filter((it) => within(target, it));
  return inner.map((it) => onPath(facts, action, it)).find((it) => typeof it !== "string") ?? ruling;
}
