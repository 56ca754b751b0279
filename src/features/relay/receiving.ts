// The steps that every envelope from another machine takes, whichever way it came: check, unseal, then act.

import { isDiskError, isStateTrouble, messageOf, refuse } from "../../base/errors";
import type { Context, Recorder } from "../../events/feature";
import { SYSTEM } from "../../team/names";
import { compareProgress, type Lack } from "./backups";
import { checkEnvelope, type Signed } from "./envelope";
import { machinesOf, successionEvent } from "./machine-list";
import type { Opened, Sealer } from "./sealing";

export interface Received extends Opened {
  /** What to ask its sender for again. */
  lacks?: Lack;
}

export type InPass = <T>(work: (context: Context, record: Recorder) => T) => Promise<T>;

/** Acts on an envelope, or on the reason why it is refused. */
export type Take<T> = (context: Context, record: Recorder, envelope: Received | string) => T;

/** The state's own trouble is no fault of the envelope's, which must come again. */
export function orRefusal<T>(decide: () => T, refused: (reason: string) => T): T {
  try {
    return decide();
  } catch (error) {
    if (isStateTrouble(error) || isDiskError(error)) throw error;
    return refused(messageOf(error));
  }
}

/** A new key is taken from the outside, so two machines find each other again though both have rotated. */
function admit(context: Context, record: Recorder, bytes: Buffer | undefined): Signed | string {
  const signed = orRefusal<Signed | string>(() => checkEnvelope(context, bytes ?? refuse("it is too large")), String);
  if (typeof signed === "string") return signed;
  const { peer, line } = signed;
  const key = line.at(-1) ?? "";
  if (key !== peer.key) record([successionEvent.draft(SYSTEM, { machine: peer.name, approved: peer.approved, key })]);
  return { ...signed, peer: { ...peer, key } };
}

/** No bytes if it was too large to keep. Nothing is unsealed before its signature has been checked. */
export async function receive<T>(sealer: Sealer, inPass: InPass, bytes: Buffer | undefined, take: Take<T>): Promise<T> {
  const signed = await inPass((context, record) => admit(context, record, bytes));
  sealer.loadKey();
  const opened = typeof signed === "string" ? signed : await sealer.open(signed).catch(messageOf);
  return inPass((context, record) => {
    if (typeof opened === "string") return take(context, record, opened);
    const { peer, inside } = opened;
    if (!machinesOf(context).some(({ approved, revoked }) => approved === peer.approved && !revoked))
      return take(context, record, `${peer.name} is revoked`);
    return take(context, record, {
      ...opened,
      lacks: inside && compareProgress(context, record, peer, inside.progress),
    });
  });
}
