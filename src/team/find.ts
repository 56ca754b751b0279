import fs from "node:fs";
import path from "node:path";
import { fail, refuse } from "../base/errors";
import { ancestors, readIfExists, readJson, realPath, within } from "../base/files";
import { decodeText, oneLine } from "../base/text";
import { inMainCheckout } from "./checkout";
import { normalName, OPERATOR } from "./names";
import { agentFile, pathsOf, teamPaths } from "./paths";
import { originalOf } from "./place";
import { ownerOf, type Team, teamInForce } from "./team";
import { resolveDir } from "./worktrees";

export type Env = Record<string, string | undefined>;

function isTeamRoot(dir: string): boolean {
  const paths = teamPaths(dir);
  return fs.existsSync(paths.config) || fs.existsSync(paths.local);
}

/** The team whose agent's directory this is, if that lies inside it. */
function teamAround(dir: string): string | undefined {
  const root = ancestors(path.dirname(dir)).find((it) => fs.existsSync(teamPaths(it).inForce));
  const team = root === undefined ? undefined : teamInForce(root);
  return team && ownerOf(team, dir)?.dir === dir ? root : undefined;
}

function pointedTo(dir: string): string | undefined {
  const pointer = agentFile(dir, "team-root");
  const bytes = readIfExists(pointer);
  if (!bytes) return undefined;
  const root = realPath(decodeText(bytes)?.trim() ?? "", dir);
  // In a project that was copied or moved, it still points to where that was.
  const around = within(root, dir) ? undefined : teamAround(dir);
  if (around || isTeamRoot(root)) return around ?? root;
  return fail(`${pointer} points to ${root}, which holds no team. If the team has moved, run \`aipass init\` there.`);
}

function nearestRoot(from: string): string | undefined {
  for (const dir of ancestors(from)) {
    const pointed = pointedTo(dir);
    if (pointed) return pointed;
    if (!isTeamRoot(dir)) continue;
    // A linked worktree's own copy of team.json is not a second team.
    const main = inMainCheckout(dir);
    if (main && isTeamRoot(main)) return main;
    const outer = inMainCheckout(from);
    return (!main && outer && nearestRoot(outer)) || dir;
  }
  const main = inMainCheckout(from);
  return main && nearestRoot(main);
}

/** The copy of the team at `root` in which `dir` lies. Its agents' settings still name the original. */
export function copyAround(root: string, dir: string): string | undefined {
  const copy = within(root, dir) ? undefined : ancestors(dir).find((it) => fs.existsSync(pathsOf(it).local));
  return copy && originalOf(copy) === root ? copy : undefined;
}

/** By `AIPASS_TEAM`, then a `team-root` file, then a linked worktree's main checkout, then the nearest team.json. */
export function findRoot(cwd: string, env: Env): string | undefined {
  if (!env.AIPASS_TEAM) return nearestRoot(realPath(cwd));
  const root = realPath(env.AIPASS_TEAM, cwd);
  if (!isTeamRoot(root)) fail(`AIPASS_TEAM is ${root}, which holds no team. Correct it or unset it.`);
  return (pinnedAgent(env) && copyAround(root, realPath(cwd))) || root;
}

/** The agent that `AIPASS_AGENT` names, if it names one. */
export function pinnedAgent(env: Env): string | undefined {
  const name = normalName(env.AIPASS_AGENT ?? "");
  return name && name !== OPERATOR ? name : undefined;
}

/** A session or a script may still be at work in a folder whose agent is gone, or in a copy of an agent's folder. */
function checkIsOperators({ root, paths, config }: Team, cwd: string): void {
  const folders = ancestors(cwd).filter((it) => !within(it, root));
  const known = (folders.length && readJson<string[]>(paths.agentDirs)) || [];
  const former = new Set(known.map((dir) => resolveDir(root, dir)));
  const marks = ["identity.md", "team-root"] as const;
  const dir = folders.find((it) => former.has(it) || marks.some((mark) => fs.existsSync(agentFile(it, mark))));
  if (dir)
    refuse(
      `${oneLine(dir, 300)} is or was an agent's folder, but no agent of team ${config.name} has it now, so nobody can speak from there. The operator runs this in ${oneLine(root, 300)}.`,
    );
}

/** Whose outbox a caller uses. Only being able to write there makes it that member. */
export function whoIsCalling(team: Team, cwd: string, env: Env): string {
  if (!env.AIPASS_AGENT) {
    const real = realPath(cwd);
    const owner = ownerOf(team, real);
    if (!owner) checkIsOperators(team, real);
    return owner?.name ?? OPERATOR;
  }
  const name = pinnedAgent(env) ?? OPERATOR;
  if (name === OPERATOR || team.agents.has(name)) return name;
  return fail(`AIPASS_AGENT is ${oneLine(name)}, but team ${team.config.name} has no such agent. Ask the operator.`);
}
