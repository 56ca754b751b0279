// Lessons and proposed role changes are each kept as one JSON record, which decisions amend.

import { refuse } from "../../base/errors";
import type { Draft } from "../../events/event";
import type { Db } from "../../events/feature";
import { keyStateOf } from "../../events/keys";
import { SYSTEM } from "../../team/names";
import { closeEvent, stateDraft } from "../mail/events";
import { selectMessages } from "../mail/store";

export interface Records<Item> {
  table: string;
  put(db: Db, item: Item): void;
  /** Oldest first. */
  all(db: Db, state?: string): Item[];
  /** By any unique part of its id. */
  find(db: Db, typed: string): Item;
  amend(db: Db, id: string, changes: Partial<Item>): void;
}

/** `noun` and `listing`, a command, are for refusals. */
export function records<Item extends { id: string; state: string }>(
  name: string,
  noun: string,
  listing: string,
): Records<Item> {
  const select = (db: Db, where: string, value: string | null): Item[] =>
    db
      .all<{ json: string }>(`SELECT json FROM ${name} WHERE ${where} ORDER BY rowid`, value)
      .map(({ json }) => JSON.parse(json) as Item);
  const put = (db: Db, item: Item): void =>
    db.run(
      `INSERT INTO ${name} VALUES (?, ?, ?) ON CONFLICT (id) DO UPDATE SET state = excluded.state, json = excluded.json`,
      ...[item.id, item.state, JSON.stringify(item)],
    );
  return {
    table: `CREATE TABLE ${name} (id TEXT PRIMARY KEY, state TEXT, json TEXT);`,
    put,
    all: (db, state) => select(db, "state = coalesce(?, state)", state ?? null),
    find(db, typed) {
      const part = typed.trim().toLowerCase();
      if (!/^\w{4,20}$/.test(part))
        refuse(`Give the id of a ${noun}, or at least 4 of its characters, as \`${listing}\` shows.`);
      const [item, other] = select(db, part.length === 20 ? "id = ?" : "instr(id, ?)", part);
      if (other) refuse(`${part} fits more than one ${noun}. Give more of the id.`);
      return item ?? refuse(`No ${noun} has the id ${part}. \`${listing}\` lists them.`);
    },
    amend(db, id, changes) {
      for (const item of select(db, "id = ?", id)) put(db, { ...item, ...changes });
    },
  };
}

/** A member who may not send mail may not reach the others this way either. */
export function refuseRevoked(db: Db, member: string): void {
  if (keyStateOf(db).revoked.includes(member))
    refuse(`${member}'s key is revoked. The operator gives it a new one: aipass keys rotate ${member}`);
}

const MAX_WAITING = 50;

/** A runaway agent must not bury its reviewers. */
export function refuseFlood(waiting: unknown[]): void {
  if (waiting.length >= MAX_WAITING)
    refuse(`${MAX_WAITING} of your proposals still wait. Ask for a review of those first.`);
}

/** Closes the decider's notice of a proposal, which would otherwise stay in its inbox. */
export function closeNotice(db: Db, decider: string, id: string): Draft[] {
  const open = "id IN (SELECT id FROM copies WHERE member = ? AND state != 'done')";
  return selectMessages(db, `${open} AND sender = ? AND json ->> '$.about.id' = ?`, decider, SYSTEM, id).map((notice) =>
    stateDraft(closeEvent, decider, notice),
  );
}
