// A role's skills and scripts. They are named at session start and read on demand, which works on every runtime.

import path from "node:path";
import { listIfExists, lstatIfExists } from "../base/files";
import { fieldText, headerFields, splitHeader, YAML_COMMENT } from "../base/header";
import { decodeText, oneLine } from "../base/text";
import { readUntrusted } from "../base/untrusted";
import type { Agent, Team } from "./team";

export const SKILL_FILE = "SKILL.md";

export function roleDir({ paths }: Pick<Team, "paths">, role: string): string {
  return path.join(paths.home, "roles", role);
}

/** Its other fields are for the runtimes, and may be any YAML. */
export function skillDescription(bytes: Buffer): string {
  const header = splitHeader(decodeText(bytes)?.replace(/\r\n?/g, "\n").trimStart() ?? "")?.header ?? "";
  return fieldText(headerFields(header, () => {}).get("description"), YAML_COMMENT);
}

/** For the briefing: one line a skill, and one for the scripts. */
export function skillLines(team: Team, { roleName }: Agent): string[] {
  if (!roleName) return [];
  const dir = roleDir(team, roleName);
  const [skills, scripts] = [path.join(dir, "skills"), path.join(dir, "scripts")];
  const lines = listIfExists(skills).flatMap((name) => {
    const bytes = readUntrusted(path.join(skills, name), SKILL_FILE, 1024 * 1024);
    const about = bytes && (skillDescription(bytes) || name);
    return about ? `- ${oneLine(path.join(skills, name, SKILL_FILE), 500)}: ${oneLine(about, 300)}` : [];
  });
  const names = lstatIfExists(scripts)?.isDirectory() ? listIfExists(scripts) : [];
  return names.length ? [...lines, `- Scripts, in ${oneLine(scripts, 500)}: ${oneLine(names.join(", "), 300)}`] : lines;
}
