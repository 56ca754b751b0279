// What ties an agent's directory to the team: making it, and taking it out again.

import fs from "node:fs";
import { messageOf, refuse } from "../../base/errors";
import {
  lstatIfExists,
  readIfExists,
  realPath,
  removeFile,
  within,
  writeAtomic,
  writeIfAbsent,
} from "../../base/files";
import { elapsed, sleep } from "../../base/process";
import type { Caller } from "../../client/caller";
import { ping } from "../../client/link";
import { waitingIn } from "../../client/lookup";
import { runtimeOf } from "../../runtimes";
import { checkWirable, hookedAgents, installHooks, removeHooks } from "../../runtimes/wiring";
import { prepareWorktree } from "../../sandbox/git-access";
import { prepareConfinement } from "../../sandbox/prepare";
import { requireSetUp } from "../../team/install";
import { makeOutbox, removeOutbox } from "../../team/layout";
import { elsewhere } from "../../team/machines";
import { agentFile, teamPaths } from "../../team/paths";
import { otherTeamOf } from "../../team/place";
import { roleDir } from "../../team/skills";
import { type Agent, outboxOf, ownerOf, type Team, teamInForce } from "../../team/team";
import { carryOver } from "./moving";
import { identityFor, keepRole, namedRole } from "./roles";
import { checkWorktree, makeWorktree } from "./worktree";

function pointedRoot(dir: string): string | undefined {
  return readIfExists(agentFile(dir, "team-root"))?.toString().trim();
}

/** A worktree that was copied with the project points to the original, which has no claim on it. */
function otherOwner({ root }: Team, dir: string): string | undefined {
  const other = pointedRoot(dir);
  const claims = other && other !== root && fs.existsSync(teamPaths(other).local) && teamInForce(other);
  return claims && (!within(root, dir) || ownerOf(claims, dir)?.dir === dir) ? other : undefined;
}

export function checkFolderUsable(team: Team, agent: Agent): void {
  if (elsewhere(team, agent.name)) return;
  const { dir } = agent;
  if (realPath(agentFile(dir, "outbox")) !== agentFile(dir, "outbox")) {
    refuse(
      `The path ${agentFile(dir, "outbox")} goes through a link, which the writer never follows. Remove the link.`,
    );
  }
  if (lstatIfExists(dir)?.isDirectory() === false) refuse(`${dir} is a file. Give ${agent.name} a folder.`);
  const other = fs.existsSync(teamPaths(dir).local) ? dir : otherOwner(team, dir);
  if (other)
    refuse(
      `${dir} belongs to the team in ${other}. Give it another folder: aipass agent set ${agent.name} --dir FOLDER`,
    );
  if (agent.worktree) checkWorktree(team, agent);
  checkWirable({ team, agent, install: requireSetUp(team.paths) });
}

interface FolderOptions {
  /** The agent as it was, if its settings are being changed. */
  before?: Agent;
  /** For a missing identity.md, in place of its role's. */
  identity?: Buffer;
  /** Write nothing that the project could commit. */
  ignoredOnly?: boolean;
}

/** Makes what an agent's directory lacks, hooks included. It never overwrites a file, but keeps `team-root` true. */
export function setUpFolder(team: Team, agent: Agent, { before, identity, ignoredOnly }: FolderOptions): void {
  if (elsewhere(team, agent.name)) return void removeHooks(team, agent.name);
  checkFolderUsable(team, agent);
  const { dir } = agent;
  const setup = { team, agent, install: requireSetUp(team.paths) };
  if (agent.worktree) {
    makeWorktree(team, agent);
    prepareWorktree(agent);
    // The project may track a file where the hooks go.
    checkWirable(setup);
  }
  makeOutbox(dir);
  fs.mkdirSync(agentFile(dir, "memory"), { recursive: true });
  const role = agent.roleName && namedRole(team, agent.roleName);
  if (role && !ignoredOnly) keepRole(team, role);
  if (before && before.dir !== dir) carryOver(team, before, agent);
  if (agent.worktree || !ignoredOnly)
    writeIfAbsent(agentFile(dir, "identity.md"), identity ?? identityFor(team, agent));
  // A worktree has a copy of team.json, which must not pass for the team.
  if (agent.worktree || !within(team.root, dir)) writeAtomic(agentFile(dir, "team-root"), `${team.root}\n`);
  else if (pointedRoot(dir)) removeFile(agentFile(dir, "team-root"));
  if (agent.sandbox && runtimeOf(agent)) prepareConfinement(setup);
  installHooks(setup);
}

/** Returns what went wrong; one agent's trouble stops no other's. */
export function setUpFolders(team: Team, how: (agent: Agent) => FolderOptions = () => ({})): string[] {
  for (const gone of hookedAgents(team)) if (!team.agents.has(gone)) removeHooks(team, gone);
  return [...team.agents.values()].flatMap((agent) => {
    try {
      setUpFolder(team, agent, how(agent));
      if (agent.roleName && !how(agent).ignoredOnly && !namedRole(team, agent.roleName))
        refuse(
          `${agent.name}'s role is missing from ${roleDir(team, agent.roleName)}. Put it back: aipass agent set ${agent.name} --role FOLDER`,
        );
      return [];
    } catch (error) {
      return messageOf(error);
    }
  });
}

/** Takes out what ties a directory to the team. The identity and memory are the user's, and stay. */
export function detachFolder(team: Team, { name, dir }: Agent): void {
  removeHooks(team, name);
  if (pointedRoot(dir) === team.root) removeFile(agentFile(dir, "team-root"));
  if (!otherTeamOf(team.root, dir)) removeOutbox(dir);
}

/** Mail left in an outbox would be stranded, or go out later under the name of the folder's next owner. */
export async function awaitEmptyOutbox(operator: Caller, { name, dir }: Agent): Promise<void> {
  await ping(operator);
  if (otherTeamOf(operator.team.root, dir)) return;
  const until = elapsed() + 8000;
  while (waitingIn(operator.team, name).length) {
    if (elapsed() > until) refuse(`Mail still waits in ${outboxOf(operator.team, name)}. See \`aipass status\`.`);
    await sleep(50);
  }
}
