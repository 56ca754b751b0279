// Search in notes and lessons. They are files, so hand-written ones count, and there is no index.

import { oneLine } from "../../base/text";
import type { Caller } from "../../client/caller";
import type { FoundText } from "../../features/mail/finding";
import { excerpt, matcher } from "../../message/words";
import { lessonFiles, noteFiles, readNote } from "./notes";

interface Filters {
  from?: string;
  /** An ISO time. */
  since?: string;
  kind?: string;
}

type Candidate = Omit<FoundText, "subject" | "excerpt"> & { read(): string | undefined };

function notes({ team, name }: Caller, { from, kind }: Filters): Candidate[] {
  // A big team has thousands, so the operator gets them only by asking.
  const owner = team.agents.has(name) || !(from || kind) ? name : from;
  const owners = [...team.agents.values()].filter((agent) => !owner || agent.name === owner);
  return owners.flatMap((agent) =>
    noteFiles(agent).map(({ id, path, changed }) => {
      const date = new Date(changed).toISOString();
      return { id, kind: "memory", from: agent.name, date, path, read: () => readNote(path) };
    }),
  );
}

function lessons({ team, name }: Caller): Candidate[] {
  return lessonFiles(team, team.agents.get(name)).map(({ id, author, date, path, text, evidence }) => {
    return { id, kind: "lesson", from: author, date, path, read: () => `${text}\n${evidence}` };
  });
}

/** The newest `limit` that match. No note is read once there are that many. */
export function searchNotes(caller: Caller, terms: string[], filters: Filters, limit: number): FoundText[] {
  const { from, since = "", kind } = filters;
  const wants = (it: FoundText["kind"]): boolean => (kind ? kind === it : terms.length > 0);
  const candidates = [...(wants("memory") ? notes(caller, filters) : []), ...(wants("lesson") ? lessons(caller) : [])]
    .filter((it) => (!from || it.from === from) && it.date >= since)
    .sort((a, b) => Number(a.date < b.date) - Number(a.date > b.date));
  const matches = matcher(terms);
  const found: FoundText[] = [];
  for (const { read, ...file } of candidates) {
    if (found.length >= limit) break;
    const text = read();
    if (!text || !matches(text)) continue;
    const line = text.split("\n").find(matches) || text;
    found.push({ ...file, subject: oneLine(text.slice(0, 300)), excerpt: excerpt(line, terms) });
  }
  return found;
}
