// Agents' notes and the lessons' files. An agent can put a link to a key among its notes, and hooks and the
// MCP server run outside its sandbox, so no link is followed.

import fs from "node:fs";
import path from "node:path";
import { fail } from "../../base/errors";
import { listIfExists, lstatIfExists } from "../../base/files";
import { decodeText } from "../../base/text";
import { pinDir, readUntrusted } from "../../base/untrusted";
import { isFor } from "../../features/knowledge/lesson";
import { parseLesson } from "../../features/knowledge/lesson-file";
import { ID } from "../../message/id";
import { agentFile } from "../../team/paths";
import type { Agent, Team } from "../../team/team";

const MAX_FILE = 8 * 1024 * 1024;

/** The operator and the MCP server can write where the agent can't, so they follow no link that it may have made. */
export function inFolder<T>(dir: string, work: (pinned: string) => T): T {
  const pinned = pinDir(dir) ?? fail("it is missing");
  try {
    return work(pinned.path);
  } finally {
    pinned.close();
  }
}

export const bytesOf = (file: string): Buffer | undefined =>
  readUntrusted(path.dirname(file), path.basename(file), MAX_FILE);

export function readText(file: string): string | undefined {
  const bytes = bytesOf(file);
  return bytes && decodeText(bytes);
}

/** One that was saved in an older encoding loses its odd characters, and keeps the rest. */
export function readNote(file: string): string | undefined {
  const bytes = bytesOf(file);
  return bytes && decodeText(bytes, { lenient: true });
}

export interface NoteFile {
  /** The id that `remember` gave it, or else its path in the memory folder. */
  id: string;
  path: string;
  changed: number;
}

/** What the agent made unreadable must not cost it its briefing, nor anyone a search. */
function filesAt(file: string, depth = 8): Omit<NoteFile, "id">[] {
  try {
    const stats = lstatIfExists(file);
    if (!stats?.isDirectory()) return stats?.isFile() && stats.size ? [{ path: file, changed: stats.mtimeMs }] : [];
    const names = depth < 0 ? [] : fs.readdirSync(file).filter((name) => !name.startsWith("."));
    return names.flatMap((name) => filesAt(path.join(file, name), depth - 1));
  } catch {
    return [];
  }
}

/** Newest first. */
export function noteFiles(agent: Agent): NoteFile[] {
  const dir = agentFile(agent.dir, "memory");
  return filesAt(dir)
    .map((file) => {
      const name = file.path.slice(dir.length + 1);
      return { ...file, id: name.endsWith(".md") && ID.test(name.slice(0, -3)) ? name.slice(0, -3) : name };
    })
    .sort((a, b) => b.changed - a.changed || (a.id < b.id ? 1 : -1));
}

export interface LessonView {
  id: string;
  path: string;
  text: string;
  evidence: string;
  author: string;
  date: string;
}

/** The accepted lessons as their files have them, newest first. With a reader, only those that it gets. */
export function lessonFiles({ paths }: Team, reader?: Agent): LessonView[] {
  return listIfExists(paths.lessons)
    .sort()
    .reverse()
    .flatMap((name) => {
      try {
        const bytes = readUntrusted(paths.lessons, name, MAX_FILE) ?? Buffer.alloc(0);
        const { id = "", text, evidence, author = "", date = "", for: audience = "" } = parseLesson(bytes);
        const wanted = name === `${id}.md` && ID.test(id) && (!reader || isFor(audience, reader));
        return wanted ? [{ id, path: path.join(paths.lessons, name), text, evidence, author, date }] : [];
      } catch {
        return [];
      }
    });
}
