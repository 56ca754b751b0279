// Requests that only the home machine can decide, such as a claim. They are asked live and never queued: a claim that
// took effect hours later would be worse than none.
import * as v from "valibot";
import { type Context, checkInput, type Recorder } from "../events/feature";
import { bypasses } from "../mail/holding";
import { ID } from "../message/id";
import type { Receipt, Request } from "../message/request";
import { messageOf, refuse } from "../team/errors";
import { homeOf } from "../team/machines";
import { OPERATOR, SYSTEM } from "../team/names";
import { oneLine } from "../team/text";
import { depthOf } from "../wake/deciding";
import { checkSpeaksFor } from "./arriving";
import { FRESH_MS, type Opened, open, seal } from "./envelope";
import { orRefusal, refusalDrafts } from "./exchange";
import type { Link } from "./nats";
import { machinesOf, standingOf } from "./roster";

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
  id: v.string(),
  receipt: v.union([
    v.object({ ok: v.literal(true), answer: v.unknown() }),
    v.object({
      ok: v.literal(false),
      code: v.picklist(["refused", "failed", "usage", "timeout"]),
      message: v.string(),
    }),
  ]),
});

/** Decides a request as if it had lain in that member's outbox. */
export type Serve = (context: Context, record: Recorder, from: string, request: Request) => Receipt;

const failed = (message: string): Receipt => ({ ok: false, code: "failed", message });

/** `link` is why there is none, if there is none. */
export async function askHome(
  context: () => Context,
  link: Link | string,
  from: string,
  request: Request,
): Promise<Receipt> {
  const { parts, ...asked } = request;
  const [home] = machinesOf(context());
  const unreached = (why: string, done: string): Receipt =>
    failed(`Tasks, locks and lessons are decided on ${home?.name}, which can't be reached: ${why}. ${done}`);
  const standing = standingOf(context());
  if (standing !== "approved") return unreached(`this machine is ${standing}`, "Nothing was changed.");
  if (!home || typeof link === "string") return unreached(String(link), "Nothing was changed; try again later.");
  const seen = { depth: depthOf(context(), { header: { from } }), bypass: bypasses(context(), from) };
  const bytes = seal(context(), home, "request", { from, ...asked, ...seen }, parts);
  if (bytes.length > link.room) return failed("That is too large to send to the home machine. Shorten it.");
  try {
    const { peer, purpose, body } = open(context(), await link.request(home.name, bytes));
    const { id, receipt } = v.parse(AnswerSchema, body);
    if (peer.name !== home.name || purpose !== "answer" || id !== request.id) refuse("the answer is to something else");
    return receipt;
  } catch (error) {
    if (/no responders/i.test(messageOf(error)))
      return unreached("it is offline", "Nothing was changed; try again later.");
    return unreached(oneLine(messageOf(error)), "It may have been done: look before you try again.");
  }
}

export class Answering {
  /** When each envelope was taken, for as long as it would pass as fresh. */
  private readonly taken = new Map<string, number>();

  constructor(private readonly serve: Serve) {}

  private admit(context: Context, bytes: Buffer): { envelope: Opened; asked: v.InferOutput<typeof AskedSchema> } {
    const envelope = open(context, bytes);
    const now = context.now.getTime();
    for (const [id, at] of this.taken) {
      if (now - at < 2 * FRESH_MS) break;
      this.taken.delete(id);
    }
    if (envelope.purpose !== "request" || context.team.machine !== homeOf(context.team)) refuse("it is not for here");
    if (this.taken.has(envelope.id)) refuse("it has come before");
    this.taken.set(envelope.id, now);
    return { envelope, asked: checkInput(AskedSchema, envelope.body) };
  }

  /** None for an envelope that proves nothing. */
  answer(context: Context, record: Recorder, bytes: Buffer, room: number): Buffer | undefined {
    const refused = (machine: string, reason: string): undefined =>
      void record(refusalDrafts(context, machine, reason));
    const admitted = orRefusal(
      () => this.admit(context, bytes),
      (reason) => refused("a machine that asks", reason),
    );
    if (!admitted) return undefined;
    const { peer, at, files } = admitted.envelope;
    const { from, depth, bypass, ...request } = admitted.asked;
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
    const sealed = (receipt: Receipt): Buffer => seal(context, peer, "answer", { id: request.id, receipt });
    const answer = sealed(flaw ?? this.serve(context, record, from, { ...request, parts: files }));
    return answer.length <= room
      ? answer
      : sealed(failed("The answer is too large for the relay. Ask for less, with --limit."));
  }
}
