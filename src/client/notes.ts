// Reading agents' notes and the lessons' files. An agent can put a link to a key among its notes, and hooks and the
// MCP server run outside its sandbox, so no link is followed.
import path from "node:path";
import { isFor } from "../knowledge/lesson";
import { parseLesson } from "../knowledge/lesson-file";
import { ID } from "../message/id";
import { listIfExists, lstatIfExists } from "../team/files";
import { agentFile } from "../team/paths";
import type { Agent, Team } from "../team/team";
import { decodeText } from "../team/text";
import { readUntrusted } from "../team/untrusted";

const MAX_FILE = 8 * 1024 * 1024;

export function readText(file: string): string | undefined {
  const bytes = readUntrusted(path.dirname(file), path.basename(file), MAX_FILE);
  return bytes && decodeText(bytes);
}

export interface NoteFile {
  /** The id that `remember` gave it, or else its path in the memory folder. */
  id: string;
  path: string;
  changed: number;
}

function filesUnder(dir: string, depth = 8): Omit<NoteFile, "id">[] {
  if (!lstatIfExists(dir)?.isDirectory()) return [];
  return listIfExists(dir)
    .filter((name) => !name.startsWith("."))
    .flatMap((name) => {
      const file = path.join(dir, name);
      const stats = lstatIfExists(file);
      if (stats?.isDirectory()) return depth ? filesUnder(file, depth - 1) : [];
      return stats?.isFile() ? [{ path: file, changed: stats.mtimeMs }] : [];
    });
}

/** Newest first. */
export function noteFiles(agent: Agent): NoteFile[] {
  const dir = agentFile(agent.dir, "memory");
  return filesUnder(dir)
    .map((file) => {
      const name = path.relative(dir, file.path);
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
