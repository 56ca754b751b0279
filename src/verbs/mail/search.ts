import { misuse } from "../../base/errors";
import { listIfExists } from "../../base/files";
import { DEFAULT_LIMIT, upTo } from "../../base/limit";
import { oneLine } from "../../base/text";
import { isSkipped, parseTime } from "../../base/time";
import type { Caller } from "../../client/caller";
import { ask } from "../../client/link";
import type { LogEntry } from "../../events/log";
import type { eventTypesRule, Found, logRule, searchRule } from "../../features/mail/finding";
import { idPart } from "../../message/id";
import { normalName, SYSTEM } from "../../team/names";
import { memberNamed } from "../../team/team";
import { searchNotes } from "../knowledge/note-search";

const UNIT_MS: Record<string, number> = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000, w: 604_800_000 };

/** `2h` ago, or an ISO date or time, which is local unless it names a zone. */
export function moment(text: string | undefined): string | undefined {
  if (text === undefined) return undefined;
  const [, amount, unit = ""] = /^(\d{1,5})([smhdw])$/.exec(text) ?? [];
  const time = amount ? Date.now() - Number(amount) * (UNIT_MS[unit] ?? 0) : parseTime(text);
  const said = `"${oneLine(text, 40)}" is not a time`;
  if (time === undefined)
    misuse(`${said}. Give one such as 2h or 3d, or a day that exists, such as 2026-12-25 or 2026-12-25T09:00.`);
  if (isSkipped(text, time)) misuse(`${said} here: the clocks went forward over it. Give another, or name a zone.`);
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

/** Up to the limit of each, newest first. */
export interface Matches {
  /** Lessons too. */
  notes: Found[];
  mail: Found[];
  complete: boolean;
}

/** Every term must occur. One with spaces is a phrase; so is a part in double quotes. */
export async function search(caller: Caller, words: string[], options: SearchOptions): Promise<Matches> {
  const terms = words.flatMap((word) =>
    word.includes('"') ? [...word.matchAll(/"([^"]*)"|[^\s"]+/g)].map((it) => it[1] ?? it[0]) : word,
  );
  const { from, to, since, kind, limit = DEFAULT_LIMIT } = options;
  const filters = { from: anyone(caller, from), to: anyone(caller, to), since: moment(since), kind };
  if (!terms.length && !Object.values(filters).some(Boolean))
    misuse("Give words to search for, or a filter such as --from.");
  const { found, complete } = await ask<typeof searchRule>(caller, "search", { terms, ...filters, limit });
  const notes = to === undefined ? searchNotes(caller, terms, filters, limit || Number.POSITIVE_INFINITY) : [];
  return { notes, mail: found, complete };
}

/** Notes come first but must not crowd mail out, so they are sure of only half the places. */
export function topMatches({ notes, mail }: Matches, limit = DEFAULT_LIMIT): Found[] {
  const room = limit ? Math.max(Math.floor(limit / 2), limit - mail.length) : notes.length;
  return upTo([...notes.slice(0, room), ...mail], limit);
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
