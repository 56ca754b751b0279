// Telling a dispatcher that no answer will come.

import type { Committed, Draft } from "../../events/event";
import type { Context, Db } from "../../events/feature";
import { shortId } from "../../message/id";
import { noAnswerDraft } from "../mail/events";
import { messageById } from "../mail/store";
import { TASK_KIND } from "../tasks/mail";
import { TAKEN } from "./store";

/** It has passed work on and stopped, so unless it is woken its own dispatcher waits for good. */
export function owesAnswer(db: Db, agent: string): boolean {
  const dispatch = "(SELECT json ->> '$.header.dispatch' FROM messages WHERE id = message)";
  return db.get(`SELECT 1 FROM wakes WHERE ${TAKEN} AND agent = ? AND ${dispatch} LIMIT 1`, agent) !== undefined;
}

/** Closing a dispatch is a fair way to be done with it, so this is told only to a dispatcher that depends on a reply. */
export function closedInSilence(context: Context, { actor, data }: Committed<{ id: string }>): Draft[] {
  const { db } = context;
  const { header, via } = messageById(db, data.id) ?? {};
  if (!header?.dispatch || header.from === actor || !(header.waits || owesAnswer(db, header.from))) return [];
  // Its own machine hears of the close, and knows what it owes.
  if (via) return [];
  // The task answers for itself, when it ends.
  if (header.kind === TASK_KIND) return [];
  const sql = `SELECT 1 FROM messages WHERE thread = ? AND sender = ? AND json_extract(json, '$.header.keeps_open') IS NULL
    AND seq > (SELECT seq FROM messages WHERE id = ?) LIMIT 1`;
  if (db.get(sql, header.thread, actor, header.id)) return [];
  return [
    noAnswerDraft(context, [header.from], header, actor, `${actor} closed ${shortId(header.id)} without a reply.\n`),
  ];
}
