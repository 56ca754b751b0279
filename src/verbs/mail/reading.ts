import { misuse } from "../../base/errors";
import { ask } from "../../client/link";
import type { sentRule, threadRule } from "../../features/mail/reading";
import { idPart, shortId } from "../../message/id";
import * as field from "../fields";
import { byId, defineVerb } from "../verb";
import { resolve } from "./answering";
import { close, inbox, inboxFields, view } from "./read";
import { answeredText, capOf, inboxText, messageText, sentListText, threadText } from "./text";
import { TOOL_WAIT_S, type WaitOptions, wait, waitFields } from "./waiting";

const id = field.text("<id>");

/** With one of these, `close` ends a report. */
const resolutionFlags = {
  fixed: field.typed<string | true>({
    syntax: "--fixed [commit or url]",
    about: "end a report as fixed; its sender is woken",
    conflicts: ["wontfix", "duplicate"],
  }),
  wontfix: field.toggle("--wontfix", "end it as not to be fixed", { conflicts: ["duplicate"] }),
  duplicate: field.text("--duplicate <id>", "end it as a repeat of another report"),
  note: field.text("--note <text>", "what to tell its sender besides"),
};

export const verbs = [
  defineVerb({
    name: "inbox",
    access: "agent",
    section: "daily",
    about: "list open mail, newest first",
    examples: ["inbox", "inbox @web --all"],
    input: inboxFields,
    run: inbox,
    text: (found, { all = false }) => inboxText(found, all),
    value: ({ entries }) => entries,
    method: true,
    tool: { about: "List your open mail.", fields: ["all", "limit"] },
  }),
  defineVerb({
    name: "view",
    access: "agent",
    section: "daily",
    about: "show a message, and mark it read if it is yours",
    examples: ["view 7k2m9x4q"],
    input: { id, full: field.full },
    run: (caller, { id }) => view(caller, id),
    text: (message, { full }) => messageText(message, capOf(full)),
    method: byId,
    tool: { about: "Read a message.", fields: ["id", "full"] },
    page: { fields: ["id"], automatic: true },
  }),
  defineVerb({
    name: "close",
    access: "agent",
    section: "daily",
    about: "close messages without an answer, or end a report",
    examples: ["close 7k2m9x4q 3hw8c1vd", "close 7k2m9x4q --fixed 3f2a1c9"],
    input: { ids: field.list("<id...>"), ...resolutionFlags },
    run: (caller, { ids }) => close(caller, ids),
    text: ({ ids, reason }) => `${reason ? "Queued closing" : "Closed"} ${ids.map(shortId).join(", ")}.`,
    warnings: ({ reason }) => [reason && `Warning: not closed yet: ${reason}.`],
    async terminal(caller, { ids, fixed, wontfix, duplicate, note }, { usual }) {
      const as = fixed !== undefined ? "fixed" : wontfix ? "wontfix" : duplicate !== undefined && "duplicate";
      if (!as && note !== undefined)
        misuse("--note goes with --fixed, --wontfix or --duplicate. To answer, use `aipass reply`.");
      if (!as) return usual({ ids });
      if (ids.length > 1) misuse("End one report at a time; words for its sender go in --note. Nothing was closed.");
      const ref = fixed === true ? undefined : (fixed ?? duplicate);
      const json = await resolve(caller, { id: ids[0] ?? "", as, ref, note });
      return { json, text: answeredText(json) };
    },
    method: (...ids: string[]) => ({ ids }),
    tool: { about: "Close mail with no reply.", fields: ["ids"] },
    page: { fields: ["ids"] },
  }),
  defineVerb({
    name: "wait",
    access: "agent",
    section: "daily",
    about: "wait for unread mail and show it; exit 3 if none comes",
    examples: ["wait --thread 7k2m9x4q --timeout 60"],
    input: { ...waitFields, full: field.full },
    run: wait,
    text: (message, { full }) => messageText(message, capOf(full)),
    method: (options: WaitOptions = {}) => options,
    tool: {
      about: "Wait for mail.",
      fields: ["thread", "timeout"],
      defaults: { timeout: TOOL_WAIT_S },
    },
  }),
  defineVerb({
    name: "thread",
    access: "agent",
    section: "daily",
    about: "show a message's whole thread, oldest first",
    examples: ["thread 7k2m9x4q"],
    input: { id, full: field.full },
    run: (caller, { id }) => ask<typeof threadRule>(caller, "thread", { id: idPart(id) }),
    text: (messages, { full }) => threadText(messages, full),
    method: byId,
    tool: { about: "Read a message's thread.", fields: ["id", "full"] },
  }),
  defineVerb({
    name: "sent",
    access: "agent",
    section: "daily",
    about: "list what you sent, newest first, and how far it has got",
    examples: ["sent --limit 5"],
    input: { limit: field.limit() },
    run: (caller, input) => ask<typeof sentRule>(caller, "sent", input),
    paged: true,
    text: (entries, _, { name }) => sentListText(name, entries),
    method: true,
    tool: { about: "List what you sent.", fields: ["limit"] },
  }),
];
