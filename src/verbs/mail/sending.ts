import fs from "node:fs";
import { misuse } from "../../base/errors";
import { warn } from "../../base/terminal";
import { oneLine } from "../../base/text";
import type { Caller } from "../../client/caller";
import type { Message } from "../../message/entry";
import { idPart } from "../../message/id";
import { members } from "../../team/team";
import type { Field, InputOf } from "../fields";
import * as field from "../fields";
import { defineVerb } from "../verb";
import { type AskOptions, askTeammate } from "./asking";
import { type Sent, send, sendFields } from "./send";
import { BODY_CAP, messageText, sentText, sentWarnings } from "./text";
import { DEFAULT_WAIT_S, TOOL_WAIT_S } from "./waiting";

/** The first word is a recipient, with or without `@`; so is each `@name` after it. */
function countRecipients(words: string[], { team }: Caller): number {
  const end = words.findIndex((word, i) => i > 0 && !/^@[\w.,@-]+$/.test(word));
  const subject = words[end] ?? misuse('Give a recipient and a subject: aipass email @web "SUBJECT" "BODY"');
  if (!words[0]?.startsWith("@") && words.length > end + 2 && members(team).includes(subject)) {
    misuse(`Is ${subject} a recipient or the subject? Write each recipient with @. Nothing was sent.`);
  }
  return end;
}

function mailBody(syntax: `[${string}`): Field<string | Uint8Array, false> {
  const read = (words: string[], { bodyFile }: { bodyFile?: string }): string | undefined => {
    if (words.length || bodyFile !== undefined) return field.readBody(words, bodyFile, { exact: true });
    const stdin = fs.fstatSync(0);
    if (stdin.isFIFO() || stdin.size)
      warn("Warning: the body is empty. Standard input is read only with --body-file -.");
    return undefined;
  };
  return field.typed({ ...field.body(syntax), read });
}

const emailFields = {
  /** Names, with or without `@`, or `@all`. */
  to: field.required(
    field.typed<string | string[]>(
      field.list("<@name...>", "", {
        take: countRecipients,
        read: (words) => words.flatMap((word) => word.split(",").filter(Boolean)),
      }),
    ),
  ),
  subject: field.text("<subject>"),
  /** UTF-8 text, delivered byte for byte. */
  body: mailBody("[body]"),
  ...sendFields,
};
const fresh = field.toggle("--fresh", "start a clean session, even if the thread has one");
const dispatchFields = { ...emailFields, fresh };
const replyFields = {
  body: mailBody("[body...]"),
  ...sendFields,
  /** Also to the original's other recipients. */
  all: field.toggle("--all", "also to its other recipients"),
  /** "On it": the original stays open, and nobody is woken. */
  keepOpen: field.toggle("--keep-open", "not the answer yet: it closes nothing and wakes nobody"),
  /** As `keepOpen`, and someone waiting in `ask` waits this many seconds more. */
  moreTime: field.seconds("--more-time <time>", "as --keep-open, and whoever asked waits this much longer"),
  dispatch: field.toggle("--dispatch", "ask for another round"),
  fresh,
};

export type Email = InputOf<typeof emailFields>;
export type Dispatch = InputOf<typeof dispatchFields>;
export type Reply = InputOf<typeof replyFields>;

const SEND_TOOL = ["body", "priority", "attach", "key"] as const;
const EMAIL_TOOL = ["to", "subject", ...SEND_TOOL] as const;

export const verbs = [
  defineVerb({
    name: "email",
    access: "agent",
    section: "daily",
    about: "leave a message for teammates or @all; it wakes nobody",
    examples: [
      'email @web "Path fails on dotted names" "parse(\'a.b.ts\') gives a; expected a.b"',
      'email @web @docs "New schema" --body-file notes.md --attach schema.json',
    ],
    input: emailFields,
    run: (caller, { to, subject, ...options }) => send(caller, { to: [to].flat(), subject }, options),
    text: sentText,
    warnings: sentWarnings,
    method: (mail: Email) => mail,
    tool: {
      about: "Leave a message that stands alone. Wakes nobody. attach: paths. key: a retry delivers once.",
      fields: EMAIL_TOOL,
    },
    page: { fields: ["to", "subject", "body", "priority", "key"] },
  }),
  defineVerb({
    name: "dispatch",
    access: "agent",
    section: "daily",
    about: "email, and get the recipient working; their reply wakes you",
    examples: ['dispatch @web "Fix parse()" --body-file report.md'],
    input: dispatchFields,
    run: (caller, { to, subject, fresh, ...options }) =>
      send(caller, { to: [to].flat(), subject, dispatch: true, fresh }, options),
    text: sentText,
    warnings: sentWarnings,
    method: (mail: Dispatch) => mail,
    tool: {
      about: "Email, and wake them to work on it.",
      fields: [...EMAIL_TOOL, "fresh"],
    },
    page: { fields: ["to", "subject", "body", "priority", "key"] },
  }),
  defineVerb({
    name: "ask",
    access: "agent",
    section: "daily",
    about: "dispatch a question and print the answer; exit 3 if none comes",
    examples: ['ask @web "Is parse() meant to keep dots?"'],
    input: {
      to: field.text("<@name>"),
      question: field.body("[question...]", "the question"),
      timeout: field.timeout(DEFAULT_WAIT_S),
      signal: field.signal,
      onProgress: field.typed<AskOptions["onProgress"]>(),
    },
    run: (caller, { to, question = "", ...options }) => askTeammate(caller, to, question, options),
    text: (answer) => messageText(answer, BODY_CAP),
    terminal(_, input, { usual }) {
      if (!input.question) misuse('Give the question: aipass ask @web "QUESTION"');
      const onProgress = (step: Sent | Message): void =>
        warn("body" in step ? `${step.from} is on it: ${JSON.stringify(oneLine(step.body, 200))}` : sentText(step));
      return usual({ ...input, onProgress });
    },
    method: (agent: string, question: string, options?: { timeout?: number }) => ({ ...options, to: agent, question }),
    tool: {
      about: "Dispatch, and wait for the answer.",
      fields: ["to", "question", "timeout"],
      required: ["question"],
      defaults: { timeout: TOOL_WAIT_S },
    },
  }),
  defineVerb({
    name: "reply",
    access: "agent",
    section: "daily",
    about: "answer a message in its thread, and close it",
    examples: ['reply 7k2m9x4q "Fixed"', 'reply 7k2m9x4q "On it" --keep-open'],
    // With `to`, the operator steps into others' mail from the page.
    input: { id: field.text("<id>"), ...replyFields, to: field.list() },
    run: (caller, { id, to, all, keepOpen, moreTime, dispatch, fresh, ...options }) =>
      send(caller, { inReplyTo: idPart(id), to, replyAll: all, keepOpen, moreTime, dispatch, fresh }, options),
    text: sentText,
    warnings: sentWarnings,
    terminal: (_, input, { usual }) =>
      input.body !== undefined || input.attach
        ? usual(input)
        : misuse(`Give the reply's text, or --body-file. To close it without an answer: aipass close ${input.id}`),
    method: (id: string, reply: string | Reply) => ({
      ...(typeof reply === "string" ? { body: reply } : reply),
      id,
      to: undefined,
    }),
    tool: {
      about: "Answer and close. keepOpen: not done yet. dispatch: ask for more.",
      fields: ["id", ...SEND_TOOL, "all", "keepOpen", "moreTime", "dispatch", "fresh"],
      required: ["body"],
    },
    page: { fields: ["id", "body", "dispatch", "all", "to", "key"] },
  }),
];
