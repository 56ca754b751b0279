// The life of a bug report or a brief, after it is sent.

import * as v from "valibot";
import { refuse } from "../../base/errors";
import { oneLine } from "../../base/text";
import type { Committed, Draft } from "../../events/event";
import {
  type Asked,
  type Context,
  type Db,
  defineEvent,
  defineRule,
  type Feature,
  LimitSchema,
  sqlLimit,
} from "../../events/feature";
import type { Header } from "../../message/format";
import { shortId } from "../../message/id";
import { REPORT_KINDS, type ReportKind } from "../../message/report";
import { OPERATOR, SYSTEM } from "../../team/names";
import { refuseSecrets, type Send, SendSchema } from "./admit";
import { closeEvent, isMail, stateDraft } from "./events";
import { decideSend, type WakeReport } from "./send";
import { findMessage, type MailData, messageById, OPEN_FOR, type Stored, selectMessages } from "./store";

export const RESOLUTIONS = ["fixed", "wontfix", "duplicate"] as const;

export interface ReportEntry {
  id: string;
  kind: ReportKind;
  /** `needs-info`: pushed back. `closed`: closed or answered with no resolution. */
  state: "open" | "needs-info" | "closed" | (typeof RESOLUTIONS)[number];
  from: string;
  owner: string;
  subject: string;
  date: string;
  /** The commit or URL of the fix, or the id of the report that it repeats. */
  ref: string | null;
}

const COLUMNS = 'id, kind, state, sender AS "from", owner, subject, date, ref';

export function reportById(db: Db, id: string): ReportEntry | undefined {
  return db.get<ReportEntry>(`SELECT ${COLUMNS} FROM reports WHERE id = ?`, id);
}

function reportOf(db: Db, { header }: Stored): ReportEntry {
  return (
    reportById(db, header.thread) ??
    refuse(`${shortId(header.id)} is not a bug report or a brief. Answer it with \`aipass reply\`.`)
  );
}

/** Whether this is the message that tells a report's sender how it ended. */
export function endsReport(db: Db, { thread, kind = "", from }: Header, reader: string): boolean {
  const sql = `SELECT 1 FROM reports WHERE id = ? AND state = ? AND sender = ? AND ?4 IN (owner, '${OPERATOR}')`;
  return Object.hasOwn(WORDS, kind) && db.get(sql, thread, kind, reader, from) !== undefined;
}

/** What someone still has open of a report's thread, oldest first. */
function openIn(db: Db, thread: string, member: string): Stored[] {
  return selectMessages(db, `thread = ? AND ${OPEN_FOR} ORDER BY seq`, thread, member);
}

/** A reply in the report's thread, which also closes whatever the sender has open there. */
function answerDrafts(context: Context, asked: Asked, report: ReportEntry, send: Partial<Send>, body: string): Draft[] {
  const { db, team } = context;
  const open = openIn(db, report.id, asked.from);
  const others = [report.owner, report.from].filter((name) => name !== asked.from && team.agents.has(name));
  const to = others.length ? others : [OPERATOR];
  const last = open.at(-1);
  const input = v.parse(SendSchema, { to, inReplyTo: last?.id ?? report.id, ...send });
  const closes = open.slice(0, -1).map((message) => stateDraft(closeEvent, asked.from, message));
  return [...decideSend(context, { ...asked, input, parts: [Buffer.from(body)] }), ...closes];
}

export const pushbackRule = defineRule({
  type: "pushback",
  schema: v.object({ id: v.string(), question: v.string() }),
  decide(context, asked): Draft[] {
    const { from, input } = asked;
    const report = reportOf(context.db, findMessage(context.db, input.id));
    if (report.owner !== from)
      refuse(
        `${shortId(report.id)} is for ${report.owner}, so only ${report.owner} can push back. Use \`aipass reply\`.`,
      );
    if (report.state in WORDS)
      refuse(`${shortId(report.id)} has already ended as ${report.state}. Use \`aipass reply\`.`);
    if (!input.question.trim()) refuse("Say what you need to know.");
    const send = { subject: `Needs more: ${oneLine(report.subject, 200)}`, kind: "pushback", dispatch: true };
    return answerDrafts(context, asked, report, send, input.question);
  },
  answer: (context, asked, events) => answerOf(context, asked, events),
  sent: (answer) => [answer],
});

export interface Resolution {
  report: string;
  as: (typeof RESOLUTIONS)[number];
  ref?: string;
}

export const resolveEvent = defineEvent<Resolution>({
  type: "resolve",
  describe: ({ report, as, ref }) => `${shortId(report)} ${as}${ref ? ` (${ref})` : ""}`,
  apply: (db, { data }) =>
    db.run("UPDATE reports SET state = ?, ref = ? WHERE id = ?", data.as, data.ref ?? null, data.report),
});

const WORDS = { fixed: "Fixed", wontfix: "Won't fix", duplicate: "Duplicate" };

export const resolveRule = defineRule({
  type: "resolve",
  schema: v.object({
    id: v.string(),
    as: v.picklist(RESOLUTIONS),
    ref: v.optional(v.pipe(v.string(), v.maxLength(2000))),
    note: v.optional(v.string(), ""),
  }),
  decide(context, asked): Draft[] {
    const { db } = context;
    const { from, input } = asked;
    const report = reportOf(db, findMessage(db, input.id));
    const name = shortId(report.id);
    if (![report.owner, report.from, OPERATOR].includes(from))
      refuse(`${name} is for ${report.owner} or ${report.from} to end. Write to them.`);
    if (report.state in WORDS)
      refuse(`${name} has already ended as ${report.state}. To say more, use \`aipass reply\`.`);
    refuseSecrets([input.ref ?? "", input.note]);
    const ref = input.as === "duplicate" ? reportOf(db, findMessage(db, input.ref ?? "")).id : input.ref;
    if (ref === report.id) refuse("A report can't be a duplicate of itself.");
    const resolved = resolveEvent.draft(
      from,
      { report: report.id, as: input.as, ref },
      { trailers: { Thread: report.id } },
    );
    const other = from === report.owner ? report.from : report.owner;
    if (other === SYSTEM || other === from) {
      return [resolved, ...openIn(db, report.id, from).map((message) => stateDraft(closeEvent, from, message))];
    }
    const where = ref && (input.as === "duplicate" ? ` of ${shortId(ref)}` : `: ${ref}`);
    const send = { subject: `${WORDS[input.as]}: ${oneLine(report.subject, 200)}`, kind: input.as };
    return [
      resolved,
      ...answerDrafts(context, asked, report, send, `${WORDS[input.as]}${where || "."}\n${input.note}`.trim()),
    ];
  },
  answer: (context, asked, events) => answerOf(context, asked, events),
  sent: (answer) => [answer],
});

/** The report as it is now, and the message that told the other side. */
function answerOf(
  { db }: Context,
  { input }: Asked<{ id: string }>,
  events: Committed[],
): { report: ReportEntry; id?: string; held?: string[]; wake?: WakeReport[] } {
  const told = events.find(isMail)?.data as MailData | undefined;
  return { report: reportOf(db, findMessage(db, input.id)), id: told?.header.id, held: told?.held };
}

export const reportsRule = defineRule({
  type: "reports",
  schema: v.object({ owner: v.optional(v.string()), open: v.optional(v.boolean()), limit: LimitSchema }),
  answer: ({ db }, { input }): ReportEntry[] =>
    db.all<ReportEntry>(
      // One that is still held has no copy, and its subject is not for anyone to see yet.
      `SELECT ${COLUMNS} FROM reports WHERE owner = coalesce(?, owner) AND (NOT ? OR state IN ('open', 'needs-info'))
        AND id IN (SELECT id FROM copies WHERE copies.id = reports.id)
        ORDER BY state IN ('open', 'needs-info') DESC, rowid DESC LIMIT ?`,
      ...[input.owner ?? null, input.open ? 1 : 0, sqlLimit(input.limit)],
    ),
});

function follow(db: Db, { type, actor, data }: Committed): void {
  if (type === closeEvent.type) {
    const thread = messageById(db, (data as { id: string }).id)?.header.thread ?? "";
    const isOpen = db.get("SELECT 1 FROM reports WHERE id = ? AND owner = ? AND state = 'open'", thread, actor);
    const left = `SELECT 1 FROM messages WHERE thread = ? AND ${OPEN_FOR} ORDER BY seq DESC LIMIT 1`;
    if (isOpen && !db.get(left, thread, actor)) db.run("UPDATE reports SET state = 'closed' WHERE id = ?", thread);
  }
  if (!isMail({ type })) return;
  const { id, kind = "", thread, from, to, subject, date, dispatch } = (data as MailData).header;
  if (id === thread) {
    const row = [id, kind, from, to[0] ?? "", oneLine(subject, 300), date];
    if ((REPORT_KINDS as readonly string[]).includes(kind))
      db.run("INSERT INTO reports VALUES (?, ?, 'open', ?, ?, ?, ?, NULL)", ...row);
  } else if (kind === "pushback")
    db.run("UPDATE reports SET state = 'needs-info' WHERE id = ? AND owner = ?", thread, from);
  // The answer to a pushback, or "still broken".
  else if (dispatch)
    db.run("UPDATE reports SET state = 'open', ref = NULL WHERE id = ? AND owner = ?", thread, to[0] ?? "");
}

export const reportsFeature: Feature = {
  tables:
    "CREATE TABLE reports (id TEXT PRIMARY KEY, kind TEXT, state TEXT, sender TEXT, owner TEXT, subject TEXT, date TEXT, ref TEXT);",
  events: [resolveEvent],
  rules: [pushbackRule, resolveRule, reportsRule],
  follow,
};
