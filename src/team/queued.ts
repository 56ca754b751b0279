// Second copies of the requests whose senders were told that they are queued, since `git clean` empties an outbox.
// An agent can write where one of them lies, so no link there is followed.
import fs from "node:fs";
import path from "node:path";
import { quietly } from "../base/errors";
import { listIfExists, lstatIfExists, removeFile, syncPath, writeAtomic, writeIfAbsent } from "../base/files";
import { pinDir, readPlain } from "../base/untrusted";
import { MAX_REQUEST, QUEUED } from "../message/request";
import { backupOf } from "./backup";
import { spareFromClean } from "./layout";
import { outboxOf, type Team } from "./team";

/** Beside the outbox, where a sandbox lets its owner write. Only `git clean -ff` removes it. */
function nearFolder(team: Team, member: string): string {
  return path.join(path.dirname(outboxOf(team, member)), "queued", "requests");
}

function safeFolder({ root, paths }: Team, member: string): string {
  return path.join((backupOf(root) ?? paths).home, "queued", member);
}

const bothFolders = (team: Team, member: string): string[] => [nearFolder(team, member), safeFolder(team, member)];

function inPinned<T>(dir: string, work: (pinned: string) => T): T | undefined {
  const pinned = pinDir(dir);
  try {
    return pinned && work(pinned.path);
  } finally {
    pinned?.close();
  }
}

const queuedIn = (dir: string): string[] => listIfExists(dir).filter((name) => name.endsWith(QUEUED));

/** Only read-only files, which none from git is. */
function copyMissing(from: string, to: string): void {
  inPinned(from, (source) =>
    inPinned(to, (target) => {
      for (const name of queuedIn(source).filter((it) => !lstatIfExists(path.join(target, it)))) {
        const read = readPlain(path.join(source, name), MAX_REQUEST);
        if (read && !(read.stats.mode & 0o200))
          writeAtomic(path.join(target, name), read.bytes, { mode: 0o444, durable: true });
      }
    }),
  );
}

/** Does nothing inside a sandbox, so the session's next hook calls it too. */
export function backUpQueued(team: Team, member: string): void {
  quietly(() => {
    if (!queuedIn(nearFolder(team, member)).length) return;
    fs.mkdirSync(safeFolder(team, member), { recursive: true });
    copyMissing(nearFolder(team, member), safeFolder(team, member));
  });
}

/**
 * Marks a request as one that nobody waits for, flushes it and copies it. A rename needs no room on the disk.
 * The writer may just have taken it, and takes it under either name, so nothing here may look like a failure to send.
 */
export function markQueued(team: Team, member: string, file: string): void {
  const [queued, near] = [file.replace(/\.req$/, QUEUED), nearFolder(team, member)];
  quietly(() => {
    fs.renameSync(file, queued);
    for (const target of [queued, path.dirname(file)]) syncPath(target);
    writeIfAbsent(path.join(near, "..", ".gitignore"), "*\n");
    spareFromClean(near);
    writeAtomic(path.join(near, path.basename(queued)), fs.readFileSync(queued), { mode: 0o444, durable: true });
  });
  backUpQueued(team, member);
  if (!lstatIfExists(queued)) forgetQueued(team, member, path.basename(queued));
}

/** Once the writer has taken the request. A copy that stays is harmless: no request is committed twice. */
export function forgetQueued(team: Team, member: string, name: string): void {
  for (const dir of bothFolders(team, member))
    quietly(() => inPinned(dir, (pinned) => removeFile(path.join(pinned, name))));
}

/** How many queued requests have gone from the outbox without being taken. */
export function countRemoved(team: Team, member: string): number {
  const names = new Set<string>();
  for (const dir of bothFolders(team, member))
    quietly(() => {
      for (const name of queuedIn(dir)) if (!lstatIfExists(path.join(outboxOf(team, member), name))) names.add(name);
    });
  return names.size;
}

export function putBackQueued(team: Team, member: string): void {
  const outbox = outboxOf(team, member);
  for (const dir of bothFolders(team, member)) copyMissing(dir, outbox);
}

/** The folder looks like a repository, which is in git's way once a clean has removed what ignores it. */
export function clearEmptyQueued(team: Team, member: string): void {
  const near = nearFolder(team, member);
  quietly(() => {
    if (lstatIfExists(near) && !queuedIn(near).length) fs.rmSync(path.dirname(near), { recursive: true });
  });
}
