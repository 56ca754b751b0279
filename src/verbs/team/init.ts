import fs from "node:fs";
import path from "node:path";
import { createAudit } from "../../audit/create";
import { messageOf, refuse } from "../../base/errors";
import { ancestors, realPath, writeIfAbsent } from "../../base/files";
import { oneLine } from "../../base/text";
import { type Caller, type Place, requireOperator } from "../../client/caller";
import { stopWriter } from "../../client/control";
import { ping } from "../../client/link";
import { bringBackAudit, hasBackup } from "../../team/backup";
import { CLIENT_NAMES } from "../../team/clients";
import { type ConfigFile, formatConfig } from "../../team/config";
import { settingsToRecord } from "../../team/environment";
import { findRoot } from "../../team/find";
import { findProgram, recordedInstall, recordInstall, warmCodeCache } from "../../team/install";
import { makeHome } from "../../team/layout";
import { NAME, NAME_RULE, nameFrom, OPERATOR } from "../../team/names";
import { teamPaths } from "../../team/paths";
import { originalOf } from "../../team/place";
import { baseOf, projectGit } from "../../team/project-git";
import { type Agent, loadTeam, pendingChanges, readTeam, teamInForce } from "../../team/team";
import type { InputOf } from "../fields";
import * as field from "../fields";
import { restoreMemory } from "../knowledge/memory";
import type { LandingLines } from "../landing/proposing";
import { proposedLines } from "../landing/proposing";
import { keepFormattersOut } from "./advice";
import { setUpFolders } from "./agent-folders";
import { addAgents, setSetting } from "./agents";
import { unownedPackages, type WorkspacePackage } from "./packages";
import { installPack, readPack, withWorkers } from "./packs";
import {
  bringBackFolders,
  cleanedAgents,
  isOnOtherBranch,
  lostIdentities,
  putBackQueuedMail,
  separate,
} from "./recovering";
import { namedRole, seedRoles } from "./roles";
import { accept, editTeam } from "./settings";
import { status } from "./status";
import { workspacePaths, workspaceProblems } from "./workspace";
import { bringWorktreesAlong } from "./worktree";

export const initFields = {
  /** The folder's name unless given. */
  name: field.text("--name <team>", "the team's name (default: the folder's)"),
  /** `pair`, `crew` or a pack's folder, whose agents, roles and lessons are added. */
  pack: field.text("--pack <pack>", "add a pack's agents, roles and lessons: pair, crew or a folder"),
  /** The further ones are developer-2, developer-3 and so on. */
  workers: field.count("--workers <n>", "how many developers the pack adds (default: 1)"),
  workspaces: field.toggle("--workspaces", "add an agent for each package of a monorepo", {
    flags: [field.toggle("--no-workspaces", "don't offer to")],
  }),
  /** For the agents that `pack` and `workspaces` add. */
  runtime: field.choice(CLIENT_NAMES, "--runtime <runtime>", "what runs the agents that it adds"),
  here: field.toggle("--here", "make a separate team even inside another"),
};

export type InitOptions = InputOf<typeof initFields>;

export interface Initialised {
  team: string;
  root: string;
  /** `cloned`: only team.json was there, so this is a new mailbox for a team that exists elsewhere. */
  outcome: "created" | "cloned" | "refreshed";
  /** The history and the keys were gone, as after `git clean -ffdx`, and are back. */
  recovered?: true;
  /** This was a copy of the team in that folder, and is now a team of its own. */
  copyOf?: string;
  problems: string[];
  /** The agents that `pack` and `workspaces` added. */
  added: string[];
  /** The packages of a monorepo that have no agent. */
  packages: WorkspacePackage[];
  /** The settings that `pack` chose from the project's files. */
  landing?: LandingLines & { base?: string };
}

/** Also brings back what a `git clean` took from the agents' folders. */
async function setUpAgents(operator: Caller, cleaned: Agent[], ignoredOnly: boolean): Promise<string[]> {
  const team = loadTeam(operator.team.root);
  bringBackFolders(team, cleaned.length && !ignoredOnly ? [...team.agents.values()] : []);
  const identities = await lostIdentities(operator, cleaned);
  const problems = setUpFolders(team, ({ name }) => ({ identity: identities.get(name), ignoredOnly }));
  await restoreMemory(
    operator,
    cleaned.filter(({ worktree }) => worktree || !ignoredOnly),
  );
  putBackQueuedMail(team);
  return problems;
}

async function addForPackages(operator: Caller, { runtime }: InitOptions): Promise<Agent[]> {
  const team = loadTeam(operator.team.root);
  const wanted = unownedPackages(team).map(({ name, dir, role }) => [name, { dir, role, runtime }]);
  return addAgents({ ...operator, team, cwd: team.root }, Object.fromEntries(wanted));
}

/** Unless the team has settings for landing already. */
async function chooseLanding(operator: Caller, base: string): Promise<Initialised["landing"]> {
  const { root } = operator.team;
  if (readTeam(root).file.landing) return undefined;
  const landing = { ...proposedLines(root), base };
  await editTeam(operator, () => [{ key: ["landing"], value: JSON.parse(JSON.stringify(landing)) }]);
  return landing;
}

/** A clone has the roles, but a mailbox of its own, which has yet to hear of their lessons. */
async function seedClone(operator: Caller): Promise<void> {
  const names = new Set([...operator.team.agents.values()].flatMap(({ roleName }) => roleName ?? []));
  await seedRoles(
    operator,
    [...names].flatMap((name) => namedRole(operator.team, name) ?? []),
  );
}

/**
 * Makes a team, or whatever an existing one lacks. Safe to repeat.
 * `join` is given where the team's mail comes from elsewhere, and runs before any agent is set up.
 */
export async function init(place: Place, options: InitOptions, join?: () => Promise<void>): Promise<Initialised> {
  requireOperator(place);
  const name = options.name?.toLowerCase();
  if (name !== undefined && !NAME.test(name))
    refuse(`"${oneLine(name, 70)}" can't be a team's name. Use ${NAME_RULE}.`);
  const cwd = realPath(path.resolve(place.cwd));
  const root = (options.here ? undefined : (findRoot(cwd, place.env) ?? ancestors(cwd).find(hasBackup))) ?? cwd;
  if (options.workers !== undefined && options.pack === undefined) refuse("--workers is for a pack. Add --pack crew.");
  const pack = options.pack === undefined ? undefined : withWorkers(readPack(options.pack, cwd, root), options.workers);
  const paths = teamPaths(root);
  const recovered = bringBackAudit(root);
  const setUp = fs.existsSync(paths.local);
  const fresh: ConfigFile = {
    $schema: "./team.schema.json",
    version: 1,
    name: name ?? nameFrom(path.basename(root)) ?? "team",
    agents: {},
  };
  const shared = workspacePaths(root);
  if (shared.length) fresh.shared = shared;
  const inForce = teamInForce(root);
  const otherBranch = inForce !== undefined && isOnOtherBranch(place, root);
  const written = !otherBranch && writeIfAbsent(paths.config, formatConfig(inForce?.file ?? fresh));
  const team = otherBranch ? inForce : readTeam(root);
  const renamed = name !== undefined && name !== team.config.name;
  if (renamed && root !== cwd) {
    refuse(`This folder is in team ${team.config.name} (${root}). For a separate team here, add --here.`);
  }

  makeHome(paths);
  if (!otherBranch) keepFormattersOut(team);
  bringWorktreesAlong(team);
  await createAudit(paths.git);
  const settings = settingsToRecord(place.env, place.cwd);
  const dropped = Object.keys(settingsToRecord(recordedInstall(paths)?.env ?? {})).filter((name) => !place.env[name]);
  if (recordInstall(paths, place.env, settings)) await stopWriter(team);
  warmCodeCache();
  const operator = { ...place, team, name: OPERATOR };
  const copyOf = originalOf(root);
  if (copyOf) await separate(operator);
  const git = findProgram("git", place.env) ? projectGit(place, team) : undefined;
  const base = git && baseOf(team, git);
  await ping(operator);
  // Setting up a clone is the operator's word for where its agents live, but not for what they may run.
  if (!setUp)
    await accept(
      operator,
      pendingChanges(team).filter(({ key }) => key[2] === "dir" || key[1] === "base"),
    );
  await join?.();
  const problems = await setUpAgents(operator, cleanedAgents(loadTeam(root)), otherBranch);
  if (dropped.length)
    problems.push(`Runs no longer get ${dropped.join(", ")}. If they need that, run \`aipass init\` where it is set.`);
  if (team.config.relay?.home && !loadTeam(root).machine)
    problems.push("team.json names a relay. To share the team's mail, run `aipass machine join NAME`.");
  await ping(operator);
  if (renamed) await setSetting(operator, "name", name);
  const outcome = setUp ? "refreshed" : written ? "created" : "cloned";
  if (outcome === "cloned" && !join && team.config.audit?.mirror) {
    problems.push(
      "team.json names a mirror. To bring back the mail that it holds, run `aipass restore` before sending any.",
    );
  }
  if (outcome === "cloned" && !join) await seedClone(operator).catch((error) => problems.push(messageOf(error)));
  const added = [
    ...(pack ? await installPack(operator, pack, options.runtime ? { runtime: options.runtime } : {}) : []),
    ...(options.workspaces ? await addForPackages(operator, options) : []),
  ].map((agent) => agent.name);
  const landing = pack && base ? await chooseLanding(operator, base) : undefined;
  const after = loadTeam(root);
  if (options.workspaces && !after.agents.size)
    problems.push("No workspace packages were found, so no agent was added.");
  problems.push(...workspaceProblems(root), ...status(after).problems);
  const done = {
    outcome,
    ...(recovered && { recovered }),
    ...(copyOf && { copyOf }),
    ...(landing && { landing }),
  } as const;
  return { team: name ?? team.config.name, root, ...done, problems, added, packages: unownedPackages(after) };
}
