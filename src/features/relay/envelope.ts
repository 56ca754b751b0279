// The outside of what travels between machines. The relay is trusted for nothing: an envelope counts only by its signature,
// made under the key that the home machine approved for its sender, or under a successor for which that key vouched.

import * as v from "valibot";
import { parseCommit, splitSigned } from "../../audit/commit";
import type { TeamKey } from "../../audit/key-state";
import { refuse } from "../../base/errors";
import { type Certificate, gitSignedBy } from "../../base/openssh";
import { oneLine } from "../../base/text";
import { eventIn } from "../../events/event";
import type { Context } from "../../events/feature";
import { MAX_REQUEST } from "../../message/request";
import { SYSTEM } from "../../team/names";
import { isOwnKey, machinesOf, type Peer } from "./machine-list";

const WIRE_VERSION = 2;
const MAX_HEAD = 64 * 1024;
/** The largest message, the commits that share its envelope, and room for the wrapping. */
export const MAX_ENVELOPE = MAX_REQUEST + 4 * 1024 * 1024;
/** How far the machines' clocks may differ, for what must not be played again later. */
export const FRESH_MS = 5 * 60_000;

/** Such an envelope or commit gets no receipt, so its sender keeps it and sends it again. */
export const NEWER = "it is from a newer aipass-mail, and waits with its sender. Upgrade the package on this machine";

export const WholeSchema = v.pipe(v.number(), v.safeInteger(), v.minValue(0));

const HeadSchema = v.object({
  v: v.number(),
  id: v.string(),
  /** `sealed`, or `claim` between two writers of one machine. */
  type: v.string(),
  input: v.object({
    team: v.string(),
    from: v.string(),
    /** The recipient's approved key, so that a machine that took over a name can't be fed its old envelopes. */
    to: v.nullable(v.string()),
    /** The key that it is sealed to: that one, or a successor. */
    key: v.optional(v.string()),
    at: v.number(),
    /** The first parts are the commits by which the sender's key was replaced. The last is the content. */
    rotations: v.pipe(WholeSchema, v.maxValue(1000)),
  }),
});

/** One line of JSON that gives the sizes of the parts, then the parts. */
export function pack(head: object, parts: Uint8Array[]): Buffer {
  const line = JSON.stringify({ ...head, parts: parts.map(({ length }) => length) });
  return Buffer.concat([Buffer.from(`${line}\n`), ...parts]);
}

export function unpack(bytes: Buffer): { head: unknown; parts: Buffer[] } {
  let at = bytes.subarray(0, MAX_HEAD).indexOf("\n") + 1;
  const head: unknown = JSON.parse(bytes.toString("utf8", 0, at));
  const parts = v.parse(v.object({ parts: v.array(WholeSchema) }), head).parts.map((size) => {
    at += size;
    return bytes.subarray(at - size, at);
  });
  return at === bytes.length ? { head, parts } : refuse("it is not the size that it says");
}

/** A line that holds the signature, then what it signs. */
export function signEnvelope(
  { db, team, now, world, commit }: Context,
  { id, type, to }: { id: string; type: "sealed" | "claim"; to?: Peer },
  content: Uint8Array,
): Buffer {
  const rotations = db
    .all<{ oid: string }>("SELECT oid FROM events WHERE type = 'team-key' AND actor = ? ORDER BY seq", SYSTEM)
    .slice(1)
    .map(({ oid }) => commit(oid));
  const input: v.InferOutput<typeof HeadSchema>["input"] = {
    team: team.config.name,
    from: team.machine ?? "",
    to: to?.approved ?? null,
    key: to?.key,
    at: now.getTime(),
    rotations: rotations.length,
  };
  const signed = pack({ v: WIRE_VERSION, id, type, input }, [...rotations, content]);
  return Buffer.concat([Buffer.from(`${world.sign(signed).replace(/-----.*-----|\n/g, "")}\n`), signed]);
}

export function signerOf(commit: Buffer): (Certificate & { author: string }) | undefined {
  const parts = splitSigned(commit);
  const certificate = parts && gitSignedBy(parts.signature, parts.signed);
  return certificate && { ...certificate, author: parts.email };
}

function lineOf(approved: string, rotations: Buffer[]): string[] {
  const line = [approved];
  for (const bytes of rotations) {
    const signer = signerOf(bytes);
    if (!signer?.principal.startsWith(`${SYSTEM}@`) || signer.authority !== line.at(-1)) continue;
    const event = eventIn("", parseCommit(bytes).message);
    const next = event?.type === "team-key" ? (event.data as TeamKey) : undefined;
    if (next?.vouched) line.push(next.publicKey);
  }
  return line;
}

export interface Signed {
  id: string;
  type: string;
  peer: Peer;
  /** The keys that the sender has had, oldest first. */
  line: string[];
  to: string | null;
  key?: string;
  at: number;
  /** Its sender seals nothing, so its content is never read. */
  outdated: boolean;
  content: Buffer;
}

/** Throws unless the writer of one of these machines signed it. */
export function signedByOneOf(context: Context, machines: Peer[], bytes: Buffer): Signed {
  const cut = bytes.subarray(0, 4096).indexOf("\n");
  const signed = bytes.subarray(cut + 1);
  const signer = gitSignedBy(Buffer.from(bytes.toString("latin1", 0, Math.max(cut, 0)), "base64"), signed);
  if (!signer) refuse("its signature is not good");
  // Before its shape, which a later version may change.
  if (Number(/^\{"v":(\d+)/.exec(signed.toString("latin1", 0, 16))?.[1]) > WIRE_VERSION) refuse(NEWER);
  const { head, parts } = unpack(signed);
  const { v: version, id, type, input } = v.parse(HeadSchema, head);
  const { team, from, to, key, at, rotations } = input;
  const peer = machines.find(({ name }) => name === from);
  if (team !== context.team.config.name) refuse(`it is for team ${oneLine(team)}`);
  if (!peer) refuse(`${oneLine(from)} is not an approved machine`);
  const line = lineOf(peer.approved, parts.slice(0, rotations));
  if (signer.authority !== line.at(-1) || signer.principal !== `${SYSTEM}@${team}`)
    refuse(`it was not signed by ${from}'s writer`);
  const content = parts[rotations] ?? refuse("it has no content");
  return { id, type, peer, line, to, key, at, outdated: version < WIRE_VERSION, content };
}

/** Throws unless another machine of the team sent it to this one. */
export function checkEnvelope(context: Context, bytes: Buffer): Signed {
  const others = machinesOf(context).filter(({ name }) => name !== context.team.machine);
  const signed = signedByOneOf(context, others, bytes);
  const { peer, line, type, to, outdated } = signed;
  if (!line.includes(peer.key)) refuse(`it was signed with a key that ${peer.name} has replaced`);
  if (peer.revoked) refuse(`${peer.name} is revoked`);
  if (!outdated && (type !== "sealed" || !isOwnKey(context.db, to ?? ""))) refuse("it is for another machine");
  return signed;
}
