import * as v from "valibot";
import { fail, refuse } from "../../base/errors";
import { oneLine } from "../../base/text";
import type { Draft } from "../../events/event";
import { type Asked, type Context, defineRule } from "../../events/feature";
import { checkPace } from "../../events/pace";
import type { Header } from "../../message/format";
import { shortId } from "../../message/id";
import { OPERATOR, SYSTEM } from "../../team/names";
import { admit, recipients, type Send, SendSchema } from "./admit";
import { type RelayProgress, relayProgressOf } from "./crossings";
import { closeEvent, heldEvent, mailDraft, mailEvent, stateDraft } from "./events";
import { heldAmong, heldNotice } from "./holding";
import {
  entryFor,
  findMessage,
  holdsOf,
  type MailData,
  messageById,
  OPEN_FOR,
  type Stored,
  selectMessages,
  stateOf,
} from "./store";

/** What a message did, or will do, to wake one recipient. */
export interface WakeReport {
  agent: string;
  outcome: "woken" | "queued" | "skipped" | "refused" | "held";
  reason: string;
}

export interface Delivered {
  id: string;
  /**
   * `held`: for some or all recipients, it waits for the operator.
   * `queued`: it is committed here, but another machine has yet to confirm it.
   */
  status: "delivered" | "held" | "queued";
  /** Why it is queued. */
  reason?: string;
  /** How far it has come for each recipient on another machine. */
  machines?: Record<string, RelayProgress>;
  held?: string[];
  commit: string;
  from: string;
  to: string[];
  thread: string;
  /** An earlier send with the same key delivered it; this one did nothing. */
  repeat?: true;
  /** The message that this reply closed. */
  closed?: string;
  wake?: WakeReport[];
}

function sentWithKey({ db }: Context, { from, input }: Asked<Send>): Stored | undefined {
  return input.key === undefined ? undefined : selectMessages(db, "sender = ? AND key = ?", from, input.key)[0];
}

function checkRate(context: Context, from: string): void {
  const refusal = (limit: number): string =>
    `${from} has sent ${limit} messages in a minute (limits.mailPerMinute). Wait, then send it again.`;
  checkPace(context, [mailEvent.type, heldEvent.type], from, refusal);
}

/** An answer goes to the sender; a follow-up to one's own message goes to the same recipients. */
function replyAddresses({ db, team }: Context, { header }: Stored, from: string, all: boolean): string[] {
  if (header.from === from) return header.to;
  if (!stateOf(db, header.id, from)) {
    refuse(`${shortId(header.id)} is not ${from}'s mail, so ${from} can't reply to it. Use \`aipass email\`.`);
  }
  const others = all ? header.to.filter((name) => name !== from && (team.agents.has(name) || name === OPERATOR)) : [];
  // The operator reads the answers to the system's own reports.
  return [header.from === SYSTEM ? OPERATOR : header.from, ...others];
}

function replySubject({ header: { subject } }: Stored): string {
  return /^re:/i.test(subject) ? subject : `Re: ${subject.length > 1000 ? oneLine(subject, 1000) : subject}`;
}

/** A reporter who replies to their own report, after a pushback, is answering that. */
function openPushback({ db }: Context, { header }: Stored, from: string): Stored | undefined {
  const where = `thread = ? AND kind = 'pushback' AND ${OPEN_FOR} ORDER BY seq DESC LIMIT 1`;
  return selectMessages(db, where, header.thread, from)[0];
}

export function decideSend(context: Context, asked: Asked<Send>): Draft[] {
  const { db, team, now } = context;
  const { id, from, input, parts } = asked;
  admit(input, parts);
  const earlier = sentWithKey(context, asked);
  if (earlier?.digest === asked.digest) return [];
  if (earlier) refuse(`That key already sent a different message, ${shortId(earlier.id)}. Use a new key.`);
  if (messageById(db, id)) refuse(`The id ${id} is taken by another message. Send it again.`);
  checkRate(context, from);

  const named = input.inReplyTo === undefined ? undefined : findMessage(db, input.inReplyTo);
  const original = (named?.header.from === from && !input.kind && openPushback(context, named, from)) || named;
  const answered = original && !input.to.length ? replyAddresses(context, original, from, input.replyAll ?? false) : [];
  if (original && original.header.from !== from && !entryFor(db, team.paths, original, from))
    refuse("That message is held for the operator, or was rejected.");
  if (original?.header.from === SYSTEM && !original.header.dispatch && !input.to.length) {
    refuse(`Notices from aipass take no answer. Close it with \`aipass close ${shortId(original.id)}\`.`);
  }
  const keepsOpen = original && (input.keepOpen || input.moreTime !== undefined);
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
    // The answer to a pushback hands the work back.
    dispatch:
      input.dispatch ||
      (original?.header.kind === "pushback" && original.header.from !== from && !keepsOpen) ||
      undefined,
    waits: input.waits,
    keeps_open: keepsOpen || undefined,
    more_time: original && input.moreTime,
    priority: input.priority,
    attachments: attachments.length ? attachments : undefined,
  };
  const closes = (original && !keepsOpen && (stateOf(db, original.id, from) ?? "done") !== "done") || undefined;
  const held = heldAmong(context, [from], header.to);
  return [
    mailDraft(header, parts, {
      key: input.key,
      closes,
      fresh: input.fresh || undefined,
      held: held.length ? held : undefined,
    }),
    ...(original && closes ? [stateDraft(closeEvent, from, original)] : []),
    ...(held.length ? [heldNotice(context, header, held, !asked.awaited)] : []),
  ];
}

function deliveryOf({ db, team }: Context, message: MailData & { commit: string }): Delivered {
  const { commit, header, closes } = message;
  const { id, from, to, thread } = header;
  const holds = message.held ? holdsOf(db, id) : {};
  if (Object.values(holds).includes("rejected"))
    refuse(`That was sent before as ${shortId(id)}, and the operator rejected it.`);
  const far = team.machine ? Object.entries(relayProgressOf(db, id)) : [];
  const having = (...states: RelayProgress["state"][]): typeof far =>
    far.filter(([, { state }]) => states.includes(state));
  const held = [...Object.keys(holds), ...having("held", "rejected").map(([member]) => member)];
  const [refusal] = having("refused");
  if (refusal) {
    const others = to.length > having("refused").length ? " It was sent to the others." : "";
    refuse(
      `${refusal[1].machine} refused ${shortId(id)}, so ${refusal[0]} won't get it: ${refusal[1].reason}.${others}`,
    );
  }
  const awaited = [...new Set(having("queued", "relayed").map(([, { machine }]) => machine))];
  const reason = awaited.length ? `${awaited.join(", ")} has yet to confirm it` : undefined;
  return {
    id,
    status: held.length ? "held" : reason ? "queued" : "delivered",
    held: held.length ? held : undefined,
    reason,
    machines: far.length ? Object.fromEntries(far) : undefined,
    ...{ commit, from, to, thread },
    closed: closes && header.in_reply_to,
  };
}

export const sendRule = defineRule({
  type: "send",
  schema: SendSchema,
  decide: decideSend,
  answer(context, asked, [first]): Delivered {
    const message = first ? { ...(first.data as MailData), commit: first.commit } : sentWithKey(context, asked);
    const delivery = deliveryOf(context, message ?? fail("The writer has no record of the message. Send it again."));
    return first ? delivery : { ...delivery, repeat: true };
  },
  sent: (answer) => [answer],
});

/** What a send would say by now, for one that was queued for another machine. */
export const deliveryRule = defineRule({
  type: "delivery",
  schema: v.object({ id: v.string() }),
  answer: (context, { input }): Delivered => deliveryOf(context, findMessage(context.db, input.id)),
  sent: (answer) => [answer],
});
