import { AipassError, fail, refuse } from "../../base/errors";
import { DEFAULT_LIMIT } from "../../base/limit";
import type { Caller } from "../../client/caller";
import { ask, tell } from "../../client/link";
import { catchUp, findInMaildirs, findLocally, waitingIn } from "../../client/lookup";
import { listedAs, newestMail, readEntry, readMessage } from "../../client/maildir";
import { drop } from "../../client/outbox";
import type { closeRule, readRule } from "../../features/mail/reading";
import { type Entry, type Message, STATES } from "../../message/entry";
import { idPart, newId, shortId } from "../../message/id";
import { QUEUED } from "../../message/request";
import { liveHeartbeat } from "../../team/heartbeat";
import { elsewhere } from "../../team/machines";
import { mailboxNamed } from "../../team/team";
import type { InputOf } from "../fields";
import * as field from "../fields";

export const inboxFields = {
  /** Whose inbox. Looking changes nothing in it. */
  agent: field.text("[@name]"),
  /** Closed mail too. */
  all: field.toggle("--all", "closed mail too"),
  /** 20 unless given; 0 for no limit. */
  limit: field.limit(),
};

export type InboxOptions = InputOf<typeof inboxFields>;

export interface Inbox {
  member: string;
  /** Newest first. */
  entries: Entry[];
  total: number;
  unread: number;
  /** Whether a writer is there to remove what was planted. */
  watched: boolean;
}

export async function inbox(caller: Caller, { agent, all, limit = DEFAULT_LIMIT }: InboxOptions): Promise<Inbox> {
  const { team } = caller;
  const member = mailboxNamed(team, agent ?? caller.name);
  const host = elsewhere(team, member);
  if (host) refuse(`${member}'s inbox is on ${host}. \`aipass sent\` and \`aipass status\` show what is known here.`);
  const watched = await catchUp(caller, member);
  const { listed, counts } = newestMail(team.paths, member, all ? STATES : ["new", "read"], limit);
  const entries = listed.flatMap((it) => readEntry(team.paths, it) ?? []);
  return {
    member,
    entries: entries.reverse(),
    total: counts.reduce((sum, n) => sum + n),
    unread: counts[0] ?? 0,
    watched,
  };
}

/** `first`: this call is the one that marked it read. */
type Marked = { message: Message; first: boolean };

/** With no writer, the mark waits in the outbox, under a name by which the next look finds it. */
export function markLater({ team, name }: Caller, entry: Entry): Marked {
  const ending = `.read-${entry.id}${QUEUED}`;
  const unread = entry.state === "new" && listedAs(entry).member === name;
  const first = unread && !waitingIn(team, name).some((file) => file.endsWith(ending));
  if (first) drop({ team, name }, newId(), ending, { type: "read", input: { id: entry.id } });
  return {
    message:
      readMessage(team.paths, listedAs(entry)) ?? fail(`${entry.path} is damaged. \`aipass repair\` restores it.`),
    first,
  };
}

export async function markRead(caller: Caller, id: string): Promise<Marked> {
  try {
    return await ask<typeof readRule>(caller, "read", { id: idPart(id) });
  } catch (error) {
    if (!(error instanceof AipassError) || error.code !== "failed") throw error;
    return markLater(caller, findInMaildirs(caller, id));
  }
}

export async function view(caller: Caller, id: string): Promise<Message> {
  return (await markRead(caller, id)).message;
}

export interface Closed {
  ids: string[];
  status: "closed" | "queued";
  /** Why it is queued. */
  reason?: string;
}

export async function close(caller: Caller, typed: string[]): Promise<Closed> {
  const ids = typed.map(idPart);
  if (!liveHeartbeat(caller.team.paths)) {
    for (const [i, id] of ids.entries()) {
      const entry = await findLocally(caller, id);
      if (!entry.to.includes(caller.name))
        refuse(`${shortId(entry.id)} is not in ${caller.name}'s mailbox. \`aipass inbox\` lists what is.`);
      ids[i] = entry.id;
    }
  }
  const result = await tell<typeof closeRule>(caller, "close", { ids });
  return "answer" in result
    ? { ids: result.answer, status: "closed" }
    : { ids, status: "queued", reason: result.reason };
}
