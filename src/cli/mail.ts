import fs from "node:fs";
import { type Command, Option } from "commander";
import { type Caller, callerAt, here } from "../client/caller";
import * as reading from "../client/reading";
import { email, readCapped, reply, type SendOptions, type Sent } from "../client/sending";
import { PRIORITIES } from "../message/format";
import { shortId } from "../message/id";
import { checkBodySize } from "../message/limits";
import { misuse } from "../team/errors";
import { members, type Team } from "../team/team";
import { action, once, type Result, repeated, seconds, verb, wholeNumber } from "./command";
import { BODY_CAP, inboxText, messageText, sentListText, sentText } from "./mail-text";
import { dim, warn } from "./output";

interface SendFlags extends Omit<SendOptions, "body"> {
  bodyFile?: string;
}

const me = (): Caller => callerAt(here());

function sendFlags(command: Command): Command {
  return command
    .option("--body-file <file>", "take the body from a file, or with - from standard input", once)
    .addOption(new Option("--priority <priority>", "how urgent it is").choices(PRIORITIES))
    .option("--attach <file>", "attach a file; may be repeated", repeated)
    .option("--key <key>", "make retries safe: the same key delivers once", once);
}

function sendOptions(words: string[], { bodyFile, ...options }: SendFlags): SendOptions {
  if (bodyFile === undefined) {
    const stdin = fs.fstatSync(0);
    if (words.join() === "-") misuse("To take the body from standard input, use --body-file -.");
    if (!words.length && (stdin.isFIFO() || stdin.size > 0)) {
      warn("Warning: the body is empty. Standard input is read only with --body-file -.");
    }
    return { ...options, body: words.join(" ") };
  }
  if (words.length) misuse("Give the body as an argument or with --body-file, not both. Nothing was sent.");
  if (bodyFile === "-" && require("node:tty").isatty(0)) warn("Type the body, then Ctrl-D.");
  return { ...options, body: readCapped(bodyFile === "-" ? 0 : bodyFile, checkBodySize) };
}

/** The first word is a recipient, with or without `@`; so is each `@name` after it. */
function splitWords(team: Team, words: string[]): { to: string[]; subject: string; rest: string[] } {
  const end = words.findIndex((word, i) => i > 0 && !/^@[\w.,@-]+$/.test(word));
  const [subject, ...rest] = end < 0 ? [] : words.slice(end);
  if (subject === undefined) misuse('Give a recipient and a subject: aipass email @web "SUBJECT" "BODY"');
  if (!words[0]?.startsWith("@") && rest.length > 1 && members(team).includes(subject)) {
    misuse(`Is ${subject} a recipient or the subject? Write each recipient with @. Nothing was sent.`);
  }
  return { to: words.slice(0, end).flatMap((word) => word.split(",").filter(Boolean)), subject, rest };
}

function sentResult(sent: Sent): Result {
  if (sent.status === "queued") warn(`Warning: not delivered yet: ${sent.reason}.`);
  return { json: sent, text: sentText(sent) };
}

const limitFlag = (): Option =>
  new Option("--limit <n>", "how many; 0 for all").argParser(wholeNumber).default(reading.DEFAULT_LIMIT);
const fullFlag = (): Option => new Option("--full", `show bodies beyond ${BODY_CAP} characters`);
const capOf = (full?: boolean): number => (full ? Number.POSITIVE_INFINITY : BODY_CAP);

export function mailCommands(program: Command): void {
  program.commandsGroup("Mail:");

  action<SendFlags>(
    sendFlags(
      verb(
        program,
        "email <words...>",
        "leave a message for one or more teammates, or @all",
        'email @web "Path fails on dotted names" "parse(\'a.b.ts\') gives a; expected a.b"',
        'email @web @docs "New schema" --body-file notes.md --attach schema.json',
      ).usage("@name [@name...] SUBJECT [BODY] [options]"),
    ),
    async (words, flags) => {
      const caller = me();
      const { to, subject, rest } = splitWords(caller.team, words);
      return sentResult(await email(caller, { to, subject, ...sendOptions(rest, flags) }));
    },
  );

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

  action<SendFlags & { all?: boolean }>(
    sendFlags(
      verb(program, "reply <id> [body...]", "answer a message in its thread, and close it", 'reply 7k2m9x4q "Fixed"'),
    ).option("--all", "also to its other recipients"),
    async ([id = "", ...words], flags) => {
      if (!words.length && !flags.bodyFile && !flags.attach) {
        misuse(`Give the reply's text, or --body-file. To close it without an answer: aipass close ${id}`);
      }
      return sentResult(await reply(me(), id, sendOptions(words, flags)));
    },
  );

  action(verb(program, "close <id...>", "mark messages as done", "close 7k2m9x4q 3hw8c1vd"), async (ids) => {
    const closed = await reading.close(me(), ids);
    if (closed.reason) warn(`Warning: not closed yet: ${closed.reason}.`);
    return {
      json: closed,
      text: `${closed.reason ? "Queued closing" : "Closed"} ${closed.ids.map(shortId).join(", ")}.`,
    };
  });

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
      const shown = full ? messages : messages.slice(-reading.DEFAULT_LIMIT);
      const left = messages.length - shown.length;
      const cap = Math.max(Math.floor(capOf(full) / shown.length), 2000);
      const texts = shown.map((message) => messageText(message, cap));
      return {
        json: messages,
        text: [...(left ? [`${left} earlier not shown: add --full.`] : []), ...texts].join("\n\n"),
      };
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
