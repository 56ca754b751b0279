import * as v from "valibot";
import { refuse } from "../../base/errors";
import type { Draft } from "../../events/event";
import { type Context, defineRule, LimitSchema, sqlLimit } from "../../events/feature";
import type { Message, SentEntry } from "../../message/entry";
import { shortId } from "../../message/id";
import { undelivered } from "./crossings";
import { closeEvent, readEvent, stateDraft } from "./events";
import { bodyOf, entryFor, findMessage, type Stored, selectMessages, stateOf, statesOf } from "./store";

const IdSchema = v.object({ id: v.string() });

function messageFor(context: Context, stored: Stored, viewer: string): Message | undefined {
  const entry = entryFor(context.db, context.team.paths, stored, viewer);
  return entry && { ...entry, body: bodyOf(context, stored), verified: true };
}

/** Anyone may look at any message, as with `cat`; only a recipient's look marks it, and only that copy. */
export const readRule = defineRule({
  type: "read",
  schema: IdSchema,
  decide({ db }, { from, input }): Draft[] {
    const message = findMessage(db, input.id);
    return stateOf(db, message.id, from) === "new" ? [stateDraft(readEvent, from, message)] : [];
  },
  answer: (context, { from, input }, events): { message: Message; first: boolean } => ({
    message:
      messageFor(context, findMessage(context.db, input.id), from) ??
      refuse("That message is held for the operator, or was rejected. `aipass held` is for the operator to read it."),
    first: events.length > 0,
  }),
});

export const closeRule = defineRule({
  type: "close",
  schema: v.object({ ids: v.pipe(v.array(v.string()), v.maxLength(1000, "close at most 1,000 at a time")) }),
  decide({ db }, { from, input }): Draft[] {
    const messages = new Map(input.ids.map((id) => findMessage(db, id)).map((message) => [message.id, message]));
    return [...messages.values()].flatMap((message) => {
      const state = stateOf(db, message.id, from);
      if (!state)
        refuse(
          `${shortId(message.id)} is not in ${from}'s mailbox, so nothing was closed. \`aipass inbox\` lists what is.`,
        );
      return state === "done" ? [] : [stateDraft(closeEvent, from, message)];
    });
  },
  answer: ({ db }, { input }): string[] => [...new Set(input.ids.map((id) => findMessage(db, id).id))],
});

export const sentRule = defineRule({
  type: "sent",
  schema: v.object({ limit: LimitSchema }),
  answer: ({ db, team }, { from, input }): SentEntry[] =>
    selectMessages(db, "sender = ? ORDER BY seq DESC LIMIT ?", from, sqlLimit(input.limit)).map((message) => {
      const entry = entryFor(db, team.paths, message);
      const holds = undelivered(db, message.id);
      const state = Object.values(holds)[0] ?? entry?.state ?? "held";
      return { ...message.header, path: null, ...entry, state, states: { ...statesOf(db, message.id), ...holds } };
    }),
});

export const threadRule = defineRule({
  type: "thread",
  schema: IdSchema,
  answer(context, { from, input }): Message[] {
    const { thread } = findMessage(context.db, input.id).header;
    return selectMessages(context.db, "thread = ? ORDER BY seq", thread).flatMap(
      (it) => messageFor(context, it, from) ?? [],
    );
  },
});

export const threadIdRule = defineRule({
  type: "thread-id",
  schema: IdSchema,
  answer: ({ db }, { input }): string => findMessage(db, input.id).header.thread,
});
