import path from "node:path";
import * as v from "valibot";
import { type ErrorCode, refuse } from "../base/errors";
import type { TeamPaths } from "../team/paths";
import { ID } from "./id";
import { checkHeaderSize, MAX_ATTACHMENTS, MAX_BODY, MAX_HEADER } from "./limits";

/** What an agent wants. Nothing in it says who that is. */
export interface Request {
  id: string;
  type: string;
  input: unknown;
  /** Raw bytes: a body, then attachments. */
  parts: Buffer[];
}

export type Receipt = { ok: true; answer: unknown } | { ok: false; code: ErrorCode; message: string };

const MAX_HEAD = 8 * MAX_HEADER;
export const MAX_REQUEST = MAX_HEAD + MAX_BODY + MAX_ATTACHMENTS;

/** The ending of a request whose client is not waiting for the receipt, so that a refusal must come by mail. */
export const QUEUED = ".queued.req";

const HeadSchema = v.object({
  v: v.literal(1),
  id: v.pipe(v.string(), v.regex(ID)),
  type: v.string(),
  input: v.unknown(),
  parts: v.array(v.pipe(v.number(), v.safeInteger(), v.minValue(0))),
});

/** One line of JSON, then the parts. */
export function encodeRequest({ parts, ...head }: Request): Buffer {
  const line = Buffer.from(`${JSON.stringify({ v: 1, ...head, parts: parts.map((part) => part.length) })}\n`);
  if (line.length > MAX_HEAD) checkHeaderSize(line.length);
  return Buffer.concat([line, ...parts]);
}

function parseHead(line: string): v.InferOutput<typeof HeadSchema> {
  let head: { v?: unknown } | null = null;
  try {
    head = JSON.parse(line);
  } catch {}
  // Before its shape, which a later version may change.
  if (typeof head?.v === "number" && head.v > 1)
    refuse("It is from a newer aipass-mail than the writer's. Run `aipass init` with the newer one.");
  return v.is(HeadSchema, head)
    ? head
    : refuse("It is not a request that aipass wrote. To send by hand, write a file that ends in .md.");
}

export function decodeRequest(bytes: Buffer): Request {
  let at = bytes.subarray(0, MAX_HEAD).indexOf("\n") + 1;
  const { id, type, input, parts: sizes } = parseHead(bytes.toString("utf8", 0, at));
  const parts = sizes.map((size) => {
    at += size;
    return bytes.subarray(at - size, at);
  });
  if (at !== bytes.length) refuse("The request is not the size that it says. Send it again.");
  return { id, type, input, parts };
}

export function receiptPath(paths: TeamPaths, member: string, id: string): string {
  return path.join(paths.receipts, member, `${id}.json`);
}

/** How the writer treats a name in an outbox. */
export function outboxKind(name: string): "request" | "letter" | undefined {
  if (name.startsWith(".")) return undefined;
  return name.endsWith(".req") ? "request" : /\.md$/i.test(name) ? "letter" : undefined;
}

/** The ending of a request that has no part in the order of its owner's mail, and so waits behind no backlog. */
export const LEFT = `.left${QUEUED}`;
