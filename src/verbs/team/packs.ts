// A pack is a folder of roles and the team that they form. It has no field for a command, trust, a grant or env.
import fs from "node:fs";
import path from "node:path";
import * as v from "valibot";
import { refuse } from "../../base/errors";
import { listIfExists, realPath, within, writeIfAbsent } from "../../base/files";
import { oneLine } from "../../base/text";
import { valueAt } from "../../base/tree";
import type { Caller } from "../../client/caller";
import type { LessonContent } from "../../features/knowledge/lesson";
import { type AgentSettings, checkConfig, checkVersion, parseStrictJson } from "../../team/config";
import { NAME, normalName } from "../../team/names";
import { agentFile } from "../../team/paths";
import { type Agent, loadTeam } from "../../team/team";
import { seedLessons } from "../knowledge/lessons";
import { addAgents } from "./agents";
import { namesIn, parsed, readFolder, subfolder, textOf } from "./folder";
import {
  checkRole,
  identityText,
  keepRole,
  lessonsIn,
  namedRole,
  type Role,
  roleFrom,
  seedRoles,
  settingsOf,
  shippedRole,
  TEMPLATES,
} from "./roles";
import { requireCommit } from "./worktree";

export const PACK_FILE = "pack.json";
export const PACKED_SETTINGS = ["role", "roleName", "dir", "worktree", "manager", "runtime"] as const;

const MOST_WORKERS = 50;

export interface Pack {
  name: string;
  agents: Record<string, AgentSettings>;
  roles: Role[];
  /** Instructions for single agents, in place of their role's. */
  identities: Map<string, string>;
  lessons: LessonContent[];
}

/** No dot-folder either: whoever owns .github or .husky decides what runs. */
export function isPackableDir(dir: string): boolean {
  return !/^([\\/~]|\w:)/.test(dir) && dir.split(/[\\/]/).every((step) => !/^(\.|node_modules$)/i.test(step));
}

function parseAgents(bytes: Buffer): Pack["agents"] {
  const file = parseStrictJson(bytes);
  checkVersion(file);
  const only = (tree: unknown, keys: readonly string[], where: string): void => {
    const extra = Object.keys(tree ?? {}).find((key) => !keys.includes(key));
    if (extra) refuse(`a pack can't set ${oneLine(where + extra)}. The settings there: ${keys.join(", ")}.`);
  };
  if (!v.is(v.object({ agents: v.looseObject({}) }), file))
    refuse('it needs agents, such as {"version": 1, "agents": {"web": {}}}.');
  only(file, ["version", "agents"], "");
  for (const name of Object.keys(file.agents)) only(file.agents[name], PACKED_SETTINGS, `agents.${name}.`);
  for (const [name, { dir, runtime }] of Object.entries(checkConfig({ ...file, name: "pack" }).agents)) {
    if (runtime === "command") refuse(`a pack can't bring a command, so ${name}'s runtime can't be command.`);
    if (dir && !isPackableDir(dir)) refuse(`${name}'s dir must lie in the project, in no dot-folder or node_modules.`);
  }
  return valueAt(file, ["agents"]) as Pack["agents"];
}

function packDir(typed: string, cwd: string): string {
  const shipped = listIfExists(path.join(TEMPLATES, "packs"));
  if (shipped.includes(typed)) return path.join(TEMPLATES, "packs", typed);
  const dir = realPath(path.basename(typed) === PACK_FILE ? path.dirname(typed) : typed, cwd);
  if (typed && fs.existsSync(path.join(dir, PACK_FILE))) return dir;
  return refuse(
    `There is no pack "${oneLine(typed, 300)}". Give ${shipped.join(", ")} or a folder with a ${PACK_FILE}.`,
  );
}

/** Reads and checks all of it, for a team at `root`. Changes nothing. */
export function readPack(typed: string, cwd: string, root: string): Pack {
  const folder = readFolder(packDir(typed, cwd), [PACK_FILE, "roles", "identities", "lessons"]);
  const [roleFolders, identities] = [subfolder(folder, "roles"), subfolder(folder, "identities")];
  const roles = namesIn(roleFolders).map((name) => roleFrom(subfolder(roleFolders, name)));
  const agents = parsed(folder, PACK_FILE, (bytes) => {
    const found = parseAgents(bytes);
    for (const [name, { roleName, dir = `agents/${name}` }] of Object.entries(found)) {
      if (roleName && !roles.some((role) => role.name === roleName) && !shippedRole(roleName))
        refuse(`${name} has the role ${roleName}, which is neither shipped nor in its roles/.`);
      const real = realPath(dir, root);
      if (!within(root, real) || !isPackableDir(path.relative(root, real)))
        refuse(`${name}'s dir, ${oneLine(dir)}, is a link here, and leads where a pack may put no agent.`);
    }
    return found;
  });
  if (Object.values(agents).some(({ worktree }) => worktree)) requireCommit(root);
  const inPack = (name: string): string =>
    Object.hasOwn(agents, name) ? name : refuse(`it is for ${oneLine(name)}, who is not in ${PACK_FILE}.`);
  const identity = (file: string): [string, string] =>
    parsed(identities, file, (bytes) => [inPack(file.replace(/\.md$/, "")), textOf(bytes)]);
  const lessons = lessonsIn(folder, ({ for: audience = "team" }) => {
    const name = normalName(audience);
    if (audience.startsWith("@")) return `@${inPack(name)}`;
    if (name === "team" || (name.startsWith("role:") && NAME.test(name.slice("role:".length)))) return name;
    return refuse("`for` must be team, role:NAME or @AGENT.");
  });
  const name = path.basename(folder.dir);
  return { name, agents, roles, identities: new Map([...identities.files.keys()].map(identity)), lessons };
}

/** With its developer that many times. Each needs a checkout of its own. */
export function withWorkers(pack: Pack, workers = 1): Pack {
  if (!Number.isInteger(workers) || workers < 1 || workers > MOST_WORKERS)
    refuse(`Give --workers from 1 to ${MOST_WORKERS}.`);
  if (workers === 1) return pack;
  const [name, { dir: _, ...settings }] =
    Object.entries(pack.agents).find(([, it]) => it.roleName === "developer" && it.worktree) ??
    refuse("That pack has no developer in a worktree, so --workers can't add more. Leave it out.");
  const more = Array.from({ length: workers - 1 }, (_, i) => [`${name}-${i + 2}`, settings]);
  return { ...pack, agents: { ...pack.agents, ...Object.fromEntries(more) } };
}

/** Adds what the team lacks of it, and runs nothing. An agent that the team has already stays as it is. */
export async function installPack(operator: Caller, pack: Pack, more: AgentSettings): Promise<Agent[]> {
  const { root } = operator.team;
  const team = loadTeam(root);
  const missing = Object.entries(pack.agents).filter(([name]) => !team.agents.has(name));
  const roles = [...pack.roles];
  const wanted = missing.map(([name, settings]): [string, AgentSettings] => {
    const { roleName } = settings;
    // A name for a script must not turn into a model that is woken and paid for.
    const given = settings.runtime === "none" ? settings : { ...settings, ...more };
    const role = roleName && (roles.find((it) => it.name === roleName) ?? namedRole(team, roleName));
    if (!role) return [name, given];
    checkRole(team, role);
    if (!roles.includes(role)) roles.push(role);
    return [name, { ...settingsOf(role), ...given }];
  });
  const added = await addAgents({ ...operator, team, cwd: root }, Object.fromEntries(wanted), (after) => {
    for (const role of roles) keepRole(after, role);
    for (const [name] of missing) {
      const [agent, text] = [after.agents.get(name), pack.identities.get(name)];
      if (agent && text) writeIfAbsent(agentFile(agent.dir, "identity.md"), identityText(name, text));
    }
  });
  await seedRoles(operator, roles);
  await seedLessons(operator, pack.lessons, `pack ${pack.name}`);
  return added;
}
