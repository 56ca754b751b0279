// Telling a dispatcher that no answer will come.

import { quoted } from "../../base/text";
import type { Committed, Draft } from "../../events/event";
import type { Context, Db } from "../../events/feature";
import { shortId } from "../../message/id";
import { OPERATOR } from "../../team/names";
import { noAnswerDraft } from "../mail/events";
import { crossesTrust } from "../mail/holding";
import { messageById, type Stored } from "../mail/store";
import { TASK_KIND } from "../tasks/mail";
import { selectTasks } from "../tasks/store";
import { type Run, type RunEnd, TAKEN } from "./store";

/** It has passed work on and stopped, so unless it is woken its own dispatcher waits for good. */
export function owesAnswer(db: Db, agent: string, orTask = true): boolean {
  const counts = `json ->> '$.header.dispatch' ${orTask ? "" : "AND json ->> 'task' IS NULL"}`;
  const sql = `SELECT 1 FROM wakes WHERE ${TAKEN} AND agent = ? AND (SELECT ${counts} FROM messages WHERE id = message) LIMIT 1`;
  return db.get(sql, agent) !== undefined;
}

/** Work on one task doesn't wait for news of another, unless the agent handed that out. */
export function awaitsNewsOf(db: Db, agent: string, task = ""): boolean {
  const [{ lead, owner } = {}] = selectTasks(db, "id = ?", task);
  return owesAnswer(db, agent, lead === undefined || (lead === agent && owner !== agent));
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

/** One notice for each dispatcher. As a rule it wakes nobody, so of a failure the operator hears too. */
export function unansweredDrafts(
  context: Context,
  run: Run,
  end: RunEnd,
  lastWords: string,
  messages: Stored[],
): Draft[] {
  const { team, world } = context;
  const senders = [...new Set(messages.map(({ header }) => header.from))];
  return senders.flatMap((sender) => {
    const theirs = messages.filter(({ header }) => header.from === sender);
    const lead = theirs.find(({ header }) => header.waits) ?? (theirs[0] as Stored);
    const absent = end.outcome !== "unanswered" && end.outcome !== "stopped" && !world.sessions(sender).length;
    const to = new Set([team.agents.has(sender) ? sender : OPERATOR, ...(absent ? [OPERATOR] : [])]);
    // They would get round the hold on mail.
    const words = crossesTrust(context, run.agent, sender) ? "" : lastWords;
    const body = [
      `${run.agent}'s run ${shortId(run.id)} ended without answering ${theirs.map(({ id }) => shortId(id)).join(", ")}${end.reason ? `: ${end.reason}` : ""}.`,
      `The mail is still open in its inbox. The run's log: aipass runs ${shortId(run.id)}`,
      ...(words ? ["Its last words:", quoted(words)] : []),
    ];
    return noAnswerDraft(context, [...to], lead.header, run.agent, `${body.join("\n")}\n`);
  });
}
