import type { LogEntry } from "../events/log";
import type { Found, logRule, searchRule } from "../mail/finding";
import { idPart } from "../message/id";
import { misuse } from "../team/errors";
import { listIfExists } from "../team/files";
import { normalName, SYSTEM } from "../team/names";
import { memberNamed } from "../team/team";
import { oneLine } from "../team/text";
import type { Caller } from "./caller";
import { ask } from "./link";

const UNIT_MS: Record<string, number> = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000, w: 604_800_000 };

/** `2h` ago, or an ISO date or time, which is local unless it names a zone. */
function moment(text: string | undefined): string | undefined {
  if (text === undefined) return undefined;
  const [, amount, unit = ""] = /^(\d{1,5})([smhdw])$/.exec(text) ?? [];
  const iso = /^\d{4}-\d\d-\d\d/.test(text) ? Date.parse(text.length === 10 ? `${text}T00:00` : text) : Number.NaN;
  const time = amount ? Date.now() - Number(amount) * (UNIT_MS[unit] ?? 0) : iso;
  if (Number.isNaN(time))
    misuse(`"${oneLine(text, 40)}" is not a time. Give one such as 2h, 3d, 2026-12-25 or 2026-12-25T09:00.`);
  return new Date(time).toISOString();
}

/** The system and removed agents have a history too. */
function anyone({ team }: Caller, address: string | undefined): string | undefined {
  if (address === undefined) return undefined;
  const name = normalName(address);
  return name === SYSTEM || listIfExists(team.paths.mail).includes(name) ? name : memberNamed(team, name);
}

export interface SearchOptions {
  from?: string;
  to?: string;
  /** Such as `2h`, `3d` or an ISO date. */
  since?: string;
  /** Such as `bug`, `brief`, `question`, `notice` or `dispatch`. */
  kind?: string;
  limit?: number;
}

/** Every term must occur. One with spaces is a phrase; so is a part in double quotes. */
export function search(
  caller: Caller,
  words: string[],
  options: SearchOptions,
): Promise<{ found: Found[]; complete: boolean }> {
  const terms = words.flatMap((word) =>
    word.includes('"') ? [...word.matchAll(/"([^"]*)"|[^\s"]+/g)].map((it) => it[1] ?? it[0]) : word,
  );
  const { from, to, since, kind, limit } = options;
  const filters = { from: anyone(caller, from), to: anyone(caller, to), since: moment(since), kind };
  if (!terms.length && !Object.values(filters).some(Boolean))
    misuse("Give words to search for, or a filter such as --from.");
  return ask<typeof searchRule>(caller, "search", { terms, ...filters, limit });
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
