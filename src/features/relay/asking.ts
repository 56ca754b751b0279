// Requests that only the home machine can decide, such as a claim. They are asked live and never queued: a claim that
// took effect hours later would be worse than none.

import * as v from "valibot";
import { messageOf, refuse } from "../../base/errors";
import { oneLine } from "../../base/text";
import { type Context, checkInput, type Recorder, type Writer } from "../../events/feature";
import { ID, newId } from "../../message/id";
import type { Receipt, Request } from "../../message/request";
import { homeOf } from "../../team/machines";
import { OPERATOR, SYSTEM } from "../../team/names";
import { bypasses } from "../mail/holding";
import { depthOf } from "../wake/depth";
import { checkSpeaksFor } from "./arriving";
import { FRESH_MS } from "./envelope";
import { refusalDrafts } from "./exchange";
import { machinesOf, standingOf } from "./machine-list";
import type { Link } from "./nats";
import { orRefusal, type Received } from "./receiving";
import type { Outgoing, Sealer } from "./sealing";

const AskedSchema = v.object({
  from: v.string(),
  id: v.pipe(v.string(), v.regex(ID)),
  type: v.string(),
  input: v.unknown(),
  /** As in a message's route, since a task's mail is made at home. */
  depth: v.pipe(v.number(), v.safeInteger(), v.minValue(1)),
  bypass: v.boolean(),
});
const AnswerSchema = v.object({
  /** Of the envelope that asked. */
  id: v.string(),
  /** None if that couldn't be opened, as the home machine has a new key. */
  receipt: v.nullable(
    v.union([
      v.object({ ok: v.literal(true), answer: v.unknown() }),
      v.object({
        ok: v.literal(false),
        code: v.picklist(["refused", "failed", "usage", "timeout"]),
        message: v.string(),
      }),
    ]),
  ),
});

const failed = (message: string): Receipt => ({ ok: false, code: "failed", message });

export interface HomeLink {
  context(): Context;
  /** Or why there is none. */
  link: Link | string;
  sealer: Sealer;
  receive(bytes: Buffer): Promise<Received | string>;
}

export async function askHome(way: HomeLink, from: string, request: Request, mayRepeat = true): Promise<Receipt> {
  const { context, link, sealer, receive } = way;
  const { parts, ...asked } = request;
  const [home] = machinesOf(context());
  const unreached = (why: string, done = "Nothing was changed; try again later."): Receipt =>
    failed(`Tasks, locks and lessons are decided on ${home?.name}, which can't be reached: ${why}. ${done}`);
  const standing = standingOf(context());
  if (standing !== "approved") return unreached(`this machine is ${standing}`, "Nothing was changed.");
  if (!home || typeof link === "string") return unreached(String(link));
  const seen = { depth: depthOf(context(), { header: { from } }), bypass: bypasses(context(), from) };
  const id = newId();
  const bytes = await sealer.seal(
    { to: home, purpose: "request", body: { from, ...asked, ...seen }, files: parts },
    id,
  );
  if (bytes.length > link.room) return failed("That is too large to send to the home machine. Shorten it.");
  try {
    const envelope = await receive(await link.request(home.name, bytes));
    if (typeof envelope === "string") refuse(envelope);
    const { purpose, body } = envelope.inside ?? refuse("its answer can't be opened");
    const answer = v.parse(AnswerSchema, body);
    if (envelope.peer.name !== home.name || purpose !== "answer" || answer.id !== id)
      refuse("the answer is to something else");
    return answer.receipt ?? (mayRepeat ? askHome(way, from, request, false) : unreached("it can't open the request"));
  } catch (error) {
    if (/no responders/i.test(messageOf(error))) return unreached("it is offline");
    return unreached(oneLine(messageOf(error)), "It may have been done: look before you try again.");
  }
}

/** Seals an answer, or one that says that it doesn't fit. */
export async function sealAnswer(sealer: Sealer, answer: Answer, room: number): Promise<Buffer> {
  const bytes = await sealer.seal(answer);
  const receipt = failed("The answer is too large for the relay. Ask for less, with --limit.");
  return bytes.length <= room ? bytes : sealer.seal({ ...answer, body: { ...answer.body, receipt } });
}

interface Answer extends Outgoing {
  body: { id: string; receipt: Receipt | null };
}

export class Answering {
  /** When each envelope was taken, for as long as it would pass as fresh. */
  private readonly taken = new Map<string, number>();

  constructor(private readonly serve: Writer["serve"]) {}

  private admit(context: Context, envelope: Received): v.InferOutput<typeof AskedSchema> {
    const now = context.now.getTime();
    for (const [id, at] of this.taken) {
      if (now - at < 2 * FRESH_MS) break;
      this.taken.delete(id);
    }
    if (envelope.inside?.purpose !== "request" || context.team.machine !== homeOf(context.team))
      refuse("it is not for here");
    if (this.taken.has(envelope.id)) refuse("it has come before");
    this.taken.set(envelope.id, now);
    return checkInput(AskedSchema, envelope.inside.body);
  }

  /** None for an envelope that proves nothing. */
  answer(context: Context, record: Recorder, envelope: Received | string): Answer | undefined {
    const refused = (machine: string, reason: string): undefined =>
      void record(refusalDrafts(context, machine, reason));
    if (typeof envelope === "string") return refused("a machine that asks", envelope);
    const { id, peer, at, inside } = envelope;
    const answer = (receipt: Receipt | null): Answer => ({ to: peer, purpose: "answer", body: { id, receipt } });
    if (!inside) return answer(null);
    const asked = orRefusal(
      () => this.admit(context, envelope),
      (reason) => refused("a machine that asks", reason),
    );
    if (!asked) return undefined;
    const { from, depth, bypass, ...request } = asked;
    context.world.asker = { name: from, depth, bypass };
    const flaw = orRefusal(
      () => {
        if (Math.abs(context.now.getTime() - at) > FRESH_MS)
          refuse("it is old, or the two machines' clocks differ by minutes");
        if (from === SYSTEM) refuse("the system asks nothing");
        // Another machine's operator may look; `serve` lets it change nothing.
        if (from !== OPERATOR) checkSpeaksFor(context, peer.name, from);
        return undefined;
      },
      (reason): Receipt => refused(peer.name, reason) ?? failed(`${context.team.machine} refused that: ${reason}.`),
    );
    return answer(flaw ?? this.serve(context, record, from, { ...request, parts: inside.files }));
  }
}
