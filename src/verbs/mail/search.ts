import { misuse } from "../../base/errors";
import { DEFAULT_LIMIT } from "../../base/limit";
import { oneLine } from "../../base/text";
import { isSkipped, parseDuration, parseTime } from "../../base/time";
import type { Caller } from "../../client/caller";
import { ask } from "../../client/link";
import type { eventTypesRule, Found, searchRule } from "../../features/mail/finding";
import { normalName, SYSTEM } from "../../team/names";
import { mailboxNamed } from "../../team/team";
import type { InputOf } from "../fields";
import * as field from "../fields";
import { searchNotes } from "../knowledge/note-search";

/** `2h` ago, or an ISO date or time, which is local unless it names a zone. */
export function timeFilter(text: string | undefined): string | undefined {
  if (text === undefined) return undefined;
  // A bare number could be a year.
  const ago = /[a-z]$/.test(text) ? parseDuration(text) : undefined;
  const time = ago === undefined ? parseTime(text) : Math.max(0, Date.now() - ago * 1000);
  const said = `"${oneLine(text, 40)}" is not a time`;
  if (time === undefined)
    misuse(`${said}. Give one such as 2h or 3d, or a day that exists, such as 2026-12-25 or 2026-12-25T09:00.`);
  if (isSkipped(text, time)) misuse(`${said} here: the clocks went forward over it. Give another, or name a zone.`);
  return new Date(time).toISOString();
}

/** The system and removed agents have a history too. */
export function nameFilter({ team }: Caller, address: string | undefined): string | undefined {
  if (address === undefined) return undefined;
  return normalName(address) === SYSTEM ? SYSTEM : mailboxNamed(team, address);
}

export const searchFields = {
  from: field.text("--from <@name>", "sent by this member"),
  to: field.text("--to <@name>", "sent to this member"),
  /** Such as `2h`, `3d` or an ISO date. */
  since: field.since(),
  kind: field.text("--kind <kind>", "such as bug, brief, question, notice, dispatch, memory or lesson"),
  limit: field.limit(),
};

export type SearchOptions = InputOf<typeof searchFields>;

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
  const filters = { from: nameFilter(caller, from), to: nameFilter(caller, to), since: timeFilter(since), kind };
  if (!terms.length && !Object.values(filters).some(Boolean))
    misuse("Give words to search for, or a filter such as --from.");
  const { found, complete } = await ask<typeof searchRule>(caller, "search", { terms, ...filters, limit });
  const notes = to === undefined ? searchNotes(caller, terms, filters, limit || Number.POSITIVE_INFINITY) : [];
  return { notes, mail: found, complete };
}

/** The types of event that the audit holds. */
export function eventTypes(caller: Caller): Promise<string[]> {
  return ask<typeof eventTypesRule>(caller, "event-types", {});
}
