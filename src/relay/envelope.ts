// What travels between machines. The relay is trusted for nothing: an envelope counts only by its signature, made under
// the key that the home machine approved for its sender, or under a successor for which that key vouched.
import * as v from "valibot";
import { parseCommit, splitSigned } from "../audit/commit";
import type { TeamKey } from "../audit/trust";
import { eventIn } from "../events/event";
import type { Context } from "../events/feature";
import { newId } from "../message/id";
import { decodeRequest, encodeRequest, MAX_REQUEST } from "../message/request";
import { refuse } from "../team/errors";
import { SYSTEM } from "../team/names";
import { type Certificate, gitSignedBy } from "../team/openssh";
import { oneLine } from "../team/text";
import { isOwnKey, machinesOf, type Peer } from "./roster";

/** The largest message, the commits that share its envelope, and room for the wrapping. */
export const MAX_ENVELOPE = MAX_REQUEST + 4 * 1024 * 1024;
/** How far the machines' clocks may differ, for what must not be played again later. */
export const FRESH_MS = 5 * 60_000;

/** Such an envelope or commit gets no receipt, so its sender keeps it and sends it again. */
export const NEWER = "it is from a newer aipass-mail, and waits with its sender. Upgrade the package on this machine";

export type Purpose = "commits" | "receipt" | "request" | "answer" | "beat";

const AddressSchema = v.object({
  team: v.string(),
  from: v.string(),
  /** The recipient's approved key, so that a machine that took over a name can't be fed its old envelopes. Null for all. */
  to: v.nullable(v.string()),
  at: v.number(),
  /** The first parts are the commits by which the sender's key was replaced. Then the body, as JSON; then its files. */
  rotations: v.pipe(v.number(), v.integer(), v.minValue(0), v.maxValue(1000)),
});

export interface Opened {
  id: string;
  purpose: string;
  peer: Peer;
  /** The keys that the sender has had, oldest first. */
  line: string[];
  at: number;
  body: unknown;
  files: Buffer[];
}

/** A line that holds the signature, then a request as it would lie in an outbox, whose `v` is the wire's version. */
export function seal(context: Context, to: Peer | null, purpose: Purpose, body: unknown, files: Buffer[] = []): Buffer {
  const { db, team, now, world, commit } = context;
  const rotations = db
    .all<{ oid: string }>("SELECT oid FROM events WHERE type = 'team-key' AND actor = ? ORDER BY seq", SYSTEM)
    .slice(1)
    .map(({ oid }) => commit(oid));
  const input: v.InferOutput<typeof AddressSchema> = {
    team: team.config.name,
    from: team.machine ?? "",
    to: to?.approved ?? null,
    at: now.getTime(),
    rotations: rotations.length,
  };
  const parts = [...rotations, Buffer.from(JSON.stringify(body)), ...files];
  const signed = encodeRequest({ id: newId(), type: purpose, input, parts });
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

/** Throws to refuse. */
export function open(context: Context, bytes: Buffer): Opened {
  const cut = bytes.subarray(0, 4096).indexOf("\n");
  const signed = bytes.subarray(cut + 1);
  const signer = gitSignedBy(Buffer.from(bytes.toString("latin1", 0, Math.max(cut, 0)), "base64"), signed);
  if (!signer) refuse("its signature is not good");
  if (Number(/^\{"v":(\d+)/.exec(signed.toString("latin1", 0, 16))?.[1]) > 1) refuse(NEWER);
  const { id, type, input, parts } = decodeRequest(signed);
  const { team, from, to, at, rotations } = v.parse(AddressSchema, input);
  const peer = machinesOf(context).find(({ name }) => name === from && name !== context.team.machine);
  if (team !== context.team.config.name) refuse(`it is for team ${oneLine(team)}`);
  if (!peer) refuse(`${oneLine(from)} is not an approved machine`);
  const line = lineOf(peer.approved, parts.slice(0, rotations));
  if (signer.authority !== line.at(-1) || signer.principal !== `${SYSTEM}@${team}`)
    refuse(`it was not signed by ${from}'s writer`);
  if (!line.includes(peer.key)) refuse(`it was signed with a key that ${from} has replaced`);
  if (peer.revoked) refuse(`${from} is revoked`);
  if (to === null ? type !== "beat" : !isOwnKey(context.db, to)) refuse("it is for another machine");
  const [body, ...files] = parts.slice(rotations);
  return { id, purpose: type, peer, line, at, body: JSON.parse(String(body)), files };
}
