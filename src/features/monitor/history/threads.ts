// The team's mail as the operator browses it: by thread, a page at a time.

import * as v from "valibot";
import { type Db, defineRule } from "../../../events/feature";
import type { SentEntry } from "../../../message/entry";
import type { Header } from "../../../message/format";
import { OPERATOR } from "../../../team/names";
import { undelivered } from "../../mail/crossings";
import { heldFor } from "../../mail/holding";
import type { ReportEntry } from "../../mail/reports";
import { reportById } from "../../mail/reports";
import { bodyOf, findMessage, type Stored, selectMessages, statesOf } from "../../mail/store";
import { runsWokenBy, runThatSent } from "./chain";
import { PAGE, type Paged, PageSchema, paged } from "./paging";

const THREAD_PAGE = 25;
/** A body may be 4 MiB, and a page of those would stall the writer and the browser. */
const BODY_START = 16_000;
const TRAFFIC_MESSAGES = 1000;

export interface ThreadRow {
  subject: string;
  kind?: string;
  count: number;
  /** Of its latest message. */
  last: Header;
  preview: string;
  /** By the operator. */
  unread: boolean;
  held: boolean;
}

function countIn(db: Db, where: string, ...values: string[]): number {
  return db.get<{ n: number }>(`SELECT count(*) AS n FROM messages WHERE ${where}`, ...values)?.n ?? 0;
}

function firstOf(db: Db, thread: string): Header {
  return (selectMessages(db, "thread = ? ORDER BY seq LIMIT 1", thread)[0] as Stored).header;
}

const LATEST = "NOT EXISTS (SELECT 1 FROM messages later WHERE thread = messages.thread AND seq > messages.seq";
/** Reads only indexes, so that a member with little mail costs no walk through everyone's. */
const OF_MEMBER = `WITH theirs (n) AS MATERIALIZED (SELECT seq FROM messages WHERE sender = ?3
    UNION ALL SELECT seq FROM copies CROSS JOIN messages USING (id) WHERE member = ?3)
  SELECT seq FROM messages WHERE seq IN theirs AND ${LATEST} AND +seq IN theirs) ORDER BY seq DESC LIMIT ?1 OFFSET ?2`;

export const threadsRule = defineRule({
  type: "history-threads",
  operatorOnly: true,
  schema: v.object({ member: v.optional(v.string()), page: PageSchema }),
  answer(context, { input: { member, page } }): Paged<ThreadRow> {
    const { db } = context;
    const window = [PAGE + 1, page * PAGE];
    const latest = member
      ? selectMessages(db, `seq IN (${OF_MEMBER}) ORDER BY seq DESC`, ...window, member)
      : selectMessages(db, `${LATEST}) ORDER BY seq DESC LIMIT ? OFFSET ?`, ...window);
    return paged(latest, (message) => {
      const { thread } = message.header;
      const { subject, kind } = firstOf(db, thread);
      const unread = db.get(
        "SELECT 1 FROM messages CROSS JOIN copies USING (id) WHERE thread = ? AND member = ? AND state = 'new' LIMIT 1",
        ...[thread, OPERATOR],
      );
      return {
        ...{ subject, kind, count: countIn(db, "thread = ?", thread), last: message.header },
        preview: bodyOf(context, message).slice(0, 300),
        unread: unread !== undefined,
        held: heldFor(db, message.id).length > 0,
      };
    });
  },
});

export interface ThreadMessage extends Header, Pick<SentEntry, "states"> {
  commit: string;
  /** On this machine. */
  held: boolean;
  /** The machine that it came from. */
  via?: string;
  body: string;
  /** The body is only its start. */
  cut: boolean;
  /** The run that sent it, and those that it woke. */
  sentBy?: string;
  woke: { id: string; agent: string }[];
}

export interface ThreadPage extends Paged<ThreadMessage> {
  subject: string;
  count: number;
  /** Counted from the newest, though a page is oldest first. */
  page: number;
  /** If the thread is a bug report or a brief. */
  report?: ReportEntry;
}

/** With no page given, the one that holds the message. Held mail is shown too, since the operator decides on it. */
export const threadPageRule = defineRule({
  type: "history-thread",
  operatorOnly: true,
  schema: v.object({ id: v.string(), page: v.optional(PageSchema.wrapped) }),
  answer(context, { input }): ThreadPage {
    const { db } = context;
    const { id, header } = findMessage(db, input.id);
    const { thread } = header;
    const later = countIn(db, "thread = ? AND seq > (SELECT seq FROM messages WHERE id = ?)", thread, id);
    const page = input.page ?? Math.floor(later / THREAD_PAGE);
    const count = countIn(db, "thread = ?", thread);
    const where = "thread = ? ORDER BY seq DESC LIMIT ? OFFSET ?";
    const rows = selectMessages(db, where, thread, THREAD_PAGE, page * THREAD_PAGE).map((message) => {
      const body = bodyOf(context, message);
      return {
        ...message.header,
        ...{ commit: message.commit, body: body.slice(0, BODY_START), cut: body.length > BODY_START },
        states: { ...statesOf(db, message.id), ...undelivered(db, message.id) },
        held: heldFor(db, message.id).length > 0,
        via: message.via?.machine,
        sentBy: runThatSent(db, message.header)?.id,
        woke: runsWokenBy(db, message.id).map(({ id, agent }) => ({ id, agent })),
      };
    });
    const { subject } = firstOf(db, thread);
    return {
      subject,
      count,
      page,
      report: reportById(db, thread),
      rows: rows.reverse(),
      more: count > (page + 1) * THREAD_PAGE,
    };
  },
});

export const bodyRule = defineRule({
  type: "history-body",
  operatorOnly: true,
  schema: v.object({ id: v.string() }),
  answer: (context, { input }): string => bodyOf(context, findMessage(context.db, input.id)),
});

/** Their ids in the audit, from which the operator's process reads them itself. */
export const attachmentsRule = defineRule({
  type: "history-attachments",
  operatorOnly: true,
  schema: v.object({ id: v.string() }),
  answer: ({ db }, { input }): string[] => findMessage(db, input.id).blobs.slice(1),
});

export interface Traffic {
  /** How many of the latest messages were counted. */
  messages: number;
  /** The busiest first. */
  pairs: { from: string; to: string; count: number }[];
}

export const trafficRule = defineRule({
  type: "history-traffic",
  operatorOnly: true,
  schema: v.object({}),
  answer({ db }): Traffic {
    const recent = `seq > (SELECT max(seq) FROM messages) - ${TRAFFIC_MESSAGES}`;
    const pairs = db.all<Traffic["pairs"][number]>(
      `SELECT sender AS "from", member AS "to", count(*) AS count FROM messages CROSS JOIN copies USING (id)
        WHERE ${recent} GROUP BY +sender, member ORDER BY count DESC`,
    );
    return { messages: countIn(db, recent), pairs };
  },
});
