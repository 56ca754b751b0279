// What `init` does for a team whose project was copied, cleaned or switched to another branch.

import { randomUUID } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { lstatIfExists, realPath, removeFile, writeAtomic } from "../../base/files";
import { valueAt } from "../../base/tree";
import type { Caller, Place } from "../../client/caller";
import { stopWriter } from "../../client/control";
import { ask } from "../../client/link";
import type { identityRule } from "../../events/membership";
import type { separateRule } from "../../features/wake/copy";
import { backupOf, bringBack } from "../../team/backup";
import { changesBetween, withChanges } from "../../team/changes";
import { cameByCheckout } from "../../team/checkout";
import { formatConfig } from "../../team/config";
import { accessFile, elsewhere } from "../../team/machines";
import { agentFile, machineFile, teamPaths } from "../../team/paths";
import { otherTeamOf, recordPlace } from "../../team/place";
import { branchWithTeam } from "../../team/project-git";
import { clearEmptyQueued, putBackQueued } from "../../team/queued";
import { type Agent, members, readTeam, type Team, teamInForce } from "../../team/team";

/** Whether the team's files are on another branch. Git won't switch back to it over new files of the same names. */
export function isOnOtherBranch(place: Place, root: string): boolean {
  const { config } = teamPaths(root);
  if (!lstatIfExists(config)) return branchWithTeam(place, root) !== undefined;
  return cameByCheckout(config) && changesBetween(teamInForce(root)?.file, readTeam(root).file).length > 0;
}

/** Each step can be repeated, and the copy stays one until the last. */
export async function separate(operator: Caller): Promise<void> {
  const { root, paths, problem } = operator.team;
  const file = problem ? undefined : readTeam(root).file;
  if (valueAt(file, ["audit"]))
    writeAtomic(realPath(paths.config), formatConfig(withChanges(file, [{ key: ["audit"] }])), { durable: true });
  await ask<typeof separateRule>(operator, "separate", {});
  await stopWriter(operator.team);
  for (const it of [machineFile(paths), accessFile(paths)]) removeFile(it);
  for (const dir of [path.join(paths.local, "runs"), backupOf(root)?.home ?? []].flat())
    fs.rmSync(dir, { recursive: true, force: true });
  recordPlace(root, { id: randomUUID(), root });
}

const isOurs = (team: Team, { name, dir }: Agent): boolean => !elsewhere(team, name) && !otherTeamOf(team.root, dir);

/** Those whose folder has lost what `init` made in it. */
export function cleanedAgents(team: Team): Agent[] {
  const lacks = ({ dir }: Agent): boolean =>
    [agentFile(dir, "memory"), agentFile(dir, "outbox")].some((it) => !lstatIfExists(it));
  return [...team.agents.values()].filter((agent) => isOurs(team, agent) && lacks(agent));
}

/** The copies of refused mail, and these agents' roles. */
export function bringBackFolders(team: Team, agents: Agent[]): void {
  for (const member of members(team)) bringBack(team.root, path.join("mail", member, "refused"));
  for (const { roleName } of agents) if (roleName) bringBack(team.root, path.join("roles", roleName));
}

/** The identity.md that the audit last saw, for each of these agents that has none now. */
export async function lostIdentities(operator: Caller, agents: Agent[]): Promise<Map<string, Buffer>> {
  const lost = new Map<string, Buffer>();
  for (const { name, dir } of agents) {
    if (lstatIfExists(agentFile(dir, "identity.md"))) continue;
    const text = await ask<typeof identityRule>(operator, "identity", { agent: name });
    if (text) lost.set(name, Buffer.from(text, "base64"));
  }
  return lost;
}

export function putBackQueuedMail(team: Team): void {
  for (const member of members(team)) {
    const agent = team.agents.get(member);
    if (agent && !isOurs(team, agent)) continue;
    putBackQueued(team, member);
    clearEmptyQueued(team, member);
  }
}
