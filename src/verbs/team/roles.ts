// A role is a folder: role.md, skills/, scripts/ and lessons/. A team keeps a copy of each of its roles.

import fs from "node:fs";
import path from "node:path";
import { refuse } from "../../base/errors";
import { listIfExists, lstatIfExists, readIfExists, realPath } from "../../base/files";
import { fieldText, headerFields, splitHeader, YAML_COMMENT } from "../../base/header";
import { oneLine, safeJson } from "../../base/text";
import type { Caller } from "../../client/caller";
import type { LessonContent } from "../../features/knowledge/lesson";
import { type LessonFile, parseLesson } from "../../features/knowledge/lesson-file";
import type { AgentSettings } from "../../team/config";
import { PACKAGE_DIR } from "../../team/install";
import { elsewhere } from "../../team/machines";
import { NAME, NAME_RULE } from "../../team/names";
import { agentFile } from "../../team/paths";
import { roleDir, SKILL_FILE } from "../../team/skills";
import type { Agent, Team } from "../../team/team";
import { seedLessons } from "../knowledge/lessons";
import { type Files, type Folder, namesIn, parsed, readFolder, subfolder, textOf, writeFolder } from "./folder";

export const ROLE_FILE = "role.md";
export const TEMPLATES = path.join(PACKAGE_DIR, "templates");

export interface RoleText {
  description: string;
  manager: boolean;
  instructions: string;
}

export interface Role extends RoleText {
  name: string;
  files: Files;
  lessons: LessonContent[];
}

function parseRole(bytes: Buffer): RoleText {
  const { header, body } =
    splitHeader(textOf(bytes)) ?? refuse('its header never ends. Put a line "---" before the instructions.');
  const stray = (line: string): never =>
    refuse(`its header has "${oneLine(line, 60)}", but may hold only description and manager, once each.`);
  const fields = headerFields(header, stray);
  for (const [name, raw] of fields) if (name !== "description" && name !== "manager") stray(`${name}: ${raw}`);
  const manager = fieldText(fields.get("manager"), YAML_COMMENT).toLowerCase() || "false";
  if (!/^(true|false)$/.test(manager)) refuse("manager must be true or false.");
  const instructions = body.trim() || refuse("it has no instructions. Write some.");
  // `#12` belongs to the text.
  const description = oneLine(fieldText(fields.get("description"), /\s#\s.*/g), Number.POSITIVE_INFINITY);
  return { description, manager: manager === "true", instructions };
}

export function formatRole({ description, manager, instructions }: RoleText): string {
  return `---\ndescription: ${safeJson(description)}\n${manager ? "manager: true\n" : ""}---\n${instructions}\n`;
}

/** The lessons in a role's or a pack's folder. `audience` settles who each is for. */
export function lessonsIn(top: Folder, audience: (lesson: LessonFile) => string): LessonContent[] {
  const folder = subfolder(top, "lessons");
  return [...folder.files.keys()].map((file) =>
    parsed(folder, file, (bytes) => {
      if (!/\.md$/i.test(file)) refuse("a lesson's name ends in .md. Rename it, or take it out.");
      const lesson = parseLesson(bytes);
      return { text: lesson.text, evidence: lesson.evidence, for: audience(lesson) };
    }),
  );
}

export function roleFrom(folder: Folder): Role {
  const name = path.basename(folder.dir).toLowerCase();
  if (!NAME.test(name))
    refuse(`A role is named after its folder, so rename ${oneLine(folder.dir, 300)}: ${NAME_RULE}.`);
  const text = parsed(folder, ROLE_FILE, parseRole);
  const skills = subfolder(folder, "skills");
  for (const skill of namesIn(skills)) parsed(skills, `${skill}/${SKILL_FILE}`, textOf);
  const own = `role:${name}`;
  const lessons = lessonsIn(folder, (lesson) =>
    [own, name].includes(lesson.for ?? own) ? own : refuse("a role's lesson is for that role. Take out its `for`."),
  );
  return { ...text, description: text.description || name, name, files: folder.files, lessons };
}

function readRole(dir: string): Role {
  return roleFrom(readFolder(dir, [ROLE_FILE, "skills", "scripts", "lessons"]));
}

export function shippedRole(name: string): Role | undefined {
  const dir = path.join(TEMPLATES, "roles");
  return listIfExists(dir).includes(name) ? readRole(path.join(dir, name)) : undefined;
}

/** The team's own role of that name, or else the shipped one. */
export function namedRole(team: Team, name: string): Role | undefined {
  return lstatIfExists(roleDir(team, name)) ? readRole(roleDir(team, name)) : shippedRole(name);
}

/** What `--role` names: a role, a folder, or nothing, if it is a line of text. */
export function findRole({ team, cwd }: Caller, typed: string): Role | undefined {
  const named = NAME.test(typed.toLowerCase()) ? namedRole(team, typed.toLowerCase()) : undefined;
  if (named || !typed || typed.length > 250 || typed.includes("\0")) return named;
  const dir = realPath(path.basename(typed) === ROLE_FILE ? path.dirname(typed) : typed, cwd);
  if (fs.existsSync(path.join(dir, ROLE_FILE))) return readRole(dir);
  if (/^(\.{1,2}|~)?[\\/]\S*$/.test(typed) || (/^\S+[\\/]\S*$/.test(typed) && fs.existsSync(dir)))
    refuse(
      `${oneLine(dir, 300)} is not a role: it has no ${ROLE_FILE}. Give a role's folder or name, or a line of text.`,
    );
  return undefined;
}

export function settingsOf({ name, description, manager }: Role): AgentSettings {
  return { role: description, roleName: name, manager: manager || undefined };
}

/** Throws if the team has another role of that name. */
export function checkRole(team: Team, role: Role): void {
  const dir = roleDir(team, role.name);
  if (realPath(dir) !== dir) refuse(`The path ${dir} goes through a link. Remove the link.`);
  if (!fs.existsSync(dir)) return;
  const { files } = readRole(dir);
  if (files.size !== role.files.size || [...files].some(([file, it]) => !role.files.get(file)?.bytes.equals(it.bytes)))
    refuse(`The team already has a different role ${role.name}. Rename the new one's folder, or remove ${dir}.`);
}

/** Never overwrites. */
export function keepRole(team: Team, role: Role): void {
  if (!lstatIfExists(roleDir(team, role.name))) writeFolder(roleDir(team, role.name), role.files);
}

export async function seedRoles(operator: Caller, roles: Role[]): Promise<void> {
  for (const { name, lessons } of roles) await seedLessons(operator, lessons, `role ${name}`);
}

export function identityText(name: string, instructions: string): string {
  return `# ${name}\n\n${instructions}\n`;
}

/** What an agent's identity.md starts as. */
export function identityFor(team: Team, { name, role, roleName }: Agent): string {
  const named = roleName ? namedRole(team, roleName) : undefined;
  if (named) return identityText(name, named.instructions);
  const template = fs.readFileSync(path.join(TEMPLATES, "identity.md"), "utf8");
  const values: Record<string, string> = { name, role: role || "Look after the code in your directory." };
  return template.replace(/\{\{(\w+)\}\}/g, (_, key: string) => values[key] ?? "");
}

/** An identity that the operator wrote is never overwritten, so a role's instructions may not have reached it. */
export function identityNote(team: Team, agent: Agent): string[] {
  const file = agentFile(agent.dir, "identity.md");
  if (!agent.roleName || elsewhere(team, agent.name) || readIfExists(file)?.toString() === identityFor(team, agent))
    return [];
  return [`${file} was kept as it is. For the role's instructions instead, delete it and run \`aipass init\`.`];
}
