// Whose keys count at one point in history. The writer and `verify` both derive it from the events alone.

import { gitSignedBy } from "../base/openssh";
import { certifiedKey } from "../team/keys";
import { OPERATOR, SYSTEM } from "../team/names";
import { splitSigned } from "./commit";

/** The team key's name, where a member's could stand. */
export const TEAM = "team";

export interface TeamKey {
  team: string;
  publicKey: string;
  /** Its commit is signed under the team key before it. */
  vouched?: boolean;
}

/** Something in history that only the operator can vouch for. */
export interface Doubt {
  kind: "team-key" | "lost";
  commit: string;
  /** The commit that accepted it. */
  accepted?: string;
}

export interface KeyState {
  team: string;
  /** Empty before the first commit. */
  teamKey: string;
  /** Each member's latest public key. */
  keys: Record<string, string>;
  retired: Record<string, true>;
  revoked: string[];
  doubts: Doubt[];
  acceptedAt?: string;
}

interface Entry {
  type: string;
  actor: string;
  at: string;
  commit: string;
  origin?: unknown;
  data: unknown;
}

/** The events that change the keys, and who may sign each. */
const ACTORS = new Map<string, string>([
  ["team-key", SYSTEM],
  ["key", SYSTEM],
  ["lost", SYSTEM],
  ["rotate", OPERATOR],
  ["revoke", OPERATOR],
  ["trust", OPERATOR],
]);

export function noKeys(): KeyState {
  return { team: "", teamKey: "", keys: {}, retired: {}, revoked: [], doubts: [] };
}

export function isKeyEvent({ type }: Entry): boolean {
  return ACTORS.has(type);
}

/** The writer itself signs what another machine vouched for, and what it records in a revoked member's name. */
export function signerFor({ revoked }: KeyState, { actor, origin }: Pick<Entry, "actor" | "origin">): string {
  return origin || revoked.includes(actor) ? SYSTEM : actor;
}

/** The team key that this event brings in with nothing but its own word, if it does. */
export function unvouchedKey({ teamKey }: KeyState, { type, data }: Entry): string | undefined {
  const key = type === "team-key" ? (data as TeamKey | null) : null;
  return key && !key.vouched && key.publicKey !== teamKey ? key.publicKey : undefined;
}

/** Updates `keyState` in place. */
export function followKeys(keyState: KeyState, event: Entry): KeyState {
  const { type, commit } = event;
  const retire = (key: string | undefined): void => {
    if (key) keyState.retired[key] = true;
  };
  if (type === "team-key") {
    const { team, publicKey } = event.data as TeamKey;
    if (keyState.teamKey && unvouchedKey(keyState, event)) {
      // Whoever brought in a key could also accept it, so an acceptance lasts only as long as that key's line.
      for (const doubt of keyState.doubts) if (doubt.kind === type) doubt.accepted = undefined;
      keyState.doubts.push({ kind: type, commit });
    }
    // A certificate is public, so a leaked member's key would work under the next team key too.
    if (publicKey !== keyState.teamKey)
      for (const key of [keyState.teamKey, ...Object.values(keyState.keys)]) retire(key);
    Object.assign(keyState, { team, teamKey: publicKey });
  } else if (type === "key") {
    const { member, certificate } = event.data as { member: string; certificate: string };
    const key = certifiedKey(certificate);
    if (key !== keyState.keys[member]) retire(keyState.keys[member]);
    keyState.keys[member] = key;
  } else if (type === "rotate" || type === "revoke") {
    const { member } = event.data as { member: string };
    retire(member === TEAM ? keyState.teamKey : keyState.keys[member]);
    keyState.revoked = [...keyState.revoked.filter((name) => name !== member), ...(type === "revoke" ? [member] : [])];
  } else if (type === "lost") keyState.doubts.push({ kind: type, commit });
  else if (type === "trust") {
    for (const doubt of keyState.doubts) doubt.accepted ??= commit;
    keyState.acceptedAt = event.at;
  }
  return keyState;
}

/** Why a commit that holds `event` can't follow the history that gave `keyState`; nothing if it can. */
export function signatureFlaw(keyState: KeyState, bytes: Buffer, event: Entry): string | undefined {
  const parts = splitSigned(bytes);
  if (!parts) return "it is not signed";
  const certificate = gitSignedBy(parts.signature, parts.signed);
  if (!certificate) return "its signature is not good";
  if (certificate.authority !== (unvouchedKey(keyState, event) ?? keyState.teamKey)) {
    return "the team key of its time did not certify its key";
  }
  if (keyState.retired[certificate.key]) return "its key had been rotated or revoked";
  const team = event.type === "team-key" ? (event.data as TeamKey | null)?.team : keyState.team;
  const named =
    parts.email === `${event.actor}@${team}` && certificate.principal === `${signerFor(keyState, event)}@${team}`;
  if (!named) return "its signer, its author and its event's actor are not the same";
  const mayNot = isKeyEvent(event) && (ACTORS.get(event.type) !== event.actor || event.origin);
  return mayNot ? "its signer has no say over keys" : undefined;
}
