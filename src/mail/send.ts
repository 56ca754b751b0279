import type { Draft } from "../events/event";
import { type Asked, type Context, defineRule } from "../events/feature";
import { countSince } from "../events/log";
import type { Header } from "../message/format";
import { shortId } from "../message/id";
import { fail, refuse } from "../team/errors";
import { SYSTEM } from "../team/names";
import { oneLine } from "../team/text";
import { admit, recipients, type Send, SendSchema } from "./admit";
import { closeEvent, mailDraft, mailEvent, stateDraft } from "./events";
import { findMessage, type MailData, messageById, type Stored, selectMessages, stateOf } from "./store";

export interface Delivered {
  id: string;
  status: "delivered";
  commit: string;
  from: string;
  to: string[];
  thread: string;
  /** An earlier send with the same key delivered it; this one did nothing. */
  repeat?: true;
  /** The message that this reply closed. */
  closed?: string;
}

function sentWithKey({ db }: Context, { from, input }: Asked<Send>): Stored | undefined {
  return input.key === undefined ? undefined : selectMessages(db, "sender = ? AND key = ?", from, input.key)[0];
}

function checkRate({ db, team, now }: Context, from: string): void {
  const limit = team.config.limits.mailPerMinute;
  if (limit && countSince(db, mailEvent.type, from, new Date(now.getTime() - 60_000)) >= limit) {
    refuse(`${from} has sent ${limit} messages in a minute (limits.mailPerMinute). Wait, then send it again.`);
  }
}

/** An answer goes to the sender; a follow-up to one's own message goes to the same recipients. */
function replyAddresses({ team }: Context, { header }: Stored, from: string, all: boolean): string[] {
  if (header.from === from) return header.to;
  if (!header.to.includes(from)) {
    refuse(`${shortId(header.id)} is not ${from}'s mail, so ${from} can't reply to it. Use \`aipass email\`.`);
  }
  const others = all ? header.to.filter((name) => name !== from && (team.agents.has(name) || name === "operator")) : [];
  return [header.from, ...others];
}

function replySubject({ header: { subject } }: Stored): string {
  return /^re:/i.test(subject) ? subject : `Re: ${subject.length > 1000 ? oneLine(subject, 1000) : subject}`;
}

export const sendRule = defineRule({
  type: "send",
  schema: SendSchema,
  decide(context, asked): Draft[] {
    const { db, team, now } = context;
    const { id, from, input, parts } = asked;
    admit(input, parts);
    const earlier = sentWithKey(context, asked);
    if (earlier?.digest === asked.digest) return [];
    if (earlier) refuse(`That key already sent a different message, ${shortId(earlier.id)}. Use a new key.`);
    if (messageById(db, id)) refuse(`The id ${id} is taken by another message. Send it again.`);
    checkRate(context, from);

    const original = input.inReplyTo === undefined ? undefined : findMessage(db, input.inReplyTo);
    const answered = original ? replyAddresses(context, original, from, input.replyAll ?? false) : [];
    if (original?.header.from === SYSTEM && !input.to.length) {
      refuse(`Notices from aipass take no answer. Close it with \`aipass close ${shortId(original.id)}\`.`);
    }
    const attachments = input.attachments.map((name, i) => ({ name, size: parts[i + 1]?.length ?? 0 }));
    const header: Header = {
      id,
      from,
      to: recipients(team, from, input.to.length ? input.to : answered),
      subject: input.subject ?? (original ? replySubject(original) : ""),
      date: now.toISOString(),
      thread: original?.header.thread ?? id,
      in_reply_to: original?.id,
      kind: input.kind,
      priority: input.priority,
      attachments: attachments.length ? attachments : undefined,
    };
    const open = original && (stateOf(db, original.id, from) ?? "done") !== "done";
    return [mailDraft(header, parts, input.key), ...(open ? [stateDraft(closeEvent, from, original)] : [])];
  },
  answer(context, asked, events): Delivered {
    const sent = events.find(({ type }) => type === mailEvent.type)?.data as MailData | undefined;
    const message = sent ? messageById(context.db, sent.header.id) : sentWithKey(context, asked);
    const { id, commit, header } = message ?? fail("The writer has no record of the message. Send it again.");
    const closed = events.some(({ type }) => type === closeEvent.type) ? header.in_reply_to : undefined;
    const { from, to, thread } = header;
    return { id, status: "delivered", commit, from, to, thread, repeat: sent ? undefined : true, closed };
  },
});
