// Which machines must hear of an event. That is written into the event, so the queue for each derives from the audit.

import { refuse } from "../../base/errors";
import type { Committed, Draft, Event, Route } from "../../events/event";
import type { Context, Db } from "../../events/feature";
import { elsewhere, homeOf, hostOf, isAwayFromHome } from "../../team/machines";
import { OPERATOR } from "../../team/names";
import type { Team } from "../../team/team";
import { closeEvent, isMail, readEvent } from "../mail/events";
import { approveEvent, bypasses, rejectEvent } from "../mail/holding";
import { type Resolution, resolveEvent } from "../mail/reports";
import { type MailData, messageById } from "../mail/store";
import { depthOf } from "../wake/depth";
import { noteArrival } from "./events";
import { type MachineList, machineListEvent, machineListOf } from "./machine-list";

function route(team: Team, machines: (string | undefined)[], recipients: string[] = []): Route | undefined {
  const others = [...new Set(machines)].filter((name): name is string => name !== undefined && name !== team.machine);
  const to = others.map((machine) => [machine, recipients.filter((name) => hostOf(team, name) === machine)]);
  return to.length ? { to: Object.fromEntries(to) } : undefined;
}

function routeOf(context: Context, { type, actor, data }: Draft): Route | undefined {
  const { db, team } = context;
  // The operator of another machine speaks only there.
  const speaks = actor !== OPERATOR || !isAwayFromHome(team);
  if (isMail({ type })) {
    const { header, quotes = [actor] } = data as MailData;
    // What the home machine sends for an agent, such as a task's mail, goes to that agent's machine too.
    const machines = [...header.to.map((name) => hostOf(team, name)), elsewhere(team, header.from)];
    const found = speaks ? route(team, machines, header.to) : undefined;
    if (!found) return undefined;
    const bypass = quotes.some((name) => bypasses(context, name)) || undefined;
    return { ...found, depth: depthOf(context, { header }), bypass };
  }
  if (type === machineListEvent.type)
    return route(
      team,
      (data as MachineList).machines.map(({ name }) => name),
    );
  if (type === resolveEvent.type) {
    const { header, via } = messageById(db, (data as Resolution).report) ?? {};
    const parties = header ? [header.from, ...header.to] : [];
    // The system has no host: its report of an error goes back to where the error is counted.
    return speaks ? route(team, [...parties.map((name) => hostOf(team, name)), via?.machine]) : undefined;
  }
  const marks = type === readEvent.type || type === closeEvent.type;
  if (!marks && type !== approveEvent.type && type !== rejectEvent.type) return undefined;
  const message = messageById(db, (data as { id: string }).id);
  if (!marks) return route(team, [message?.via?.machine]);
  const sender = message && (elsewhere(team, message.header.from) ?? message.via?.machine);
  return speaks ? route(team, [sender, elsewhere(team, actor)]) : undefined;
}

export function stamp(context: Context, draft: Draft): Pick<Event, "origin" | "relay"> | undefined {
  if (!context.team.machine) return undefined;
  if (draft.origin) return { origin: draft.origin };
  const machine = elsewhere(context.team, draft.actor);
  return { origin: machine ? { machine } : undefined, relay: routeOf(context, draft) };
}

export function followRoutes(db: Db, event: Committed): void {
  const { commit, type, data, relay, origin } = event;
  const message = isMail(event) ? (data as MailData).header.id : null;
  for (const [machine, members] of Object.entries(relay?.to ?? {})) {
    const sql = "INSERT INTO crossings (oid, machine, type, message, members) VALUES (?, ?, ?, ?, ?)";
    db.run(sql, commit, machine, type, message, JSON.stringify(members));
  }
  if (origin?.commit) noteArrival(db, event, { machine: origin.machine, commit: origin.commit, message });
}

/** Refuses at once what the other machines would. */
export function checkMaySend({ db, team }: Context, { from }: { from: string }, drafts: Draft[]): void {
  if (!isAwayFromHome(team)) return;
  const to = drafts.flatMap((draft) =>
    isMail(draft) && draft.actor === from ? (draft.data as MailData).header.to : [],
  );
  const far = from === OPERATOR && to.find((name) => elsewhere(team, name));
  if (far)
    refuse(`${far} is on another machine, and the operator's mail crosses only from ${homeOf(team)}. Send it there.`);
  if (to.length && machineListOf(db).revoked.includes(from))
    refuse(
      `${from}'s key is revoked, so nothing was sent. On ${homeOf(team)}, the operator runs: aipass keys rotate ${from}`,
    );
}
