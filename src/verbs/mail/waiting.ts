// Waiting for mail to come.

import { AipassError } from "../../base/errors";
import { elapsed, sleep } from "../../base/process";
import type { Caller } from "../../client/caller";
import { ask } from "../../client/link";
import { catchUp, findInMaildirs, reachWriter } from "../../client/lookup";
import { listMail, readEntry } from "../../client/maildir";
import type { threadIdRule } from "../../features/mail/reading";
import type { Entry, Message } from "../../message/entry";
import { idPart } from "../../message/id";
import { liveHeartbeat } from "../../team/heartbeat";
import type { InputOf } from "../fields";
import * as field from "../fields";
import { markLater, markRead } from "./read";

/** Under the two minutes that agents' shell tools allow a command. */
export const DEFAULT_WAIT_S = 100;

/** Under the minute after which MCP clients give up on a call. */
export const TOOL_WAIT_S = 50;

export const waitFields = {
  /** Any message of the thread to wait in. */
  thread: field.text("--thread <id>", "only mail in this message's thread"),
  /** In seconds; 100 unless given. 0 looks once. */
  timeout: field.timeout(DEFAULT_WAIT_S),
  /** Once it is aborted, no message is taken. */
  signal: field.signal,
};

export type WaitOptions = InputOf<typeof waitFields>;

/** Each unread message, oldest first and as it comes, until the deadline, which the reader may move. */
export async function* watchUnread(
  caller: Caller,
  clock: { deadline: number; signal?: AbortSignal },
): AsyncIterable<Entry> {
  const { paths } = caller.team;
  const passed = new Set<string>();
  for (let round = 1; !clock.signal?.aborted; round++) {
    for (const listed of listMail(paths, caller.name, ["new"]).filter((it) => !passed.has(it.id))) {
      passed.add(listed.id);
      const entry = readEntry(paths, listed);
      if (entry) yield entry;
    }
    if (elapsed() >= clock.deadline) return;
    if (round % 50 === 0) await catchUp(caller, caller.name);
    await sleep(100);
  }
}

/** Marks it read. Nothing if another reader was first, or if the writer doesn't know it: then it was planted. */
async function takeUnread(caller: Caller, unread: Entry): Promise<Message | undefined> {
  try {
    const { message, first } = liveHeartbeat(caller.team.paths)
      ? await markRead(caller, unread.id)
      : markLater(caller, unread);
    return first ? message : undefined;
  } catch (error) {
    if (error instanceof AipassError && error.code === "refused") return undefined;
    throw error;
  }
}

/** The oldest unread message, once there is one. It is marked read, so two waiters never get the same. */
export async function wait(
  caller: Caller,
  { thread: id, timeout = DEFAULT_WAIT_S, signal }: WaitOptions,
): Promise<Message> {
  const deadline = elapsed() + timeout * 1000;
  const reached = await reachWriter(caller);
  const wanted =
    id &&
    (reached
      ? await ask<typeof threadIdRule>(caller, "thread-id", { id: idPart(id) })
      : findInMaildirs(caller, id).thread);
  for await (const entry of watchUnread(caller, { deadline, signal })) {
    const message = !wanted || entry.thread === wanted ? await takeUnread(caller, entry) : undefined;
    if (message) return message;
  }
  throw new AipassError(
    "timeout",
    `No mail came for ${caller.name} in ${timeout} s. Wait again, or go on: mail keeps.`,
  );
}
