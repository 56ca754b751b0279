// The agent's verbs. Every word here is sent to the model in each session, so there are few.

import * as v from "valibot";
import { DEFAULT_LIMIT } from "../base/limit";
import { NOT_INDEXED, searchPage } from "../cli/finding";
import { page } from "../cli/flags";
import { contactsText, whoamiText } from "../cli/looking";
import { pushback, resolve } from "../client/answering";
import type { Caller } from "../client/caller";
import { PRIORITIES } from "../message/format";
import { shortId } from "../message/id";
import { askTeammate } from "../verbs/mail/asking";
import * as reading from "../verbs/mail/read";
import { file } from "../verbs/mail/report-form";
import { dispatch, email, reply, type SendOptions, type Sent } from "../verbs/mail/send";
import {
  answeredText,
  BODY_CAP,
  capOf,
  foundText,
  inboxText,
  messageText,
  sentListText,
  sentText,
  threadText,
} from "../verbs/mail/text";
import { wait } from "../verbs/mail/waiting";
import { whoami } from "../verbs/team/status";
import { withAttachments } from "./attachments";
import { KNOWLEDGE_TOOLS } from "./knowledge-tools";
import { TASK_TOOLS } from "./task-tools";
import { full, limit, optional, seconds, type Tool, tool } from "./tool";

/** Under the minute after which clients give up on a call. */
const WAIT_S = 50;

const id = v.string();
const timeout = optional(seconds, `Seconds; default ${WAIT_S}`);
const fresh = optional(v.boolean(), "Start them in a clean session");
const sendFields = {
  priority: v.optional(v.picklist(PRIORITIES)),
  attach: optional(v.array(v.string()), "File paths"),
  key: optional(v.string(), "A retry with the same key delivers once"),
};
const mailFields = {
  to: v.pipe(v.array(v.string()), v.description("Names, or @all")),
  subject: v.string(),
  body: v.optional(v.string()),
  ...sendFields,
};

async function send<Mail extends SendOptions>(
  caller: Caller,
  mail: Mail,
  verb: (caller: Caller, mail: Mail) => Promise<Sent>,
): Promise<string> {
  const sent = await withAttachments(caller, mail.attach ?? [], (attach) => verb(caller, { ...mail, attach }));
  return sentText(sent) + (sent.status === "queued" ? `\nNot delivered yet: ${sent.reason}.` : "");
}

export const TOOLS: Record<string, Tool> = {
  email: tool("Leave a message. It wakes nobody. The reader has none of your context.", mailFields, (caller, mail) =>
    send(caller, mail, email),
  ),
  dispatch: tool(
    "Email, and get the recipient working. Their reply comes as mail.",
    { ...mailFields, fresh },
    (caller, mail) => send(caller, mail, dispatch),
  ),
  ask: tool(
    "Dispatch a question and wait for the answer.",
    { to: v.string(), question: v.string(), timeout },
    async (caller, { to, question, timeout = WAIT_S }, signal) =>
      messageText(await askTeammate(caller, to, question, { timeout, signal }), BODY_CAP),
  ),
  bug: tool(
    "Dispatch a bug report. to: @owner, or a path.",
    {
      to: v.string(),
      objective: v.string(),
      where: optional(v.string(), "Files, or the exact command"),
      done: v.optional(v.string()),
      known: v.optional(v.string()),
      proposal: v.optional(v.string()),
    },
    async (caller, report) => sentText(await file(caller, "bug", report)),
  ),
  pushback: tool("Return a report as needing more.", { id, question: v.string() }, async (caller, input) =>
    answeredText(await pushback(caller, input.id, input.question)),
  ),
  resolve: tool(
    "End a report.",
    {
      id,
      as: v.picklist(["fixed", "wontfix", "duplicate"]),
      ref: optional(v.string(), "Commit, URL or the other's id"),
      note: v.optional(v.string()),
    },
    async (caller, { id, ...how }) => answeredText(await resolve(caller, id, how)),
  ),
  inbox: tool(
    "List your open mail, newest first.",
    { all: optional(v.boolean(), "Closed mail too"), limit },
    async (caller, query) => inboxText(await reading.inbox(caller, query), query.all ?? false),
  ),
  view: tool("Show a message and mark it read.", { id, full }, async (caller, { id, full }) =>
    messageText(await reading.view(caller, id), capOf(full)),
  ),
  reply: tool(
    "Answer a message and close it.",
    {
      id,
      body: v.string(),
      all: optional(v.boolean(), "Also to its other recipients"),
      keepOpen: optional(v.boolean(), "Not the answer yet: closes nothing, wakes nobody"),
      moreTime: optional(seconds, "As keepOpen, and the asker waits this many seconds more"),
      dispatch: optional(v.boolean(), "Ask for another round"),
      fresh,
      ...sendFields,
    },
    (caller, { id, ...answer }) => send(caller, answer, (me, mail) => reply(me, id, mail)),
  ),
  close: tool(
    "Mark messages done without answering.",
    { ids: v.pipe(v.array(id), v.minLength(1)) },
    async (caller, input) => {
      const { ids, reason } = await reading.close(caller, input.ids);
      const list = ids.map(shortId).join(", ");
      return reason ? `Queued closing ${list}: ${reason}.` : `Closed ${list}.`;
    },
  ),
  sent: tool("List what you sent, and how far it has got.", { limit }, async (caller, { limit = DEFAULT_LIMIT }) => {
    const { shown, more } = await page(limit, (n) => reading.sent(caller, n));
    return sentListText(caller.name, shown) + more;
  }),
  thread: tool("Show a message's thread, oldest first.", { id, full }, async (caller, { id, full }) =>
    threadText(await reading.thread(caller, id), full),
  ),
  wait: tool(
    "Wait for unread mail and show it.",
    { thread: optional(id, "Only in this message's thread"), timeout },
    async (caller, { thread, timeout = WAIT_S }, signal) =>
      messageText(await wait(caller, { thread, timeout, signal }), BODY_CAP),
  ),
  search: tool(
    "Find mail, notes and lessons that hold every term.",
    { terms: v.array(v.string()), limit },
    async (caller, { terms, limit = DEFAULT_LIMIT }) => {
      const { shown, more, complete } = await searchPage(caller, terms, { limit });
      return foundText(shown) + more + (complete ? "" : `\n${NOT_INDEXED}`);
    },
  ),
  contacts: tool("List who you can write to, and what each owns.", {}, ({ team }) => contactsText(team)),
  whoami: tool("Show who your mail is from.", {}, (caller) => whoamiText(whoami(caller))),
  ...TASK_TOOLS,
  ...KNOWLEDGE_TOOLS,
};
