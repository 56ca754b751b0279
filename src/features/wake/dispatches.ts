// The dispatches that are open, and the operator's say over one that nothing will move.

import * as v from "valibot";
import { refuse } from "../../base/errors";
import type { Committed, Draft } from "../../events/event";
import { type Context, type Db, defineEvent, defineRule, type Feature } from "../../events/feature";
import { shortId } from "../../message/id";
import { OPERATOR } from "../../team/names";
import { closeEvent } from "../mail/events";
import { type Resolution, resolveEvent } from "../mail/reports";
import type { WakeReport } from "../mail/send";
import { findMessage, stateOf } from "../mail/store";
import { mailOf } from "../tasks/mail";
import { type TaskData, taskEvent } from "../tasks/store";
import { judgeFor, wakeDrafts } from "./deciding";
import { endWake } from "./events";
import { nextMailRule, nextRule } from "./next";
import { activeRun, selectWakes } from "./store";

function end(db: Db, id: string, member: string): void {
  db.run("DELETE FROM dispatches WHERE member = ? AND id = ?", member, id);
  endWake(db, id, member);
}

/** The mail stays in their inboxes. */
const dropEvent = defineEvent<{ id: string; members: string[] }>({
  type: "drop",
  describe: ({ id, members }) => `no answer to ${shortId(id)} is expected from ${members.join(", ")}`,
  apply(db, { data: { id, members } }) {
    for (const member of members) end(db, id, member);
  },
});

export function isOpen(db: Db, id: string, member: string): boolean {
  return db.get("SELECT 1 FROM dispatches WHERE member = ? AND id = ?", member, id) !== undefined;
}

function owingMembers({ db }: Context, typed: string): { id: string; members: string[] } {
  const { id, header } = findMessage(db, typed);
  const members = header.to.filter((it) => it !== OPERATOR && isOpen(db, id, it) && stateOf(db, id, it));
  return members.length ? { id, members } : refuse(`${shortId(id)} is no dispatch that an agent here has open.`);
}

export const wakeAgainRule = defineRule({
  type: "wake-again",
  operatorOnly: true,
  schema: v.object({ id: v.string(), drop: v.optional(v.boolean()) }),
  decide(context, { from, input }): Draft[] {
    const { db } = context;
    const { id, members } = owingMembers(context, input.id);
    if (input.drop) return [dropEvent.draft(from, { id, members })];
    const idle = members.filter(
      (agent) =>
        !activeRun(db, agent) || !selectWakes(db, "message = ? AND agent = ? AND state = 'taken'", id, agent).length,
    );
    if (!idle.length) refuse(`A run is at work on ${shortId(id)} already. See \`aipass runs\`.`);
    return idle.flatMap((agent) => {
      const request = { message: id, agent, cause: "dispatch", depth: 1, sender: from } as const;
      return { ...wakeDrafts(context, request, judgeFor(context, agent)(request))[0], actor: from } as Draft;
    });
  },
  answer: ({ db }, { input }, events): { id: string; wake: WakeReport[] } => ({
    id: findMessage(db, input.id).id,
    wake: events.flatMap(({ type, data }) => {
      const { agent, outcome, reason } = data as WakeReport;
      return type === dropEvent.type ? [] : { agent, outcome, reason };
    }),
  }),
});

/** The task has moved on, so nobody is to be woken for what was asked of them before, nor owes an answer to it. */
function withdraw(db: Db, { actor, data: { task, step, set } }: Committed<TaskData>): void {
  if (!set.state || step === "lapse") return;
  const sql = "SELECT id, member FROM dispatches WHERE task = ? AND member != ?";
  for (const { id, member } of db.all<{ id: string; member: string }>(sql, task, actor)) end(db, id, member);
}

function follow(db: Db, event: Committed): void {
  const { type, actor, data } = event;
  const mail = mailOf(event);
  for (const member of mail?.header.dispatch ? mail.header.to : []) {
    db.run("INSERT INTO dispatches VALUES (?, ?, ?)", member, mail?.header.id ?? "", mail?.task ?? null);
  }
  if (type === closeEvent.type) {
    db.run("DELETE FROM dispatches WHERE member = ? AND id = ?", actor, (data as { id: string }).id);
  }
  if (type === resolveEvent.type) {
    // Nobody is to be woken for a report that someone else has ended.
    const sql = "SELECT id, member FROM messages CROSS JOIN copies USING (id) WHERE thread = ? AND member != ?";
    for (const { id, member } of db.all<{ id: string; member: string }>(sql, (data as Resolution).report, actor))
      if (isOpen(db, id, member)) end(db, id, member);
  }
  if (type === taskEvent.type) withdraw(db, event as Committed<TaskData>);
}

export const dispatchesFeature: Feature = {
  tables: `
    CREATE TABLE dispatches (member TEXT, id TEXT, task TEXT, PRIMARY KEY (member, id)) WITHOUT ROWID;
    CREATE INDEX dispatches_by_task ON dispatches (task) WHERE task IS NOT NULL;`,
  events: [dropEvent],
  rules: [wakeAgainRule, nextMailRule, nextRule],
  follow,
};
