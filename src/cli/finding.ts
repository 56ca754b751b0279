import type { Command } from "commander";
import { callerAt, here } from "../client/caller";
import { eventTypes, type LogOptions, log, type SearchOptions, search } from "../client/finding";
import { DEFAULT_LIMIT } from "../client/reading";
import { OPERATOR } from "../team/names";
import { oneLine } from "../team/text";
import { action, verb, wholeNumber } from "./command";
import { foundText } from "./mail-text";
import { dim, table, warn } from "./output";

const SINCE = ["--since <time>", "from this time on: 2h, 3d, or a date"] as const;
const LIMIT = ["--limit <n>", "how many; 0 for all", wholeNumber, DEFAULT_LIMIT] as const;
const NO_NOTES_SEARCHED = "No mail matches, nor any lesson. For the agents' notes, add --kind memory or --from NAME.";

/** Asks for one more than is wanted, to know whether to say that there are more. */
async function page<T>(limit: number, get: (limit: number) => Promise<T[]>): Promise<{ shown: T[]; more: string }> {
  const found = await get(limit && limit + 1);
  const shown = found.slice(0, limit || undefined);
  return { shown, more: found.length > shown.length ? dim("\nOlder ones not shown; --limit 0 shows all.") : "" };
}

async function noEvents(type: string | undefined): Promise<string> {
  const types = type === undefined ? undefined : await eventTypes(callerAt(here()));
  const unknown = types && !types.includes(type ?? "");
  return `No such events.${unknown ? ` The audit's types so far: ${types.join(", ")}.` : ""}`;
}

export function findingCommands(program: Command): void {
  action<SearchOptions & { limit: number }>(
    verb(
      program,
      "search [words...]",
      "find your notes, lessons and mail, newest first; quote a phrase",
      'search timeout "connection refused" --from @web --since 3d',
    )
      .option("--from <name>", "sent by this member")
      .option("--to <name>", "sent to this member")
      .option(...SINCE)
      .option("--kind <kind>", "such as bug, brief, question, notice, dispatch, memory or lesson")
      .option(...LIMIT),
    async (words, options) => {
      const caller = callerAt(here());
      const { shown, more } = await page(options.limit, async (limit) => {
        const { found, complete } = await search(caller, words, { ...options, limit });
        if (!complete) warn("Warning: the newest mail is not indexed yet, so there may be more. Search again shortly.");
        return found;
      });
      const missesNotes = caller.name === OPERATOR && !shown.length && !options.from && !options.kind;
      return { json: shown, text: missesNotes ? NO_NOTES_SEARCHED : foundText(shown) + more };
    },
  );

  action<LogOptions & { limit: number }>(
    verb(program, "log", "list the audit's events, newest first", "log --agent @web --event guard --since 2h")
      .option("--agent <name>", "by or about this member")
      .option("--thread <id>", "about this message's thread")
      .option("--event <type>", "of this type, such as mail, run or guard")
      .option(...SINCE)
      .option("--until <time>", "before this time")
      .option(...LIMIT),
    async (_, options) => {
      const { shown, more } = await page(options.limit, (limit) => log(callerAt(here()), { ...options, limit }));
      const rows = shown.map((it) => [
        it.commit.slice(0, 7),
        `${it.date.slice(0, 19)}Z`,
        it.event,
        oneLine(it.summary, 120),
      ]);
      return { json: shown, text: (table(rows) || (await noEvents(options.event))) + more };
    },
  );
}
