// Decides what becomes of one outbox file, inside a transaction. Nothing in the file is trusted.
import { createHash } from "node:crypto";
import type { Committed } from "../events/event";
import { type Asked, type Context, checkInput } from "../events/feature";
import { eventsOfRequest } from "../events/log";
import { checkNotRevoked } from "../events/membership";
import { refusalDrafts, refusedEvent } from "../mail/refusal";
import { sendRule } from "../mail/send";
import { ID, newId } from "../message/id";
import { parseLetter } from "../message/letter";
import { decodeRequest, type Receipt, type Request } from "../message/request";
import { AipassError, refuse } from "../team/errors";
import { OPERATOR } from "../team/names";
import { oneLine } from "../team/text";
import { RULES } from "./features";
import type { Recorder } from "./ledger";
import { fileKey, type Item } from "./pickup";
import { FLAWS, keepRefused } from "./settle";
import { isStateError } from "./state";

export interface Outcome {
  item: Item;
  /** For a client that is waiting. */
  receipt?: { id: string; content: Receipt };
}

/** The id under which a client awaits this file's receipt, if one does. */
export function awaitedId({ name, kind, stats }: Item): string | undefined {
  const id = name.slice(0, -".req".length);
  // A client that was killed while waiting never marked its request as queued.
  return kind === "request" && ID.test(id) && Date.now() - stats.mtimeMs < 90_000 ? id : undefined;
}

function requestOf(item: Item): Request {
  if (item.flaw) refuse(FLAWS[item.flaw]);
  if (item.kind === "request") return decodeRequest(item.bytes);
  const { input, body } = parseLetter(item.bytes, item.owner);
  return { id: newId(), type: sendRule.type, input, parts: [body] };
}

function digestOf({ type, input, parts }: Asked & { type: string }): string {
  const hash = createHash("sha256").update(JSON.stringify([type, input, parts.map((part) => part.length)]));
  for (const part of parts) hash.update(part);
  return hash.digest("hex").slice(0, 32);
}

/** Checks and decides; the function that it returns records and answers. A throw from here refuses only this file. */
function decide(context: Context, item: Item): (record: Recorder) => () => unknown {
  const { id, type, input, parts } = requestOf(item);
  const rule = RULES.get(type) ?? refuse(`The writer knows no request "${oneLine(type, 40)}". Run \`aipass init\`.`);
  if (rule.operatorOnly && item.owner !== OPERATOR) refuse("Only the operator may do that. Write to @operator.");
  const asked: Asked = {
    id,
    from: item.owner,
    input: checkInput(rule.schema, input),
    parts,
    digest: "",
    awaited: awaitedId(item) !== undefined,
  };
  asked.digest = digestOf({ ...asked, type });

  const key = item.kind === "letter" ? fileKey(item) : id;
  const earlier = rule.decide ? eventsOfRequest(context.db, key) : [];
  const [first] = earlier;
  if (first && (first.actor !== asked.from || first.request?.digest !== asked.digest)) {
    refuse(`The id ${id} was already used by another request. Send it again.`);
  }
  const drafts = first ? [] : (rule.decide?.(context, asked) ?? []);
  checkNotRevoked(context.db, asked.from, drafts);
  return (record) => {
    const events: Committed[] = [...earlier, ...record(drafts, { key, digest: asked.digest })];
    return () => rule.answer(context, asked, events);
  };
}

function attempt<T>(work: () => T): T | AipassError {
  try {
    return work();
  } catch (error) {
    // The state's own trouble is no fault of this file's, which must wait. Any other must not block the queue.
    if (isStateError(error)) throw error;
    return error instanceof AipassError ? error : new AipassError("failed", `The writer failed on it: ${error}`);
  }
}

/** A power cut can bring back the name of a request that was done, without its bytes. That is no cause for refusal. */
function isHusk({ db }: Context, { kind, bytes, flaw, name, owner }: Item): boolean {
  if (kind !== "request" || bytes.length || flaw) return false;
  return eventsOfRequest(db, name.slice(0, name.indexOf(".")))[0]?.actor === owner;
}

export function handle(context: Context, item: Item, record: Recorder): Outcome {
  if (isHusk(context, item)) return { item };
  const id = awaitedId(item);
  if (!id && eventsOfRequest(context.db, fileKey(item))[0]?.type === refusedEvent.type) return { item };

  const decided = attempt(() => decide(context, item));
  const answer = decided instanceof AipassError ? decided : attempt(decided(record));
  if (!(answer instanceof AipassError))
    return { item, receipt: id ? { id, content: { ok: true, answer } } : undefined };
  if (id && !item.flaw)
    return { item, receipt: { id, content: { ok: false, code: answer.code, message: answer.message } } };

  const drafts = refusalDrafts(context, item.owner, item.name, answer.message, keepRefused(context.team, item));
  record(drafts, { key: fileKey(item), digest: "" });
  return { item };
}
