import { createHash } from "node:crypto";
import path from "node:path";
import { blobId } from "../../audit/object";
import { oneLine } from "../../base/text";
import type { Draft } from "../../events/event";
import { type Context, type Db, type DefinedEvent, defineEvent, type ViewFile } from "../../events/feature";
import { attachmentPath, messagePath, STATES, type State } from "../../message/entry";
import { fileNameOf, formatHeader, type Header } from "../../message/format";
import { newId, shortId } from "../../message/id";
import { checkHeaderSize } from "../../message/limits";
import { SYSTEM } from "../../team/names";
import { ORDER_LINE, orderFile } from "../../team/order";
import { teamPaths } from "../../team/paths";
import { addCopy, type MailData, messageById, type Stored, stateOf } from "./store";

/** A member's copy of a message, and its attachments before it. */
export function copyViews(db: Db, root: string, member: string, { header, file, blobs }: MailData): ViewFile[] {
  const paths = teamPaths(root);
  const state = stateOf(db, header.id, member);
  const [blob, ...attached] = blobs;
  if (!state || !blob) return [];
  const tempDir = path.join(paths.mail, member, "tmp");
  const elsewhere = STATES.filter((other) => other !== state).map((other) => messagePath(paths, member, other, file));
  const attachments = (header.attachments ?? []).map(({ name }, i) => ({
    path: attachmentPath(paths, member, header.id, name),
    blob: attached[i] ?? "",
    tempDir,
  }));
  return [...attachments, { path: messagePath(paths, member, state, file), blob, elsewhere, tempDir }];
}

/** For a delivery: the message's place in each member's order, then that member's copy. */
export function deliveryViews(db: Db, root: string, members: string[], mail: MailData): ViewFile[] {
  const { id } = mail.header;
  return members.flatMap((member) => {
    const copy = db.get<{ place: number }>("SELECT place FROM copies WHERE id = ? AND member = ?", id, member);
    if (!copy) return [];
    const line = { path: orderFile(teamPaths(root), member), part: `${id}\n`, offset: copy.place * ORDER_LINE };
    return [line, ...copyViews(db, root, member, mail)];
  });
}

function setState(db: Db, id: string, member: string, state: State): void {
  db.run("UPDATE copies SET state = ? WHERE id = ? AND member = ?", state, id, member);
}

export const mailEvent = defineEvent<MailData>({
  type: "mail",
  describe: ({ header: { from, to, subject }, held }) =>
    `${from} -> ${to.length > 6 ? `${to.slice(0, 5).join(", ")} and ${to.length - 5} more` : to.join(", ")}: ${held ? `held for ${held.join(", ")}` : subject}`,
  apply(db, { data, commit, request }) {
    const { id, from, to, thread, kind = null } = data.header;
    const stored: Stored = { ...data, id, commit, digest: request?.digest };
    const sql = "INSERT INTO messages (id, short, sender, thread, key, kind, json) VALUES (?, ?, ?, ?, ?, ?, ?)";
    db.run(sql, id, shortId(id), from, thread, data.key ?? null, kind, JSON.stringify(stored));
    if (data.held?.length) db.run("INSERT INTO undecided (id) VALUES (?)", id);
    for (const member of to) addCopy(db, id, member, data.held?.includes(member) ?? false);
  },
  views: (db, root, { data }) => deliveryViews(db, root, data.header.to, data),
});

/** Mail that is held for all its recipients. Its subject stays out of listings. */
export const heldEvent = defineEvent<MailData>({
  type: "held",
  describe: ({ header }) => `${header.from} -> ${header.to.join(", ")}: ${shortId(header.id)} waits for the operator`,
  apply: mailEvent.apply,
});

/** Whether it is the sending of a message, held or not. */
export function isMail({ type }: { type: string }): boolean {
  return type === mailEvent.type || type === heldEvent.type;
}

export interface ImportData extends MailData {
  /** Each recipient's copy: its state on arrival, and the marks by which a later import knows it. */
  copies: Record<string, { state: State; origins: string[] }>;
}

/** Mail from AIPass, signed by the operator. It is no `mail` event, so nothing that acts on a delivery sees it. */
export const importEvent = defineEvent<ImportData>({
  type: "import",
  describe: mailEvent.describe,
  apply(db, event) {
    const { copies, ...data } = event.data;
    mailEvent.apply?.(db, { ...event, data });
    for (const [member, { state, origins }] of Object.entries(copies)) {
      setState(db, data.header.id, member, state);
      for (const origin of origins) db.run("INSERT OR IGNORE INTO origins VALUES (?, ?)", origin, data.header.id);
    }
  },
  views: mailEvent.views,
});

/** A message's file and its attachments, as the audit names them. */
export function entriesOf(id: string, file: string, contents: Buffer[]): { name: string; bytes: Buffer }[] {
  return contents.map((bytes, i) => ({ name: i ? `${id}.${i}.attachment` : file, bytes }));
}

/** `parts` are the body, then the attachments. */
export function mailDraft(
  header: Header,
  [body = Buffer.alloc(0), ...attached]: Buffer[],
  more: Partial<NoticeData> = {},
): Draft {
  const head = Buffer.from(formatHeader(header));
  checkHeaderSize(head.length);
  const file = fileNameOf(header);
  const entries = entriesOf(header.id, file, [Buffer.concat([head, body]), ...attached]);
  const digest = entries.reduce((hash, { bytes }) => hash.update(bytes), createHash("sha256")).digest("hex");
  const folders = header.to.map((member) => `${more.held?.includes(member) ? "held" : "mail"}/${member}`);
  const trailers = {
    "Message-Id": header.id,
    From: header.from,
    To: header.to.join(", "),
    Thread: header.thread,
    Digest: digest,
  };
  return (more.held?.length === header.to.length ? heldEvent : mailEvent).draft(
    header.from,
    { header, file, blobs: entries.map(({ bytes }) => blobId(bytes)), ...more },
    { trailers, files: folders.map((folder) => ({ folder, entries })) },
  );
}

/** What a notice is about, for the rules that act on it. Its subject is for people, and may be reworded. */
export interface About {
  topic: "held" | "proposal" | "not-woken" | "limit" | "run-failed" | "relay-refused";
  /** The agent that was not woken. */
  agent?: string;
  /** The proposal. */
  id?: string;
}

export interface NoticeData extends MailData {
  about?: About;
}

/** Mail from the system. */
export function noticeDraft(
  { now }: Context,
  to: string[],
  subject: string,
  body: string,
  { about, ...more }: Partial<Header> & { about?: About } = {},
): Draft {
  const id = newId();
  const header = { id, from: SYSTEM, to, subject, date: now.toISOString(), thread: id, kind: "notice", ...more };
  return mailDraft(header, [Buffer.from(body)], { about });
}

export const NO_ANSWER = "no-answer";
/** The kind of the mail that tells a manager how its tasks have ended. */
export const PLAN_KIND = "plan";

/** Says, in a dispatch's thread, that `member` won't answer it. */
export function noAnswerDraft(context: Context, to: string[], dispatch: Header, member: string, body: string): Draft {
  const more = { kind: NO_ANSWER, thread: dispatch.thread, in_reply_to: dispatch.id };
  return noticeDraft(context, to, `No answer from ${member}: ${oneLine(dispatch.subject)}`, body, more);
}

function stateEvent(type: string, state: State): DefinedEvent<{ id: string }> {
  return defineEvent({
    type,
    describe: ({ id }, actor) => `${actor}: ${shortId(id)}`,
    apply: (db, { actor, data }) => setState(db, data.id, actor, state),
    views(db, root, { actor, data }) {
      const message = messageById(db, data.id);
      return message ? copyViews(db, root, actor, message) : [];
    },
  });
}

export const readEvent = stateEvent("read", "read");
export const closeEvent = stateEvent("close", "done");

export function stateDraft(event: DefinedEvent<{ id: string }>, member: string, { header }: Stored): Draft {
  return event.draft(member, { id: header.id }, { trailers: { "Message-Id": header.id, Thread: header.thread } });
}
