import { AipassError, refuse } from "../../base/errors";
import { elapsed } from "../../base/process";
import { oneLine } from "../../base/text";
import type { Caller } from "../../client/caller";
import { MAX_WAIT_S } from "../../features/mail/admit";
import type { Entry, Message } from "../../message/entry";
import { shortId } from "../../message/id";
import { SYSTEM } from "../../team/names";
import { memberNamed } from "../../team/team";
import { view } from "./read";
import { type Sent, send } from "./send";
import { DEFAULT_WAIT_S, watchUnread } from "./waiting";

export interface AskOptions {
  /** In seconds; 100 unless given. The recipient can ask for more. */
  timeout?: number;
  signal?: AbortSignal;
  /** Hears that the question is sent, and each "on it". */
  onProgress?(step: Sent | Message): void;
}

function noAnswer(why: string): never {
  throw new AipassError("timeout", why);
}

/** Dispatches a question and waits for the reply that closes it. */
export async function askTeammate(
  caller: Caller,
  address: string,
  question: string,
  options: AskOptions,
): Promise<Message> {
  const { timeout = DEFAULT_WAIT_S, onProgress } = options;
  const to = memberNamed(caller.team, address);
  if (to === caller.name) refuse("You can't wait for your own answer. Ask a teammate.");
  const waits = Math.min(Math.max(timeout, 1), MAX_WAIT_S);
  const mail = { to: [to], subject: oneLine(question), dispatch: true, kind: "question", waits };
  const sent = await send(caller, mail, { body: question });
  onProgress?.(sent);
  const later = `The question stays open, and its answer comes by mail: aipass wait --thread ${shortId(sent.id)}`;
  const refused = sent.wake?.find(({ outcome }) => outcome === "refused");
  if (refused) noAnswer(`@${to} was not woken: ${refused.reason}. ${later}`);
  const clock = { deadline: elapsed() + timeout * 1000, signal: options.signal };

  const isForMe = (entry: Entry): boolean => entry.in_reply_to === sent.id;
  for await (const entry of watchUnread(caller, clock)) {
    // Of agents that ask each other in a circle, the one that asked first is asked last, and gives way.
    if (entry.waits && entry.id > sent.id && !isForMe(entry)) {
      noAnswer(`@${entry.from} is now waiting for you. Answer first: aipass view ${shortId(entry.id)}\n${later}`);
    }
    if (!isForMe(entry)) continue;
    const message = await view(caller, entry.id).catch(() => undefined);
    if (!message || !isForMe(message)) continue;
    if (message.from === SYSTEM) noAnswer(message.body.trim());
    if (!message.keeps_open) return message;
    clock.deadline = Math.max(clock.deadline, elapsed() + (message.more_time ?? timeout) * 1000);
    onProgress?.(message);
  }
  return noAnswer(`No answer from @${to} in time. ${later}`);
}
