// Mail in the writer's state: one row a message, and one for each recipient's copy.
import type { Context, Db } from "../../events/feature";
import { type Entry, entryOf, STATES, type State } from "../../message/entry";
import type { Header } from "../../message/format";
import { idPart, SHORT, theMatch } from "../../message/id";
import type { TeamPaths } from "../../team/paths";

export const MAIL_TABLES = `
  CREATE TABLE messages (seq INTEGER PRIMARY KEY, id TEXT UNIQUE, short TEXT, sender TEXT, thread TEXT, key TEXT,
    kind TEXT, json TEXT);
  CREATE INDEX messages_by_short ON messages (short);
  CREATE INDEX messages_by_sender ON messages (sender);
  CREATE INDEX messages_by_thread ON messages (thread);
  CREATE INDEX messages_by_key ON messages (sender, key) WHERE key IS NOT NULL;
  CREATE INDEX messages_by_kind ON messages (thread, kind) WHERE kind IS NOT NULL;
  CREATE TABLE copies (id TEXT, member TEXT, state TEXT, place INTEGER, PRIMARY KEY (id, member)) WITHOUT ROWID;
  CREATE TABLE mailboxes (member TEXT PRIMARY KEY, last INTEGER) WITHOUT ROWID;
  CREATE TABLE undecided (seq INTEGER PRIMARY KEY, id TEXT UNIQUE);
  CREATE TABLE holds (id TEXT, member TEXT, rejected INTEGER, place INTEGER, PRIMARY KEY (id, member)) WITHOUT ROWID;`;

export interface MailData {
  header: Header;
  file: string;
  /** The message's file, then its attachments. */
  blobs: string[];
  /** The sender's retry key. */
  key?: string;
  /** The recipients who get it only if the operator approves. */
  held?: string[];
  /** This reply closed the message that it answers. */
  closes?: true;
  /** Its wake starts a clean session. */
  fresh?: true;
  /** Its place in a chain of wakes, where the writer sends it on its own. */
  depth?: number;
  /** For other machines: the members whose words the system passes on in it. */
  quotes?: string[];
  /** The machine that it came from, and its place in a chain of wakes there. `handled`: those who had dealt with it before a restore. */
  via?: { machine: string; depth: number; handled?: string[] };
}

export interface Stored extends MailData {
  id: string;
  commit: string;
  /** Of the request that sent it. */
  digest?: string;
}

export function selectMessages(db: Db, where: string, ...values: (string | number)[]): Stored[] {
  const rows = db.all<{ json: string }>(`SELECT json FROM messages WHERE ${where}`, ...values);
  return rows.map(({ json }) => JSON.parse(json) as Stored);
}

export function messageById(db: Db, id: string): Stored | undefined {
  return selectMessages(db, "id = ?", id)[0];
}

export function findMessage(db: Db, typed: string): Stored {
  const part = idPart(typed);
  const byEnd = selectMessages(db, "short = ?", part.slice(-SHORT)).filter(({ id }) => id.endsWith(part));
  return theMatch(part, byEnd.length ? byEnd : selectMessages(db, "instr(id, ?) LIMIT 3", part));
}

const PLACE = "(SELECT last FROM mailboxes WHERE member = ?1)";
const NEXT_PLACE = `INSERT OR REPLACE INTO mailboxes VALUES (?1, coalesce(${PLACE} + 1, 0))`;
const ADD_COPY = `INSERT INTO copies VALUES (?2, ?1, 'new', ${PLACE})`;
const ADD_HOLD = `INSERT INTO holds VALUES (?2, ?1, 0, ${PLACE})`;

/** A copy's `place` is the number of messages that came for its member before it. Held mail keeps its place. */
export function addCopy(db: Db, id: string, member: string, held: boolean): void {
  // For an upsert or an INSERT ... SELECT, SQLite would first copy each page that it changes.
  db.run(NEXT_PLACE, member);
  db.run(held ? ADD_HOLD : ADD_COPY, member, id);
}

/** A condition on `messages`: the member given has it, and has not closed it. */
export const OPEN_FOR = "EXISTS (SELECT 1 FROM copies WHERE id = messages.id AND member = ? AND state != 'done')";

export function stateOf(db: Db, id: string, member: string): State | undefined {
  return db.get<{ state: State }>("SELECT state FROM copies WHERE id = ? AND member = ?", id, member)?.state;
}

export function statesOf(db: Db, id: string): Record<string, State> {
  const rows = db.all<{ member: string; state: State }>("SELECT member, state FROM copies WHERE id = ?", id);
  return Object.fromEntries(rows.map(({ member, state }) => [member, state]));
}

/** The recipients who don't have it, and why. */
export function holdsOf(db: Db, id: string): Record<string, "held" | "rejected"> {
  const rows = db.all<{ member: string; rejected: number }>("SELECT member, rejected FROM holds WHERE id = ?", id);
  return Object.fromEntries(rows.map(({ member, rejected }) => [member, rejected ? "rejected" : "held"]));
}

/** None while nobody has it. The viewer's own copy, or else that of the recipient who is furthest behind. */
export function entryFor(db: Db, paths: TeamPaths, message: Stored, viewer?: string): Entry | undefined {
  const copies = Object.entries(statesOf(db, message.id));
  copies.sort((a, b) => STATES.indexOf(a[1]) - STATES.indexOf(b[1]));
  // Not even through another recipient's copy.
  if (viewer && holdsOf(db, message.id)[viewer]) return undefined;
  const copy = copies.find(([name]) => name === viewer) ?? copies[0];
  return copy && { ...entryOf(paths, copy[0], copy[1], message.file, message.header), via: message.via?.machine };
}

/** From the audit, so whatever lies in a maildir makes no difference. */
export function bodyOf({ blob }: Context, { blobs: [file = ""] }: MailData): string {
  const bytes = blob(file);
  return bytes.toString("utf8", bytes.indexOf("\n---\n") + 5);
}
