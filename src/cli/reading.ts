import { type Command, Option } from "commander";
import { misuse } from "../base/errors";
import { warn } from "../base/terminal";
import { resolve } from "../client/answering";
import { shortId } from "../message/id";
import * as reading from "../verbs/mail/read";
import { capOf, inboxText, messageText, sentListText, threadText } from "../verbs/mail/text";
import { type WaitOptions, wait } from "../verbs/mail/waiting";
import { action, me, verb } from "./command";
import { fullFlag, type Limited, limitFlag, page, timeoutFlag } from "./flags";
import { answeredResult } from "./sending";

export function readingCommands(program: Command): void {
  action<reading.InboxOptions>(
    verb(program, "inbox [@name]", "list open mail, newest first", "inbox", "inbox @web --all")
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
    "close messages without an answer, or end a report",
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

  action<Limited>(
    verb(program, "sent", "list what you sent, newest first, and how far it has got", "sent --limit 5").addOption(
      limitFlag(),
    ),
    async (_, { limit }) => {
      const caller = me();
      const { shown, more } = await page(limit, (n) => reading.sent(caller, n));
      return { json: shown, text: sentListText(caller.name, shown) + more };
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

  action<WaitOptions & { full?: boolean }>(
    verb(
      program,
      "wait",
      "wait for unread mail and show it; exit 3 if none comes",
      "wait --thread 7k2m9x4q --timeout 60",
    )
      .option("--thread <id>", "only mail in this message's thread")
      .addOption(timeoutFlag())
      .addOption(fullFlag()),
    async (_, options) => {
      const message = await wait(me(), options);
      return { json: message, text: messageText(message, capOf(options.full)) };
    },
  );
}
