// Joins AIPass's copies and sent records into messages, and the messages into threads.
import { createHash } from "node:crypto";
import { oneLine } from "../../base/text";
import type { OldMail } from "../../features/mail/importing";
import { PRIORITIES } from "../../message/format";
import { idAt } from "../../message/id";
import { MAX_BODY } from "../../message/limits";
import { NAME, RESERVED } from "../../team/names";
import { identityOf, type Letter, type Mailbox, readMailbox } from "./mailbox";
import { type Branch, type Install, reservedNameOf } from "./registry";
import { type Source, textOf } from "./source";

const MAX_SUBJECT = 1000;
/** How far apart a copy and its sent record may be stamped, where no id links them. */
const SAME_SEND_MS = 60_000;

interface Joined {
  from: string;
  /** What it says: the first copy, or else the sent record. */
  letter: Letter;
  record?: Letter;
  copies: Map<string, Letter | undefined>;
}

const keyOf = (...parts: unknown[]): string => JSON.stringify(parts);

function addressed({ nameOf }: Install, { row }: Letter): string[] {
  return textOf(row.to)
    .split(/[,;]\s*|\s+(?=@)/)
    .map(nameOf);
}

/** Each sent record with the copies that came of it, and each copy that has no record. */
function join(install: Install, boxes: Mailbox[]): Joined[] {
  const joined: Joined[] = [];
  const byId = new Map<string, Joined>();
  const byText = new Map<string, Joined[]>();
  for (const record of boxes.flatMap(({ sent }) => sent)) {
    const from = record.owner.name;
    const message: Joined = { from, letter: record, record, copies: new Map() };
    const text = keyOf(from, record.subject, record.body);
    const twin = record.id && byId.get(keyOf(from, record.id))?.record;
    if (twin && identityOf(twin) === identityOf(record) && twin.row.to === record.row.to) continue;
    if (record.id) byId.set(keyOf(from, record.id), message);
    byText.set(text, [...(byText.get(text) ?? []), message]);
    joined.push(message);
  }
  // Those that an id links come first, so that no guess takes their record.
  const received = boxes.flatMap((box) => box.received);
  for (const copy of received.toSorted((a, b) => Number(!a.row.sent_id) - Number(!b.row.sent_id))) {
    const from = install.nameOf(copy.row.from);
    const to = copy.owner.name;
    const link = keyOf(from, textOf(copy.row.sent_id) || copy.id);
    const gap = ({ letter }: Joined): number => Math.abs(letter.time - copy.time);
    const alike = (copy.row.sent_id ? [] : (byText.get(keyOf(from, copy.subject, copy.body)) ?? [])).filter(
      (it) =>
        gap(it) <= SAME_SEND_MS &&
        it.record &&
        addressed(install, it.record).some((name) => name === to || name === "all"),
    );
    const fits = (it?: Joined): boolean =>
      it !== undefined && !it.copies.has(to) && (!it.copies.size || it.letter.body === copy.body);
    let message = [byId.get(link), ...alike.sort((a, b) => gap(a) - gap(b))].find(fits);
    if (!message) {
      message = { from, letter: copy, copies: new Map() };
      joined.push(message);
      if (copy.row.sent_id && !byId.has(link)) byId.set(link, message);
    }
    if (!message.copies.size) message.letter = copy;
    message.copies.set(to, copy);
  }
  return joined;
}

/** AIPass keeps only ten closed copies, so a record may be all that is left of a message. */
function addClosedCopies(source: Source, install: Install, boxes: Map<string, Mailbox>, message: Joined): void {
  const { record, copies } = message;
  if (!record) return;
  const skip = (reason: string): void => source.skip(record.file, reason, `message ${record.id}`);
  if (record.row.status === "refused") {
    if (!copies.size) skip("AIPass refused to deliver it");
    return;
  }
  for (const to of addressed(install, record).filter((name) => !copies.has(name))) {
    if (boxes.get(to)?.whole) copies.set(to, undefined);
    else if (boxes.has(to)) skip(`${to}'s inbox can't be read, so its state is unknown`);
    else if (to !== "all") skip(`its recipient @${oneLine(to, 64)} is not among the imported agents`);
    else if (!copies.size) skip("it went to @all, and no copy is left to say who got it");
  }
}

/** By these a later import knows a copy, also once AIPass has dropped it or its sent record. */
function originsOf({ from, record, copies }: Joined, to: Branch): string[] {
  const copy = copies.get(to.name);
  // As 0.1.0 recorded it.
  const sender = reservedNameOf(from) ?? from;
  const sent = textOf(copy?.row.sent_id) || (record && (record.id || identityOf(record)));
  return [...(copy ? [["copy", identityOf(copy)]] : []), ...(sent ? [["sent", sender, sent]] : [])].map((parts) =>
    createHash("sha256")
      .update(keyOf(to.project, to.name, ...parts))
      .digest("hex")
      .slice(0, 24),
  );
}

function senderName(from: string): string {
  if (RESERVED.includes(from)) return `${from}.aipass`;
  return NAME.test(from) ? from : "unknown.aipass";
}

function contentOf(
  source: Source,
  { letter }: Joined,
): Pick<OldMail, "subject" | "body" | "kind" | "priority"> | undefined {
  const { file, row, id, subject } = letter;
  const item = `message ${id}`;
  const isLong = subject.length > MAX_SUBJECT;
  const body = isLong ? `${subject}\n\n${letter.body}` : letter.body;
  if (Buffer.byteLength(body) > MAX_BODY) return source.skip(file, "its body is over the limit of 4 MiB", item);
  const heading = (isLong ? oneLine(subject, MAX_SUBJECT) : subject).trim() || "(no subject)";
  if ([heading, body].some((text) => source.holdsSecret(text, file, item))) return undefined;
  // Our own kinds, such as `bug`, would ask for steps that imported mail doesn't have.
  const kind = ["notice", "medic", "rounds", "job_failed"].find((it) => it === row.kind);
  return {
    subject: heading,
    body,
    kind: kind ?? (row.auto_execute === true || row.dispatch_id ? "dispatch" : undefined),
    priority: PRIORITIES.find((it) => it !== "normal" && it === textOf(row.priority).toLowerCase()),
  };
}

/** The mail of these agents, oldest first, but each answer after what it answers. */
export function readMail(source: Source, install: Install, branches: Branch[]): OldMail[] {
  const boxes = new Map(branches.map((branch) => [branch.name, readMailbox(source, branch)]));
  const messages = join(install, [...boxes.values()]).sort((a, b) => a.letter.time - b.letter.time);
  // An answer names either id of a message in its writer's own inbox.
  const held = new Map<string, Joined>();
  for (const message of messages) {
    addClosedCopies(source, install, boxes, message);
    for (const [to, copy] of message.copies) {
      for (const id of [copy?.id, textOf(copy?.row.sent_id), message.record?.id])
        if (id) held.set(keyOf(to, id), message);
    }
  }
  const parentOf = ({ from, record, letter }: Joined): Joined | undefined =>
    held.get(keyOf(from, textOf(record?.row.in_reply_to ?? letter.row.in_reply_to)));

  const ordered = new Set<Joined>();
  for (const message of messages) {
    const chain = new Set<Joined>();
    for (let at: Joined | undefined = message; at && !ordered.has(at) && !chain.has(at); at = parentOf(at))
      chain.add(at);
    for (const it of [...chain].reverse()) ordered.add(it);
  }

  /** What a message's answers hang from: itself or, if it is skipped, what it answered. */
  const anchors = new Map<Joined | undefined, string[]>();
  let tick = 0;
  return [...ordered].flatMap((message): OldMail | [] => {
    const { from, letter, copies } = message;
    const answers = anchors.get(parentOf(message)) ?? [];
    anchors.set(message, answers);
    const content = copies.size ? contentOf(source, message) : undefined;
    if (!content) return [];
    const kept = branches
      .filter(({ name }) => copies.has(name))
      .map(
        (to) => [to.name, { state: copies.get(to.name)?.state ?? "done", origins: originsOf(message, to) }] as const,
      );
    anchors.set(message, kept[0]?.[1].origins ?? []);
    // Listings go by id, so old mail must sort before new.
    tick = Math.max(tick + 1, Math.min(letter.time, Date.now()) * 32);
    const date = new Date(letter.time).toISOString();
    return { id: idAt(tick), from: senderName(from), date, ...content, copies: Object.fromEntries(kept), answers };
  });
}
