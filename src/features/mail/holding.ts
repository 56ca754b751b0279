// An agent that runs unconfined and one that is confined could lend each other what they lack, so the operator
// sees their mail first.

import * as v from "valibot";
import { refuse } from "../../base/errors";
import { oneLine } from "../../base/text";
import type { Committed, Draft } from "../../events/event";
import { type Context, type Db, defineEvent, defineRule } from "../../events/feature";
import type { Header } from "../../message/format";
import { idPart, shortId, theMatch } from "../../message/id";
import { elsewhere } from "../../team/machines";
import { OPERATOR, SYSTEM } from "../../team/names";
import { refuseSecrets } from "./admit";
import { closeEvent, deliveryViews, entriesOf, NO_ANSWER, noAnswerDraft, noticeDraft, stateDraft } from "./events";
import type { WakeReport } from "./send";
import { bodyOf, messageById, type Stored, selectMessages, stateOf } from "./store";

export function bypasses({ team, world }: Context, name: string): boolean {
  return (
    team.agents.get(name)?.trust === "bypass" ||
    (world.asker?.name === name && world.asker.bypass) ||
    world.sessions(name).some(({ mode, run }) => !run && mode === "bypassPermissions")
  );
}

/** `seenBypassing` is the word of the sender's machine, which sees its sessions. */
export function crossesTrust(context: Context, from: string, to: string, seenBypassing = false): boolean {
  const recipient = context.team.agents.get(to);
  if (!recipient || !context.team.agents.has(from) || recipient.accepts.includes(from)) return false;
  return (seenBypassing || bypasses(context, from)) !== bypasses(context, to);
}

/** The recipients for whom these members' words wait. Another machine decides for its own. */
export function heldAmong(context: Context, authors: string[], to: string[], seenBypassing = false): string[] {
  return to.filter(
    (name) =>
      !elsewhere(context.team, name) && authors.some((from) => crossesTrust(context, from, name, seenBypassing)),
  );
}

/** Tells the operator, and a sender who isn't there to read the receipt. It holds none of the message's words. */
export function heldNotice(context: Context, { id, from }: Header, held: string[], tellSender: boolean): Draft {
  const where = context.team.machine ? `, on ${context.team.machine}` : "";
  const unknown = held.filter((name) => !context.team.agents.has(name));
  const why = unknown.length
    ? `team.json${where}${where && ","} has no agent ${oneLine(unknown.join(", "))} yet`
    : "It is between an agent that bypasses permissions and one that doesn't";
  const body = `${why}, so it waits for the operator.\nTo read it${where}: aipass held ${shortId(id)}. Then: aipass approve ${shortId(id)}, or aipass reject ${shortId(id)}.\n`;
  return noticeDraft(
    context,
    [OPERATOR, ...(tellSender ? [from] : [])],
    `Held: mail from ${from} to ${oneLine(held.join(", "))}`,
    body,
    { about: { topic: "held" } },
  );
}

export function heldFor(db: Db, id: string): string[] {
  return db
    .all<{ member: string }>("SELECT member FROM holds WHERE id = ? AND NOT rejected", id)
    .map(({ member }) => member);
}

/** The latest `most`, or all; the oldest first. */
export function heldMessages(db: Db, most = -1): Stored[] {
  return selectMessages(db, "id IN (SELECT id FROM undecided ORDER BY seq DESC LIMIT ?) ORDER BY seq", most);
}

export function countHeld(db: Db): number {
  return db.get<{ n: number }>("SELECT count(*) AS n FROM undecided")?.n ?? 0;
}

function findHeld(db: Db, typed: string): Stored {
  const part = idPart(typed);
  const found = selectMessages(db, "id IN (SELECT id FROM undecided WHERE instr(id, ?) LIMIT 3)", part);
  return found.length
    ? theMatch(part, found)
    : refuse(`No held message has the id ${part}. \`aipass held\` lists them.`);
}

export interface Decision {
  id: string;
  members: string[];
}

export const approveEvent = defineEvent<Decision>({
  type: "approve",
  describe: ({ id, members }) => `${shortId(id)} to ${members.join(", ")}`,
  apply(db, { data: { id, members } }) {
    const sql = "INSERT INTO copies SELECT id, member, 'new', place FROM holds WHERE id = ? AND member = ?";
    for (const member of members) db.run(sql, id, member);
    db.run("DELETE FROM holds WHERE id = ? AND member IN (SELECT member FROM copies WHERE id = ?1)", id);
    // For recipients who have left the team.
    db.run("UPDATE holds SET rejected = 1 WHERE id = ?", id);
    db.run("DELETE FROM undecided WHERE id = ?", id);
  },
  views(db, root, { data }) {
    const message = messageById(db, data.id);
    return message ? deliveryViews(db, root, data.members, message) : [];
  },
});

export const rejectEvent = defineEvent<Decision>({
  type: "reject",
  describe: ({ id, members }) => `${shortId(id)} to ${members.join(", ")}`,
  apply(db, { data }) {
    db.run("UPDATE holds SET rejected = 1 WHERE id = ?", data.id);
    db.run("DELETE FROM undecided WHERE id = ?", data.id);
  },
});

export interface Held extends Header {
  /** The recipients who don't have it yet. */
  held: string[];
  body: string;
  /** Where one message is asked for, each has the path of a copy that only the operator can read. */
  attachments?: { name: string; size: number; path?: string }[];
}

export const heldRule = defineRule({
  type: "held",
  operatorOnly: true,
  schema: v.object({ id: v.optional(v.string()) }),
  answer: (context, { input }): Held[] =>
    (input.id ? [findHeld(context.db, input.id)] : heldMessages(context.db)).map((message) => {
      const body = bodyOf(context, message);
      return { ...message.header, held: heldFor(context.db, message.id), body: input.id ? body : body.slice(0, 200) };
    }),
});

export interface Decided {
  id: string;
  status: "delivered" | "rejected";
  commit: string;
  from: string;
  to: string[];
}

function decided(db: Db, status: Decided["status"], events: Committed[]): Decided {
  const { commit, data } = events[0] as Committed<Decision>;
  return { id: data.id, status, commit, from: messageById(db, data.id)?.header.from ?? "", to: data.members };
}

/** The notice that a message is held is the first such notice after it. */
function closeNotice(db: Db, id: string): Draft[] {
  const where =
    "seq > (SELECT seq FROM messages WHERE id = ?) AND json ->> '$.about.topic' = 'held' AND json ->> 'via' IS NULL ORDER BY seq LIMIT 1";
  return selectMessages(db, where, id).flatMap((notice) =>
    ["new", "read"].includes(stateOf(db, notice.id, OPERATOR) ?? "") ? stateDraft(closeEvent, OPERATOR, notice) : [],
  );
}

export const approveRule = defineRule({
  type: "approve",
  operatorOnly: true,
  schema: v.object({ id: v.string() }),
  decide({ db, team, blob }, { from, input }): Draft[] {
    const { id, header, file, blobs } = findHeld(db, input.id);
    const members = heldFor(db, id).filter((name) => team.agents.has(name));
    if (!members.length)
      refuse(
        `The team has no agent ${oneLine(heldFor(db, id).join(", "))}, so nothing was delivered. Add that agent, or: aipass reject ${shortId(id)}`,
      );
    const entries = entriesOf(id, file, blobs.map(blob));
    const trailers = { "Message-Id": id, From: header.from, To: members.join(", "), Thread: header.thread };
    return [
      approveEvent.draft(
        from,
        { id, members },
        { trailers, files: members.map((it) => ({ folder: `mail/${it}`, entries })) },
      ),
      ...closeNotice(db, id),
    ];
  },
  answer: ({ db }, _, events): Decided & { wake?: WakeReport[] } => decided(db, "delivered", events),
  sent: (answer) => [answer],
});

export const rejectRule = defineRule({
  type: "reject",
  operatorOnly: true,
  schema: v.object({ id: v.string(), reason: v.optional(v.string(), "") }),
  decide(context, { from, input }): Draft[] {
    const { id, header, closes } = findHeld(context.db, input.id);
    const members = heldFor(context.db, id);
    refuseSecrets([input.reason]);
    const body = `The operator rejected ${shortId(id)}, so ${members.join(", ")} won't get it. ${input.reason}`.trim();
    const told = noticeDraft(context, [header.from], `Rejected: ${oneLine(header.subject)}`, `${body}\n`, {
      thread: header.thread,
      in_reply_to: id,
      kind: header.dispatch ? NO_ANSWER : "notice",
    });
    const answered = closes ? messageById(context.db, header.in_reply_to ?? "")?.header : undefined;
    const waiting =
      answered?.dispatch && members.includes(answered.from)
        ? [
            noAnswerDraft(
              context,
              [answered.from],
              answered,
              header.from,
              `The operator rejected ${header.from}'s reply.\n`,
            ),
          ]
        : [];
    const sender = header.from === SYSTEM ? [] : [told];
    return [
      rejectEvent.draft(from, { id, members }, { trailers: { "Message-Id": id } }),
      ...sender,
      ...waiting,
      ...closeNotice(context.db, id),
    ];
  },
  answer: ({ db }, _, events): Decided => decided(db, "rejected", events),
});
