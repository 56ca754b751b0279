import fs from "node:fs";
import type { Command } from "commander";
import { misuse } from "../base/errors";
import { warn } from "../base/terminal";
import { oneLine } from "../base/text";
import type { Answered } from "../client/answering";
import type { Team } from "../team/team";
import { members } from "../team/team";
import { askTeammate } from "../verbs/mail/asking";
import { dispatch, email, reply, type SendOptions, type Sent } from "../verbs/mail/send";
import { answeredText, BODY_CAP, messageText, sentText } from "../verbs/mail/text";
import { action, me, once, type Result, repeated, seconds, verb } from "./command";
import { bodyFileFlag, bodyOf, priorityFlag, textOf, timeoutFlag, type WithBodyFile } from "./flags";

type SendFlags = Omit<SendOptions, "body"> & WithBodyFile;

export function sendFlags(command: Command, body?: string): Command {
  return command
    .addOption(bodyFileFlag(body))
    .addOption(priorityFlag())
    .option("--attach <file>", "attach a file; may be repeated", repeated)
    .option("--allow-secret", "send it even if it holds what looks like a key or token")
    .option("--key <key>", "make retries safe: the same key delivers once", once);
}

function sendOptions(words: string[], { bodyFile, ...options }: SendFlags): SendOptions {
  if (bodyFile === undefined && !words.length) {
    const stdin = fs.fstatSync(0);
    if (stdin.isFIFO() || stdin.size > 0)
      warn("Warning: the body is empty. Standard input is read only with --body-file -.");
  }
  return { ...options, body: bodyOf(words, bodyFile) };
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

export function sentResult(sent: Sent): Result {
  if (sent.status === "queued") warn(`Warning: not delivered yet: ${sent.reason}.`);
  return { json: sent, text: sentText(sent) };
}

const FRESH = ["--fresh", "start a clean session, even if the thread has one"] as const;

function composing(command: Command, send: typeof dispatch): void {
  action<SendFlags>(sendFlags(command).usage("[options] <@name...> <subject> [body]"), async (words, flags) => {
    const caller = me();
    const { to, subject, rest } = splitWords(caller.team, words);
    return sentResult(await send(caller, { to, subject, ...sendOptions(rest, flags) }));
  });
}

export function sendingCommands(program: Command): void {
  composing(
    verb(
      program,
      "email <@name...>",
      "leave a message for teammates or @all; it wakes nobody",
      'email @web "Path fails on dotted names" "parse(\'a.b.ts\') gives a; expected a.b"',
      'email @web @docs "New schema" --body-file notes.md --attach schema.json',
    ),
    email,
  );

  composing(
    verb(
      program,
      "dispatch <@name...>",
      "email, and get the recipient working; their reply wakes you",
      'dispatch @web "Fix parse()" --body-file report.md',
    ).option(...FRESH),
    dispatch,
  );

  action<WithBodyFile & { timeout: number }>(
    verb(
      program,
      "ask <@name> [question...]",
      "dispatch a question and print the answer; exit 3 if none comes",
      'ask @web "Is parse() meant to keep dots?"',
    )
      .addOption(bodyFileFlag("the question"))
      .addOption(timeoutFlag()),
    async ([to = "", ...words], { bodyFile, ...options }) => {
      if (!words.length && !bodyFile) misuse('Give the question: aipass ask @web "QUESTION"');
      const answer = await askTeammate(me(), to, textOf(words, bodyFile), {
        ...options,
        onProgress: (step) =>
          warn("body" in step ? `${step.from} is on it: ${JSON.stringify(oneLine(step.body, 200))}` : sentText(step)),
      });
      return { json: answer, text: messageText(answer, BODY_CAP) };
    },
  );

  action<SendFlags>(
    sendFlags(
      verb(
        program,
        "reply <id> [body...]",
        "answer a message in its thread, and close it",
        'reply 7k2m9x4q "Fixed"',
        'reply 7k2m9x4q "On it" --keep-open',
      ),
    )
      .option("--all", "also to its other recipients")
      .option("--keep-open", "not the answer yet: it closes nothing and wakes nobody")
      .option("--more-time <time>", "as --keep-open, and whoever asked waits this much longer", seconds)
      .option("--dispatch", "ask for another round")
      .option(...FRESH),
    async ([id = "", ...words], flags) => {
      if (!words.length && !flags.bodyFile && !flags.attach) {
        misuse(`Give the reply's text, or --body-file. To close it without an answer: aipass close ${id}`);
      }
      return sentResult(await reply(me(), id, sendOptions(words, flags)));
    },
  );
}

export function answeredResult(result: Answered): Result {
  return { json: result, text: answeredText(result) };
}
