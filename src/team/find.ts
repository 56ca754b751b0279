import fs from "node:fs";
import { inMainCheckout } from "./checkout";
import { fail } from "./errors";
import { ancestors, readIfExists, realPath } from "./files";
import { normalName, OPERATOR } from "./names";
import { agentFile, teamPaths } from "./paths";
import { ownerOf, type Team } from "./team";
import { decodeText, oneLine } from "./text";

export type Env = Record<string, string | undefined>;

function isTeamRoot(dir: string): boolean {
  const paths = teamPaths(dir);
  return fs.existsSync(paths.config) || fs.existsSync(paths.local);
}

function pointedTo(dir: string): string | undefined {
  const pointer = agentFile(dir, "team-root");
  const bytes = readIfExists(pointer);
  if (!bytes) return undefined;
  const root = realPath(decodeText(bytes)?.trim() ?? "", dir);
  if (isTeamRoot(root)) return root;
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

/** By `AIPASS_TEAM`, then a `team-root` file, then a linked worktree's main checkout, then the nearest team.json. */
export function findRoot(cwd: string, env: Env): string | undefined {
  if (!env.AIPASS_TEAM) return nearestRoot(realPath(cwd));
  const root = realPath(env.AIPASS_TEAM, cwd);
  return isTeamRoot(root) ? root : fail(`AIPASS_TEAM is ${root}, which holds no team. Correct it or unset it.`);
}

/** The agent that `AIPASS_AGENT` names, if it names one. */
export function pinnedAgent(env: Env): string | undefined {
  const name = normalName(env.AIPASS_AGENT ?? "");
  return name && name !== OPERATOR ? name : undefined;
}

/** Whose outbox a caller uses. Only being able to write there makes it that member. */
export function whoIsCalling(team: Team, cwd: string, env: Env): string {
  if (!env.AIPASS_AGENT) return ownerOf(team, realPath(cwd))?.name ?? OPERATOR;
  const name = pinnedAgent(env) ?? OPERATOR;
  if (name === OPERATOR || team.agents.has(name)) return name;
  return fail(`AIPASS_AGENT is ${oneLine(name)}, but team ${team.config.name} has no such agent. Ask the operator.`);
}
