import { DEFAULT_LIMIT, oneMore, upTo } from "../../base/limit";
import { moreLine, table } from "../../base/table";
import { dim } from "../../base/terminal";
import { oneLine } from "../../base/text";
import { ask } from "../../client/link";
import type { Found, logRule } from "../../features/mail/finding";
import { idPart } from "../../message/id";
import { OPERATOR } from "../../team/names";
import * as field from "../fields";
import { defineVerb } from "../verb";
import { eventTypes, type Matches, nameFilter, type SearchOptions, search, searchFields, timeFilter } from "./search";
import { foundText } from "./text";

const NOT_INDEXED = "Warning: the newest mail is not indexed yet, so there may be more. Search again shortly.";
const NO_NOTES_SEARCHED = "No mail matches, nor any lesson. For the agents' notes, add --kind memory or --from NAME.";

/** Notes come first but must not crowd mail out, so they are sure of only half the places. */
function topMatches({ notes, mail }: Matches, limit = DEFAULT_LIMIT): Found[] {
  const room = limit ? Math.max(Math.floor(limit / 2), limit - mail.length) : notes.length;
  return upTo([...notes.slice(0, room), ...mail], limit);
}

export const verbs = [
  defineVerb({
    name: "search",
    access: "agent",
    section: "daily",
    about: "find mail, notes and lessons; quote a phrase",
    examples: ['search timeout "connection refused" --from @web --since 3d'],
    input: { terms: field.list("[words...]"), ...searchFields },
    async run(caller, { terms = [], limit, ...filters }) {
      const matches = await search(caller, terms, { ...filters, limit: oneMore(limit) });
      const shown = topMatches(matches, limit);
      return { shown, more: matches.notes.length + matches.mail.length > shown.length, complete: matches.complete };
    },
    text: ({ shown, more }, { from, kind }, { name }) =>
      name === OPERATOR && !shown.length && !from && !kind
        ? NO_NOTES_SEARCHED
        : foundText(shown) + (more ? dim(`\n${moreLine()}`) : ""),
    warnings: ({ complete }) => [!complete && NOT_INDEXED],
    value: ({ shown }) => shown,
    method: (terms: string | string[], options?: SearchOptions) => ({ ...options, terms: [terms].flat() }),
    tool: {
      about: "Search mail, notes and lessons.",
      fields: ["terms", "limit"],
      required: ["terms"],
    },
  }),
  defineVerb({
    name: "log",
    access: "anyone",
    section: "anyone",
    about: "list the audit's events, newest first",
    examples: ["log --agent @web --event guard --since 2h"],
    input: {
      agent: field.text("--agent <@name>", "by or about this member"),
      thread: field.text("--thread <id>", "about this message's thread"),
      event: field.text("--event <type>", "of this type, such as mail, run or guard"),
      since: field.since(),
      until: field.text("--until <time>", "before this time"),
      limit: field.limit(),
    },
    run: (caller, { agent, thread, event, since, until, limit }) =>
      ask<typeof logRule>(caller, "log", {
        agent: nameFilter(caller, agent),
        thread: thread && idPart(thread),
        event,
        since: timeFilter(since),
        until: timeFilter(until),
        limit,
      }),
    paged: true,
    text: (entries) =>
      table(
        entries.map((it) => [it.commit.slice(0, 7), `${it.date.slice(0, 19)}Z`, it.event, oneLine(it.summary, 120)]),
      ),
    async terminal(caller, input, { usual }) {
      const output = await usual(input);
      if (output.text) return output;
      const types = input.event === undefined ? undefined : await eventTypes(caller);
      const hint = types && !types.includes(input.event ?? "") ? ` The audit's types so far: ${types.join(", ")}.` : "";
      return { ...output, text: `No such events.${hint}` };
    },
    method: true,
  }),
];
