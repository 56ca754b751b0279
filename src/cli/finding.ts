import type { Command } from "commander";
import { moreLine, table } from "../base/table";
import { dim, warn } from "../base/terminal";
import { oneLine } from "../base/text";
import type { Caller } from "../client/caller";
import type { Found } from "../features/mail/finding";
import { OPERATOR } from "../team/names";
import { eventTypes, type LogOptions, log, type SearchOptions, search, topMatches } from "../verbs/mail/search";
import { foundText } from "../verbs/mail/text";
import { action, me, verb } from "./command";
import { type Limited, limitFlag, page, sinceFlag } from "./flags";

export const NOT_INDEXED = "Warning: the newest mail is not indexed yet, so there may be more. Search again shortly.";
const NO_NOTES_SEARCHED = "No mail matches, nor any lesson. For the agents' notes, add --kind memory or --from NAME.";

async function noEvents(type: string | undefined): Promise<string> {
  const types = type === undefined ? undefined : await eventTypes(me());
  const unknown = types && !types.includes(type ?? "");
  return `No such events.${unknown ? ` The audit's types so far: ${types.join(", ")}.` : ""}`;
}

export async function searchPage(
  caller: Caller,
  words: string[],
  { limit, ...filters }: SearchOptions & Limited,
): Promise<{ shown: Found[]; more: string; complete: boolean }> {
  const matches = await search(caller, words, { ...filters, limit: limit && limit + 1 });
  const { notes, mail, complete } = matches;
  const shown = topMatches(matches, limit);
  return { shown, more: notes.length + mail.length > shown.length ? dim(`\n${moreLine()}`) : "", complete };
}

export function findingCommands(program: Command): void {
  action<SearchOptions & Limited>(
    verb(
      program,
      "search [words...]",
      "find mail, notes and lessons; quote a phrase",
      'search timeout "connection refused" --from @web --since 3d',
    )
      .option("--from <@name>", "sent by this member")
      .option("--to <@name>", "sent to this member")
      .addOption(sinceFlag())
      .option("--kind <kind>", "such as bug, brief, question, notice, dispatch, memory or lesson")
      .addOption(limitFlag()),
    async (words, options) => {
      const caller = me();
      const { shown, more, complete } = await searchPage(caller, words, options);
      if (!complete) warn(NOT_INDEXED);
      const missesNotes = caller.name === OPERATOR && !shown.length && !options.from && !options.kind;
      return { json: shown, text: missesNotes ? NO_NOTES_SEARCHED : foundText(shown) + more };
    },
  );

  action<LogOptions & Limited>(
    verb(program, "log", "list the audit's events, newest first", "log --agent @web --event guard --since 2h")
      .option("--agent <@name>", "by or about this member")
      .option("--thread <id>", "about this message's thread")
      .option("--event <type>", "of this type, such as mail, run or guard")
      .addOption(sinceFlag())
      .option("--until <time>", "before this time")
      .addOption(limitFlag()),
    async (_, options) => {
      const { shown, more } = await page(options.limit, (limit) => log(me(), { ...options, limit }));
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
