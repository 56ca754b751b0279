import { type Command, Option } from "commander";
import { resolve } from "../client/answering";
import { type Caller, callerAt, here } from "../client/caller";
import * as reading from "../client/reading";
import { shortId } from "../message/id";
import { misuse } from "../team/errors";
import { action, seconds, verb, wholeNumber } from "./command";
import { BODY_CAP, capOf, inboxText, messageText, sentListText, threadText } from "./mail-text";
import { dim, warn } from "./output";
import { answeredResult } from "./sending";

const me = (): Caller => callerAt(here());
const limitFlag = (): Option =>
  new Option("--limit <n>", "how many; 0 for all").argParser(wholeNumber).default(reading.DEFAULT_LIMIT);
const fullFlag = (): Option => new Option("--full", `show bodies beyond ${BODY_CAP} characters`);

export function readingCommands(program: Command): void {
  action<reading.InboxOptions>(
    verb(program, "inbox [@agent]", "list open mail, newest first", "inbox", "inbox @web --all")
      .option("--all", "closed mail too")
      .addOption(limitFlag()),
    async ([agent], options) => {
      const inbox = await reading.inbox(me(), { ...options, agent });
      return { json: inbox.entries, text: inboxText(inbox, options.all ?? false) };
    },
  );

  action<{ full?: boolean }>(
    verb(program, "view <id>", "show a message, and mark it read if it is yours", "view 7k2m9x4q").addOption(
      fullFlag(),
    ),
    async ([id = ""], { full }) => {
      const message = await reading.view(me(), id);
      return { json: message, text: messageText(message, capOf(full)) };
    },
  );

  const closing = verb(
    program,
    "close <id...>",
    "mark messages as done, or end a report",
    "close 7k2m9x4q 3hw8c1vd",
    "close 7k2m9x4q --fixed 3f2a1c9",
  )
    .addOption(
      new Option("--fixed [commit or url]", "end a report as fixed; its sender is woken").conflicts([
        "wontfix",
        "duplicate",
      ]),
    )
    .addOption(new Option("--wontfix", "end it as not to be fixed").conflicts("duplicate"))
    .option("--duplicate <id>", "end it as a repeat of another report")
    .option("--note <text>", "what to tell its sender besides");
  action<{ fixed?: string | true; wontfix?: true; duplicate?: string; note?: string }>(
    closing,
    async (ids, { fixed, wontfix, duplicate, note }) => {
      const as = fixed !== undefined ? "fixed" : wontfix ? "wontfix" : duplicate !== undefined && "duplicate";
      if (as && ids.length > 1)
        misuse("End one report at a time; words for its sender go in --note. Nothing was closed.");
      if (as)
        return answeredResult(
          await resolve(me(), ids[0] ?? "", { as, ref: fixed === true ? undefined : (fixed ?? duplicate), note }),
        );
      if (note !== undefined)
        misuse("--note goes with --fixed, --wontfix or --duplicate. To answer, use `aipass reply`.");
      const closed = await reading.close(me(), ids);
      if (closed.reason) warn(`Warning: not closed yet: ${closed.reason}.`);
      return {
        json: closed,
        text: `${closed.reason ? "Queued closing" : "Closed"} ${closed.ids.map(shortId).join(", ")}.`,
      };
    },
  );

  action<{ limit: number }>(
    verb(program, "sent", "list what you sent, newest first, and how far it has got", "sent --limit 5").addOption(
      limitFlag(),
    ),
    async (_, { limit }) => {
      const caller = me();
      const found = await reading.sent(caller, limit && limit + 1);
      const entries = found.slice(0, limit || undefined);
      const more = found.length > entries.length ? dim("\nOlder ones not shown; --limit 0 shows all.") : "";
      return { json: entries, text: sentListText(caller.name, entries) + more };
    },
  );

  action<{ full?: boolean }>(
    verb(program, "thread <id>", "show a message's whole thread, oldest first", "thread 7k2m9x4q").addOption(
      fullFlag(),
    ),
    async ([id = ""], { full }) => {
      const messages = await reading.thread(me(), id);
      return { json: messages, text: threadText(messages, full) };
    },
  );

  action<reading.WaitOptions & { full?: boolean }>(
    verb(
      program,
      "wait",
      "wait for unread mail and show it; exit 3 if none comes",
      "wait --thread 7k2m9x4q --timeout 60",
    )
      .option("--thread <id>", "only mail in this message's thread")
      .option("--timeout <seconds>", "how long; 0 looks once", seconds, reading.DEFAULT_WAIT_S)
      .addOption(fullFlag()),
    async (_, options) => {
      const message = await reading.wait(me(), options);
      return { json: message, text: messageText(message, capOf(options.full)) };
    },
  );
}
