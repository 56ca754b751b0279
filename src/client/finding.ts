import type { LogEntry } from "../events/log";
import type { eventTypesRule, Found, FoundText, logRule, searchRule } from "../mail/finding";
import { idPart } from "../message/id";
import { excerpt, matcher } from "../message/words";
import { misuse } from "../team/errors";
import { listIfExists } from "../team/files";
import { normalName, SYSTEM } from "../team/names";
import { memberNamed } from "../team/team";
import { oneLine } from "../team/text";
import type { Caller } from "./caller";
import { ask } from "./link";
import { lessonFiles, noteFiles, readText } from "./notes";
import { DEFAULT_LIMIT } from "./reading";

const UNIT_MS: Record<string, number> = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000, w: 604_800_000 };

/** `2h` ago, or an ISO date or time, which is local unless it names a zone. */
export function moment(text: string | undefined): string | undefined {
  if (text === undefined) return undefined;
  const [, amount, unit = ""] = /^(\d{1,5})([smhdw])$/.exec(text) ?? [];
  const iso = /^\d{4}-\d\d-\d\d/.test(text) ? Date.parse(text.length === 10 ? `${text}T00:00` : text) : Number.NaN;
  const time = amount ? Date.now() - Number(amount) * (UNIT_MS[unit] ?? 0) : iso;
  if (Number.isNaN(time))
    misuse(`"${oneLine(text, 40)}" is not a time. Give one such as 2h, 3d, 2026-12-25 or 2026-12-25T09:00.`);
  return new Date(time).toISOString();
}

/** The system and removed agents have a history too. */
export function anyone({ team }: Caller, address: string | undefined): string | undefined {
  if (address === undefined) return undefined;
  const name = normalName(address);
  return name === SYSTEM || listIfExists(team.paths.mail).includes(name) ? name : memberNamed(team, name);
}

export interface SearchOptions {
  from?: string;
  to?: string;
  /** Such as `2h`, `3d` or an ISO date. */
  since?: string;
  /** Such as `bug`, `brief`, `question`, `notice`, `dispatch`, `memory` or `lesson`. */
  kind?: string;
  limit?: number;
}

/** In the caller's notes and lessons, or for the operator in everyone's. They are files, so hand-written ones count. */
function searchFiles({ team, name }: Caller, terms: string[], { from, since = "", kind }: SearchOptions): FoundText[] {
  const me = team.agents.get(name);
  const matches = matcher(terms);
  const wants = (it: FoundText["kind"]): boolean => (kind ? kind === it : terms.length > 0);
  const hit = (file: Omit<FoundText, "subject" | "excerpt">, text: string | undefined): FoundText[] => {
    if (!text || (from && from !== file.from) || file.date < since || !matches(text)) return [];
    return [
      {
        ...file,
        subject: oneLine(text.slice(0, 300)),
        excerpt: excerpt(text.split("\n").find(matches) || text, terms),
      },
    ];
  };
  const notes = (wants("memory") ? (me ? [me] : [...team.agents.values()]) : []).flatMap((agent) =>
    noteFiles(agent).flatMap(({ id, path, changed }) =>
      hit({ id, kind: "memory", from: agent.name, date: new Date(changed).toISOString(), path }, readText(path)),
    ),
  );
  const lessons = (wants("lesson") ? lessonFiles(team, me) : []).flatMap(({ id, author, date, path, text, evidence }) =>
    hit({ id, kind: "lesson", from: author, date, path }, `${text}\n${evidence}`),
  );
  return [...notes, ...lessons].sort((a, b) => Date.parse(b.date) - Date.parse(a.date));
}

/** Notes and lessons, then mail. Every term must occur. One with spaces is a phrase; so is a part in double quotes. */
export async function search(
  caller: Caller,
  words: string[],
  options: SearchOptions,
): Promise<{ found: Found[]; complete: boolean }> {
  const terms = words.flatMap((word) =>
    word.includes('"') ? [...word.matchAll(/"([^"]*)"|[^\s"]+/g)].map((it) => it[1] ?? it[0]) : word,
  );
  const { from, to, since, kind, limit = DEFAULT_LIMIT } = options;
  const filters = { from: anyone(caller, from), to: anyone(caller, to), since: moment(since), kind };
  if (!terms.length && !Object.values(filters).some(Boolean))
    misuse("Give words to search for, or a filter such as --from.");
  const { found, complete } = await ask<typeof searchRule>(caller, "search", { terms, ...filters, limit });
  const texts = to === undefined ? searchFiles(caller, terms, filters) : [];
  return { found: [...texts, ...found].slice(0, limit || undefined), complete };
}

export interface LogOptions {
  /** Events by or about this member. */
  agent?: string;
  /** Any message of the thread. */
  thread?: string;
  event?: string;
  since?: string;
  until?: string;
  limit?: number;
}

export function log(caller: Caller, { agent, thread, event, since, until, limit }: LogOptions): Promise<LogEntry[]> {
  const filters = {
    agent: anyone(caller, agent),
    thread: thread && idPart(thread),
    event,
    since: moment(since),
    until: moment(until),
  };
  return ask<typeof logRule>(caller, "log", { ...filters, limit });
}

/** The types of event that the audit holds. */
export function eventTypes(caller: Caller): Promise<string[]> {
  return ask<typeof eventTypesRule>(caller, "event-types", {});
}
