// From another machine's commit to an event here. The envelope says only which machine sent it. Each commit must prove its
// own author, who must be that machine's to speak for; and the event is made anew from fields that have been checked.

import * as v from "valibot";
import { parseCommit } from "../../audit/commit";
import { refuse } from "../../base/errors";
import { oneLine } from "../../base/text";
import { type Committed, type Draft, eventIn, eventOf } from "../../events/event";
import { type Context, checkInput } from "../../events/feature";
import { keyStateOf } from "../../events/keys";
import { type Header, PRIORITIES } from "../../message/format";
import { ID } from "../../message/id";
import { readCertificateLine } from "../../team/keys";
import { elsewhere, homeOf, hostOf } from "../../team/machines";
import { NAME, OPERATOR, SYSTEM } from "../../team/names";
import { admit } from "../mail/admit";
import { type About, closeEvent, isMail, mailDraft, type NoticeData, readEvent, stateDraft } from "../mail/events";
import { approveEvent, heldAmong, heldNotice, rejectEvent } from "../mail/holding";
import { RESOLUTIONS, resolveEvent } from "../mail/reports";
import { type MailData, messageById, stateOf } from "../mail/store";
import { wasPutBack } from "./backups";
import { type Signed, signerOf } from "./envelope";
import { decidedEvent } from "./events";
import { MachineListSchema, machineListEvent, machineListOf, machinePrincipal } from "./machine-list";

const id = v.pipe(v.string(), v.regex(ID));
const name = v.pipe(v.string(), v.regex(NAME));
const flag = v.optional(v.literal(true));
const seconds = v.optional(v.pipe(v.number(), v.minValue(0), v.maxValue(86_400)));
const names = v.pipe(
  v.array(name),
  v.check((list) => new Set(list).size === list.length),
);

const MailSchema = v.object({
  header: v.strictObject({
    id,
    from: name,
    to: names,
    subject: v.string(),
    date: v.pipe(v.string(), v.isoTimestamp()),
    thread: id,
    in_reply_to: v.optional(id),
    kind: v.optional(v.pipe(v.string(), v.regex(/^[a-z][a-z_-]{0,31}$/))),
    dispatch: flag,
    waits: seconds,
    keeps_open: flag,
    more_time: seconds,
    priority: v.optional(v.picklist(PRIORITIES)),
    attachments: v.optional(v.array(v.strictObject({ name: v.string(), size: v.number() }))),
  }),
  closes: flag,
  fresh: flag,
  task: v.optional(v.string()),
  about: v.optional(v.object({ topic: name, agent: v.optional(name), id: v.optional(id) })),
  quotes: v.optional(names, []),
});
const RouteSchema = v.object({
  to: v.record(v.string(), names),
  depth: v.optional(v.pipe(v.number(), v.safeInteger(), v.minValue(1)), 1),
  bypass: flag,
});

/** For mail that is sent again: what its recipients here had done with it, as its sender's machine heard. */
export const MarksSchema = v.record(name, v.picklist(["read", "done"]));
export type Marks = v.InferOutput<typeof MarksSchema>;

/** The home machine holds the team key, so it could speak for anyone anyway. It does so for what it decides, as tasks. */
export function checkSpeaksFor({ db, team }: Context, machine: string, member: string): void {
  if (member === SYSTEM) return;
  const host = hostOf(team, member);
  if (!host) refuse(`team.json on ${team.machine} has no agent ${oneLine(member)}. Bring it up to date there`);
  if (host !== machine && machine !== homeOf(team)) refuse(`${member} belongs to ${host}, not to ${machine}`);
  if ([...machineListOf(db).revoked, ...keyStateOf(db).revoked].includes(member)) refuse(`${member}'s key is revoked`);
}

function provenEvent(context: Context, { peer, line }: Signed, commit: string, bytes: Buffer): Committed {
  const signer = signerOf(bytes);
  if (!signer || !line.includes(signer.authority)) refuse(`its commit was not signed under ${peer.name}'s key`);
  const event = eventOf(commit, parseCommit(bytes).message);
  const own = signer.principal.split("@")[0];
  const forAnother = own === SYSTEM && peer.name === homeOf(context.team);
  if (signer.author.split("@")[0] !== event.actor || (own !== event.actor && !forAnother))
    refuse("its signer, its author and its event's actor are not the same");
  if (!Object.hasOwn(event.relay?.to ?? {}, context.team.machine ?? "")) refuse("it was not meant for this machine");
  return event;
}

function mailDrafts(context: Context, machine: string, event: Committed, files: Buffer[], marks: Marks): Draft[] {
  const { db, team } = context;
  const [file, ...attached] = files;
  const { closes, fresh, task, quotes, about } = checkInput(MailSchema, event.data);
  // Not the schema's copy: the order of the fields is part of the file.
  const { header, blobs } = event.data as { header: Header; blobs: unknown };
  const { to, depth, bypass } = checkInput(RouteSchema, event.relay);
  if (header.from !== event.actor) refuse("its sender is not the author of its commit");
  const earlier = messageById(db, header.id);
  // Its request lay in an outbox when a backup was made, and has been committed a second time.
  if (earlier?.via?.machine === machine && earlier.header.from === header.from) return [];
  if (earlier) refuse("its id is taken by another message");
  const here = to[team.machine ?? ""] ?? [];
  const stray = here.find((member) => elsewhere(team, member));
  if (stray) refuse(`by its team.json, ${stray} is not on ${team.machine}. Give both machines the same team.json`);
  const parts = [file?.subarray(file.indexOf("\n---\n") + 5) ?? Buffer.alloc(0), ...attached];
  const attachments = (header.attachments ?? []).map((it) => it.name);
  admit({ to: header.to, subject: header.subject, attachments, allowSecret: true }, parts);

  // Their trust isn't known until team.json has been pulled, and the other recipients need not wait for that.
  const unknown = header.to.filter((member) => here.includes(member) && !hostOf(team, member));
  const held = [...heldAmong(context, header.from === SYSTEM ? quotes : [header.from], header.to, bypass), ...unknown];
  const answered = messageById(db, header.in_reply_to ?? "")?.header;
  const marked = header.to.filter((member) => here.includes(member) && Object.hasOwn(marks, member) && wasPutBack(db));
  // A dispatch that is still open lost its run with the backup, and its sender waits.
  const handled = marked.filter((member) => marks[member] === "done" || !header.dispatch);
  const more: Partial<NoticeData> & { task?: string } = {
    held: held.length ? held : undefined,
    closes: answered?.to.includes(header.from) ? closes : undefined,
    fresh,
    task: machine === homeOf(team) ? task : undefined,
    about: header.from === SYSTEM ? (about as About) : undefined,
    via: { machine, depth, handled: handled.length ? handled : undefined },
  };
  const mail = mailDraft(header, parts, more);
  if (String((mail.data as MailData).blobs) !== String(blobs)) refuse("it is not the message that its commit names");
  const stored = { ...(mail.data as MailData), id: header.id, commit: "" };
  const states = marked
    .filter((member) => !held.includes(member))
    .map((member) => stateDraft(marks[member] === "done" ? closeEvent : readEvent, member, stored));
  const notices = held.length ? [heldNotice(context, header, held, false)] : [];
  return [mail, ...states.map((draft) => ({ ...draft, origin: { machine } })), ...notices];
}

function markDrafts({ db }: Context, { type, actor, data }: Committed): Draft[] {
  const message = messageById(db, checkInput(v.object({ id }), data).id);
  const state = message && stateOf(db, message.id, actor);
  const moves = type === readEvent.type ? state === "new" : state && state !== "done";
  return message && moves ? [stateDraft(type === readEvent.type ? readEvent : closeEvent, actor, message)] : [];
}

function resolveDrafts({ db }: Context, { actor, data }: Committed): Draft[] {
  const ref = v.optional(v.pipe(v.string(), v.maxLength(2000)));
  const resolution = checkInput(v.object({ report: id, as: v.picklist(RESOLUTIONS), ref }), data);
  const header = messageById(db, resolution.report)?.header;
  if (!header) return [];
  if (![header.from, ...header.to, OPERATOR].includes(actor)) refuse(`that report is not ${actor}'s to end`);
  return [resolveEvent.draft(actor, resolution, { trailers: { Thread: header.id } })];
}

function machineListDrafts({ team }: Context, { peer, line }: Signed, { data }: Committed): Draft[] {
  if (peer.name !== homeOf(team)) refuse("only the home machine says who is on the team");
  const list = checkInput(MachineListSchema, data);
  for (const { name, key, certificate } of list.machines) {
    const says = certificate ? readCertificateLine(certificate) : undefined;
    if (says && !(line.includes(says.authority) && says.key === key && says.principal === machinePrincipal(team, name)))
      refuse(`${name}'s certificate was not issued by the team key`);
  }
  return [machineListEvent.draft(SYSTEM, list)];
}

function draftsOf(context: Context, envelope: Signed, event: Committed, files: Buffer[], marks: Marks): Draft[] {
  const { type } = event;
  const machine = envelope.peer.name;
  if (type === machineListEvent.type) return machineListDrafts(context, envelope, event);
  // Each machine's operator decides on what is held there. It only changes what `sent` shows here.
  if (type === approveEvent.type || type === rejectEvent.type) {
    const decision = checkInput(v.object({ id, members: names }), event.data);
    return [decidedEvent.draft(SYSTEM, { ...decision, machine, approved: type === approveEvent.type })];
  }
  checkSpeaksFor(context, machine, event.actor);
  if (isMail(event)) return mailDrafts(context, machine, event, files, marks);
  return type === resolveEvent.type ? resolveDrafts(context, event) : markDrafts(context, event);
}

const BESIDES_MAIL = [machineListEvent, approveEvent, rejectEvent, readEvent, closeEvent, resolveEvent];

/** Whether the commit holds an event of a version or a type that doesn't cross in this release. */
export function isFromNewer(bytes: Buffer): boolean {
  try {
    const event = eventIn("", bytes.toString("utf8", bytes.indexOf("\n\n") + 2));
    return !!event && !isMail(event) && !BESIDES_MAIL.some(({ type }) => type === event.type);
  } catch {
    return true;
  }
}

/**
 * For a commit that is not `isFromNewer`. Throws to refuse. None if there is nothing to do.
 * The first keeps the other machine's signed commit as evidence.
 */
export function arrivalDrafts(
  context: Context,
  envelope: Signed,
  commit: string,
  [bytes, ...files]: Buffer[],
  marks: Marks,
): Draft[] {
  const signed = bytes ?? Buffer.alloc(0);
  const [first, ...rest] = draftsOf(context, envelope, provenEvent(context, envelope, commit, signed), files, marks);
  const machine = envelope.peer.name;
  const evidence = { folder: `relay/${machine}`, entries: [{ name: `${commit}.commit`, bytes: signed }] };
  return first ? [{ ...first, origin: { machine, commit }, files: [...(first.files ?? []), evidence] }, ...rest] : [];
}
