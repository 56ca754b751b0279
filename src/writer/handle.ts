// Decides what becomes of one outbox file, inside a transaction. Nothing in the file is trusted.

import { AipassError, isStateTrouble, refuse } from "../base/errors";
import { oneLine } from "../base/text";
import type { Committed } from "../events/event";
import { type Asked, type Context, checkInput, type Recorder, type Service } from "../events/feature";
import { eventsOfRequest } from "../events/log";
import { OverLimit } from "../events/pace";
import { refusalDrafts, refusedEvent } from "../features/mail/refusal";
import { sendRule } from "../features/mail/send";
import { newId } from "../message/id";
import { parseLetter } from "../message/letter";
import { decodeRequest, type Receipt, type Request } from "../message/request";
import { isAwayFromHome } from "../team/machines";
import { OPERATOR } from "../team/names";
import { checkNotCopy } from "../team/place";
import { FEATURES, RULES } from "./features";
import { fileKey, type Item, isAwaited, overtakes, receiptId } from "./pickup";
import { requestHash } from "./request-hash";
import { FLAWS, keepRefused } from "./settle";

export interface Outcome {
  item: Item;
  /** It waits for the rate limit, and stays where it is. */
  waits?: true;
  /** For a client that may be waiting. */
  receipt?: { id: string; content: Receipt };
}

function requestOf(item: Item): Request {
  if (item.flaw) refuse(FLAWS[item.flaw]);
  if (item.kind === "request") return decodeRequest(item.bytes);
  const { input, body } = parseLetter(item.bytes, item.owner);
  return { id: newId(), type: sendRule.type, input, parts: [body] };
}

/** Records what was decided, and returns what gives the answer. */
type Decided = (record: Recorder) => () => unknown;

/** A throw from here refuses only this request. `key` knows it when it is seen again. */
export function decide(context: Context, request: Request, from: string, key: string, awaited: boolean): Decided {
  const { id, type, input, parts } = request;
  const rule = RULES.get(type) ?? refuse(`The writer knows no request "${oneLine(type, 40)}". Run \`aipass init\`.`);
  if (rule.operatorOnly && from !== OPERATOR) refuse("Only the operator may do that. Write to @operator.");
  const asked: Asked = { id, from, input: checkInput(rule.schema, input), parts, digest: "", awaited };
  asked.digest = requestHash({ ...asked, type });

  const earlier = rule.decide ? eventsOfRequest(context, key) : [];
  const [first] = earlier;
  if (first && (first.actor !== from || first.request?.digest !== asked.digest)) {
    refuse(`The id ${id} was already used by another request. Send it again.`);
  }
  const drafts = first ? [] : (rule.decide?.(context, asked) ?? []);
  for (const feature of FEATURES) feature.admit?.(context, { type, from }, drafts);
  return (record) => {
    const events: Committed[] = [...earlier, ...record(drafts, { key, digest: asked.digest })];
    return () => {
      const answer = rule.answer(context, asked, events);
      // A hand-written file, whose key is not its id, gets no receipt to add to.
      const sent = key === id ? rule.sent?.(answer, events) : undefined;
      if (!sent) return answer;
      return Object.assign({}, answer, ...FEATURES.map((feature) => feature.addToAnswer?.(context.db, sent)));
    };
  };
}

/** None while the home machine is being asked. */
function decideItem(context: Context, item: Item, services: Service[]): Decided | undefined {
  const request = requestOf(item);
  if (!RULES.get(request.type)?.atHome || !isAwayFromHome(context.team)) {
    const key = item.kind === "letter" ? fileKey(item) : request.id;
    return decide(context, request, item.owner, key, isAwaited(item));
  }
  checkNotCopy(context.team.root);
  const receipt = services.find((service) => service.askHome)?.askHome?.(item.owner, request);
  if (receipt?.ok === false) throw new AipassError(receipt.code, receipt.message);
  return receipt && (() => () => receipt.answer);
}

function receiptOf(decided: Decided | AipassError, record: Recorder): Receipt {
  const answer = decided instanceof AipassError ? decided : attempt(decided(record));
  return answer instanceof AipassError
    ? { ok: false, code: answer.code, message: answer.message }
    : { ok: true, answer };
}

/** On the home machine, for a member whom the relay has shown to be the asking machine's. */
export function serveRelayed(context: Context, record: Recorder, from: string, request: Request): Receipt {
  const decided = attempt(() => {
    if (!RULES.get(request.type)?.atHome)
      refuse("The home machine doesn't decide that. Give both machines the same aipass-mail.");
    if (from === OPERATOR && RULES.get(request.type)?.decide)
      refuse(`The operator changes tasks, locks and lessons only on ${context.team.machine}. Run it there.`);
    return decide(context, request, from, request.id, true);
  });
  return receiptOf(decided, record);
}

function attempt<T>(work: () => T): T | AipassError {
  try {
    return work();
  } catch (error) {
    // The state's own trouble is no fault of this file's, which must wait. Any other must not block the queue.
    if (isStateTrouble(error)) throw error;
    return error instanceof AipassError ? error : new AipassError("failed", `The writer failed on it: ${error}`);
  }
}

/** A power cut can bring back the name of a request that was done, without its bytes. That is no cause for refusal. */
function isEmptyRepeat(context: Context, { kind, bytes, flaw, name, owner }: Item): boolean {
  if (kind !== "request" || bytes.length || flaw) return false;
  return eventsOfRequest(context, name.slice(0, name.indexOf(".")))[0]?.actor === owner;
}

/** None if the file must stay where it is for now. */
export function handle(context: Context, item: Item, record: Recorder, services: Service[]): Outcome | undefined {
  const { turn } = item;
  if (turn.limited ? !overtakes(item) : item.early) return undefined;
  if (isEmptyRepeat(context, item)) return { item };
  const awaited = isAwaited(item);
  if (!awaited && eventsOfRequest(context, fileKey(item))[0]?.type === refusedEvent.type) {
    return { item: keepRefused(context.team, item).item };
  }

  const decided = attempt(() => decideItem(context, item, services));
  if (!decided) return undefined;
  if (decided instanceof OverLimit && !awaited) {
    turn.limited = true;
    return { item, waits: true };
  }
  const content = receiptOf(decided, record);
  // Also if it seems that nobody waits: only the clock says so.
  const id = receiptId(item);
  const receipt = id ? { id, content } : undefined;
  if (content.ok || (awaited && !item.flaw)) return { item, receipt };

  const kept = keepRefused(context.team, item);
  record(refusalDrafts(context, item.owner, item.name, content.message, kept.fate), { key: fileKey(item), digest: "" });
  return { item: kept.item, receipt: item.flaw ? undefined : receipt };
}
