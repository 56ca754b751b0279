import path from "node:path";
import { AipassError, refuse } from "../../base/errors";
import { readCapped } from "../../base/input";
import { elapsed, sleep } from "../../base/process";
import type { Caller } from "../../client/caller";
import { ask, tell } from "../../client/link";
import { findLocally } from "../../client/lookup";
import { checkInput } from "../../events/feature";
import { admit, recipients, SendSchema } from "../../features/mail/admit";
import type { Delivered, deliveryRule, sendRule, WakeReport } from "../../features/mail/send";
import { downReason } from "../../features/relay/refusals";
import { attachmentName } from "../../message/format";
import { checkAttachmentsSize } from "../../message/limits";
import { liveHeartbeat } from "../../team/heartbeat";
import { CONNECTING, machineBoard } from "../../team/machines";
import type { InputOf } from "../fields";
import * as field from "../fields";

const CONFIRM_MS = 3000;

export const sendFields = {
  priority: field.priority,
  /** Paths of files to attach. */
  attach: field.list("--attach <file>", "attach a file; may be repeated", { kind: "files" }),
  /** Send it even if it holds what looks like a key or token. */
  allowSecret: field.toggle("--allow-secret", "send it even if it holds what looks like a key or token"),
  /** Sending again with the same key delivers nothing new. */
  key: field.once("--key <key>", "make retries safe: the same key delivers once"),
};

export type SendOptions = InputOf<typeof sendFields> & { body?: string | Uint8Array };

/** It waits in the sender's outbox; a later refusal comes by mail. */
interface Waiting {
  id: string;
  status: "queued";
  commit: null;
  from: string;
  to: string[];
  reason: string;
}

/** `wake` is there for a dispatch, and for the reply that closes one. */
export type Sent = (Delivered | Waiting) & { wake?: WakeReport[] };

function attachmentsOf(cwd: string, files: string[]): { names: string[]; parts: Buffer[] } {
  const names: string[] = [];
  const parts: Buffer[] = [];
  let total = 0;
  for (const file of files) {
    const bytes = readCapped(path.resolve(cwd, file), (size) => checkAttachmentsSize(total + size));
    total += bytes.length;
    const { name, ext } = path.parse(file);
    let unique = attachmentName(name + ext);
    for (let n = 2; names.some((taken) => taken.toLowerCase() === unique.toLowerCase()); n++) {
      unique = attachmentName(`${name}-${n}${ext}`);
    }
    names.push(unique);
    parts.push(bytes);
  }
  return { names, parts };
}

/** Another machine that is online answers in a moment, and then the sender hears what really happened. */
async function confirmed(caller: Caller, sent: Sent): Promise<Sent> {
  const until = elapsed() + CONFIRM_MS;
  let now = sent;
  for (let pause = 20; now.status === "queued"; pause = Math.min(2 * pause, 250)) {
    const { down, machines, sureUntil } = machineBoard(caller.team);
    const awaited = Object.values((now as Delivered).machines ?? {}).filter(({ state }) =>
      /queued|relayed/.test(state),
    );
    // A writer that has only begun to listen has heard from nobody yet.
    const isAbsent = (state: string): boolean => state !== "online" && (state !== "offline" || !!sureUntil);
    const absent = machines.find(({ name, state }) => isAbsent(state) && awaited.some((it) => it.machine === name));
    const here = machines.find((it) => it.here && (it.state === "revoked" || it.state === "unapproved"));
    const why = here
      ? `this machine is ${here.state}`
      : down && down !== CONNECTING
        ? downReason(down)
        : absent && `${absent.name} is ${absent.outdated ? "not upgraded yet" : absent.state}`;
    if (why) return { ...now, reason: why };
    if (elapsed() > until) break;
    await sleep(pause);
    // The message is committed, so losing the writer now is no failure to send.
    const later = await ask<typeof deliveryRule>(caller, "delivery", { id: now.id }).catch((error) =>
      error instanceof AipassError && error.code === "refused" ? Promise.reject(error) : undefined,
    );
    if (!later) break;
    now = { ...later, repeat: (sent as Delivered).repeat };
  }
  return now;
}

export async function send(
  caller: Caller,
  fields: object,
  { body = "", priority, attach = [], key, allowSecret }: SendOptions,
): Promise<Sent> {
  if (typeof body === "string" && !body.isWellFormed()) refuse("The body holds half of a surrogate pair. Mend it.");
  const attached = attachmentsOf(caller.cwd, attach);
  const input = checkInput(SendSchema, { ...fields, priority, key, allowSecret, attachments: attached.names });
  const parts = [Buffer.from(body), ...attached.parts];
  admit(input, parts);
  let to = recipients(caller.team, caller.name, input.to);
  // With no writer to refuse a wrong id, the maildirs must.
  if (input.inReplyTo && !liveHeartbeat(caller.team.paths)) {
    const original = await findLocally(caller, input.inReplyTo);
    to = original.from === caller.name ? original.to : [original.from];
  }
  const result = await tell<typeof sendRule>(caller, "send", input, parts);
  if ("answer" in result) return confirmed(caller, result.answer);
  const { queued: id, reason } = result;
  const wake = to.map((agent): WakeReport => ({ agent, outcome: "queued", reason: `nobody is woken while ${reason}` }));
  return { id, status: "queued", commit: null, from: caller.name, to, reason, wake: input.dispatch ? wake : undefined };
}
