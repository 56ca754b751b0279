// Saves a team as a pack. It is built from the roles, the identities and the accepted lessons, and nothing else.

import fs from "node:fs";
import path from "node:path";
import { refuse } from "../../base/errors";
import { listIfExists, lstatIfExists, realPath, within } from "../../base/files";
import { readUntrusted } from "../../base/untrusted";
import type { Caller } from "../../client/caller";
import { ask } from "../../client/link";
import { formatLesson, type LessonFile } from "../../features/knowledge/lesson-file";
import type { listRule } from "../../features/knowledge/lesson-rules";
import { evidentSecret } from "../../message/secrets";
import type { AgentSettings } from "../../team/config";
import { agentFile } from "../../team/paths";
import { roleDir } from "../../team/skills";
import { type Agent, type Team, teamPath } from "../../team/team";
import { worktreePlace } from "../../team/worktrees";
import { type Files, textOf, writeFolder } from "./folder";
import { isPackableDir, PACK_FILE, PACKED_SETTINGS } from "./packs";
import { formatRole, identityFor, namedRole, ROLE_FILE, type Role } from "./roles";

export interface Exported {
  dir: string;
  agents: string[];
  roles: string[];
  lessons: number;
  /** The settings that a pack can't hold, such as `agents.web.trust`. */
  leftOut: string[];
}

/** Its identity as the operator has it now, less the heading with its name. */
function instructionsOf(team: Team, agent: Agent): string {
  const file = agentFile(agent.dir, "identity.md");
  const bytes = lstatIfExists(file)
    ? readUntrusted(path.dirname(file), path.basename(file), 2 ** 20)
    : Buffer.from(identityFor(team, agent));
  const text = textOf(bytes ?? refuse(`${file} is a link or too big. Make it a plain file.`));
  return text.startsWith(`# ${agent.name}\n`) ? text.slice(text.indexOf("\n")).trim() : text;
}

function packed(team: Team, agent: Agent): { settings: AgentSettings; leftOut: string[] } {
  const dir = teamPath(team.root, agent.dir);
  const { dir: _, ...written } = team.file.agents?.[agent.name] ?? {};
  const entries = Object.entries(
    dir === `agents/${agent.name}` || agent.dir === worktreePlace(team.root, agent.name).dir
      ? written
      : { ...written, dir },
  );
  const fits = ([key, value]: [string, unknown]): boolean =>
    (PACKED_SETTINGS as readonly string[]).includes(key) &&
    !(key === "dir" && !isPackableDir(dir)) &&
    !(key === "runtime" && value === "command");
  // Without its command, it must not turn into a model that is woken and paid for.
  const runtime = (written.runtime ?? (written.command && "command")) === "command" ? { runtime: "none" as const } : {};
  return {
    settings: {
      ...Object.fromEntries(entries.filter(fits)),
      ...runtime,
      ...(agent.roleName && { manager: agent.manager }),
    },
    leftOut: entries.filter((entry) => !fits(entry)).map(([key]) => `agents.${agent.name}.${key}`),
  };
}

function rolesOf(team: Team): Role[] {
  const kept = listIfExists(roleDir(team, "")).filter((name) => !name.startsWith("."));
  const names = new Set([...kept, ...[...team.agents.values()].flatMap(({ roleName }) => roleName ?? [])]);
  return [...names]
    .sort()
    .map((name) => namedRole(team, name) ?? refuse(`${roleDir(team, name)} is missing. Put it back.`));
}

export async function exportPack(operator: Caller, typed: string): Promise<Exported> {
  const { team } = operator;
  const dir = realPath(typed, operator.cwd);
  if (within(team.paths.home, dir)) refuse(`${dir} lies in the team's own folder. Choose another.`);
  if (fs.existsSync(dir) && (!fs.statSync(dir).isDirectory() || listIfExists(dir).length))
    refuse(`${dir} is not an empty folder, and nothing is overwritten. Name a new one.`);
  const files: Files = new Map();
  const put = (file: string, text: string): unknown => files.set(file, { bytes: Buffer.from(text) });

  const agents = [...team.agents.values()].map((it) => ({
    ...it,
    ...packed(team, it),
    text: instructionsOf(team, it),
  }));
  const roles = rolesOf(team).map((role) => {
    // A change that all of a role's agents have is the role's.
    const [text, ...others] = new Set(agents.filter(({ roleName }) => roleName === role.name).map((it) => it.text));
    return { ...role, instructions: text && !others.length ? text : role.instructions };
  });
  for (const role of roles) {
    // The starting lessons come back below, unless they were retired.
    for (const [file, it] of role.files) if (!file.startsWith("lessons/")) files.set(`roles/${role.name}/${file}`, it);
    put(`roles/${role.name}/${ROLE_FILE}`, formatRole(role));
  }
  for (const { name, roleName, text } of agents) {
    if (text !== roles.find((role) => role.name === roleName)?.instructions) put(`identities/${name}.md`, `${text}\n`);
  }

  const accepted = (await ask<typeof listRule>(operator, "lessons", { states: ["accepted"] })).reverse();
  const lessons = accepted.filter((it) => !it.for.startsWith("@") || team.agents.has(it.for.slice(1)));
  for (const [i, lesson] of lessons.entries()) {
    const role = roles.find(({ name }) => lesson.for === `role:${name}`);
    const content: LessonFile = role ? { ...lesson, for: undefined } : lesson;
    const words = lesson.text.toLowerCase().match(/[a-z0-9]{1,20}/g) ?? [];
    const name = [String(i + 1).padStart(4, "0"), ...words.slice(0, 6)].join("-");
    put(`${role ? `roles/${role.name}/` : ""}lessons/${name}.md`, formatLesson(content));
  }
  const settings = Object.fromEntries(agents.map((it) => [it.name, it.settings]));
  put(PACK_FILE, `${JSON.stringify({ version: 1, agents: settings }, null, 2)}\n`);

  for (const [file, { bytes }] of files) {
    const secret = evidentSecret(bytes.toString());
    if (secret) refuse(`The pack's ${file} would hold ${secret}, so nothing was saved. Take that out of its source.`);
  }
  writeFolder(dir, files);
  const leftOut = agents.flatMap((it) => it.leftOut);
  return { dir, agents: Object.keys(settings), roles: roles.map(({ name }) => name), lessons: lessons.length, leftOut };
}
