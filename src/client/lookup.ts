import { fail } from "../base/errors";
import { listIfExists, lstatIfExists } from "../base/files";
import type { Entry } from "../message/entry";
import { idPart, theMatch } from "../message/id";
import { outboxKind } from "../message/request";
import { lacksBackup } from "../team/backup";
import { liveHeartbeat } from "../team/heartbeat";
import { requireSetUp } from "../team/install";
import { hasMaildir } from "../team/layout";
import { elsewhere } from "../team/machines";
import { members, outboxOf, type Team } from "../team/team";
import type { Caller } from "./caller";
import { ping } from "./link";
import { listMail, readEntry } from "./maildir";

// Reading mail as it stands, with or without a writer.
/** The files in a member's outbox that the writer has yet to take. */
export function waitingIn(team: Team, member: string): string[] {
  try {
    return elsewhere(team, member) ? [] : listIfExists(outboxOf(team, member)).filter(outboxKind);
  } catch {
    return [];
  }
}

export async function reachWriter(caller: Caller): Promise<boolean> {
  return ping(caller).then(
    () => true,
    () => false,
  );
}

/** `git clean` takes the state with the maildirs, of which a writer may have put back only a part by then. */
function isBehind(team: Team): boolean {
  const isWaiting = members(team).some((name) => waitingIn(team, name).length);
  return isWaiting || !lstatIfExists(team.paths.state) || lacksBackup(team.root);
}

/** Maildirs are read as they are, unless they are being rebuilt or mail waits for a writer. True if a writer runs. */
export async function catchUp(caller: Caller, member: string): Promise<boolean> {
  const { team } = caller;
  requireSetUp(team.paths);
  const beat = liveHeartbeat(team.paths);
  if (!hasMaildir(team.paths, member) || beat?.ready === false) await ping(caller);
  else if (!beat) return isBehind(team) && reachWriter(caller);
  return true;
}

export async function findLocally(caller: Caller, id: string): Promise<Entry> {
  await catchUp(caller, caller.name);
  return findInMaildirs(caller, id);
}

/** Finds a message without the writer, in the caller's own maildir first. */
export function findInMaildirs(caller: Caller, id: string): Entry {
  const { paths } = caller.team;
  const part = idPart(id);
  requireSetUp(paths);
  const search = (names: string[]): ReturnType<typeof listMail> =>
    names.flatMap((name) => listMail(paths, name).filter((listed) => listed.id.includes(part)));
  const own = search([caller.name]);
  const listed = theMatch(part, own.length ? own : search(listIfExists(paths.mail)));
  return readEntry(paths, listed) ?? fail(`${listed.file} is damaged. \`aipass repair\` restores it.`);
}
