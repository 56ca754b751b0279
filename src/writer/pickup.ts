// Takes files from outboxes. It trusts only where a file lies: that names the sender.

import { createHash } from "node:crypto";
import fs from "node:fs";
import { errorCode, lstatIfExists, stampOf, stampSafely } from "../base/files";
import { isAhead } from "../base/time";
import { type PinnedDir, pinDir, readPlain, unfit } from "../base/untrusted";
import { ID } from "../message/id";
import { MAX_LETTER } from "../message/letter";
import { LEFT, MAX_REQUEST, outboxKind } from "../message/request";
import { trackedIn } from "../team/tracked";

/** A hand-written file is taken once it has been left alone this long; an empty one gets longer. */
const SETTLE_MS = 1000;
const SETTLE_EMPTY_MS = 5000;
/** The most that one outbox adds to a batch, so that a flood from one agent delays the others by one short pass. */
const BATCH_FILES = 256;
const BATCH_BYTES = 16 * 1024 * 1024;
const COARSE_MS = 2500;
/** How long a new file waits for git to finish, since a crash leaves git's lock for good. */
const GIT_MS = 60_000;
/** A client that was killed while waiting never marked its request as queued. None waits this long. */
const AWAITED_MS = 90_000;

export type Flaw = NonNullable<ReturnType<typeof unfit>> | "unreadable" | "tracked";

export interface Item {
  owner: string;
  name: string;
  kind: "request" | "letter";
  /** Its path through the pinned outbox. */
  file: Buffer;
  stats: fs.Stats;
  /** Empty if it has a flaw. */
  bytes: Buffer;
  flaw?: Flaw;
  /** Its `fileKey`, once that has been worked out. */
  key?: string;
  /** It was refused and could not be copied, so it is renamed in place of being removed. */
  stays?: true;
  turn: Turn;
  /** It was taken ahead of a backlog, so it is decided only if that still waits. */
  early?: boolean;
}

/** What the files that are taken from one outbox together have in common. */
export interface Turn {
  /** One of them waits for the rate limit, and so do those behind it. */
  limited: boolean;
  /** How many of them have yet to be cleared away. */
  open: number;
}

/** A file, before it is read. */
type Seen = Pick<Item, "name" | "kind" | "stats">;

interface Known extends Seen {
  /** Its name's bytes, as latin1. */
  raw: string;
  /** When it was first seen as it is now. */
  since: number;
  /** How much longer it must be left alone. */
  left: number;
}

function pathOf(dir: string, raw: string): Buffer {
  return Buffer.concat([Buffer.from(`${dir}/`), Buffer.from(raw, "latin1")]);
}

/** The id under which a client may await this file's receipt. */
export function receiptId({ name }: Pick<Item, "name">): string | undefined {
  const id = name.slice(0, -".req".length);
  return name.endsWith(".req") && ID.test(id) ? id : undefined;
}

export function isAwaited(seen: Seen): boolean {
  return receiptId(seen) !== undefined && Math.abs(Date.now() - seen.stats.mtimeMs) < AWAITED_MS;
}

/** Whether it is decided while a backlog before it waits. */
export function overtakes(seen: Seen): boolean {
  return isAwaited(seen) || seen.name.endsWith(LEFT);
}

/** What was written before the clock was set back is older than whatever came since. */
function oldestFirst({ stats: a }: Seen, { stats: b }: Seen): number {
  return Number(isAhead(b.mtimeMs)) - Number(isAhead(a.mtimeMs)) || a.mtimeMs - b.mtimeMs;
}

export interface Batch {
  items: Item[];
  /** When to look at this outbox again without being told to. */
  againInMs?: number;
  /** A backlog waited for the rate limit at the last look. */
  waiting?: boolean;
  /** More files are ready than one batch takes. */
  full?: true;
  dir?: PinnedDir;
  /** Tells the folder from one that has replaced it. */
  identity?: string;
}

/** Knows one file across a crash: by owner, name, inode, time and content. */
export function fileKey(item: Item): string {
  if (item.key) return item.key;
  const { owner, name, stats, bytes } = item;
  const hash = createHash("sha256").update(JSON.stringify([owner, name, stats.ino, stats.mtimeMs]));
  item.key = `file-${hash.update(bytes).digest("hex").slice(0, 32)}`;
  return item.key;
}

/** None if the file has changed since it was seen. */
function load(seen: Omit<Item, "bytes">): Item | undefined {
  const max = seen.kind === "request" ? MAX_REQUEST : MAX_LETTER;
  const flaw = unfit(seen.stats, max) ?? seen.flaw;
  if (flaw) return { ...seen, bytes: Buffer.alloc(0), flaw };
  try {
    const read = readPlain(seen.file, max);
    return read && stampOf(read.stats) === stampOf(seen.stats) ? { ...seen, bytes: read.bytes } : undefined;
  } catch (error) {
    if (errorCode(error) !== "EACCES") throw error;
    return { ...seen, bytes: Buffer.alloc(0), flaw: "unreadable" };
  }
}

export class Pickup {
  /** For each owner, its files as they were last seen. */
  private readonly known = new Map<string, Map<string, Known>>();
  /** For each owner, its last turn, and the ready files for which that had no room. */
  private readonly turns = new Map<string, { turn: Turn; rest?: Known[] }>();
  /** Files that are dealt with but can't be removed. */
  private readonly stuck = new Set<string>();

  /** The stamp of each outbox that was last found empty. */
  private readonly empty = new Map<string, string>();

  /** One look at the folder's times, where reading it takes six. */
  isStillEmpty(outbox: string): boolean {
    return this.empty.has(outbox) && this.empty.get(outbox) === stampSafely(outbox);
  }

  skip({ stats }: Item): void {
    this.stuck.add(stampOf(stats));
  }

  /** The files that are ready, oldest first. The caller closes `dir`. */
  collect(owner: string, outbox: string): Batch {
    this.empty.delete(outbox);
    const dir = pinDir(outbox);
    if (!dir) return { items: [] };
    try {
      const stats = fs.statSync(dir.path);
      const last = this.turns.get(owner);
      // A long backlog is listed once. If any file of the last turn is still there, it must come first again.
      const rest = last?.turn.open === 0 ? last.rest : undefined;
      const names = rest ? [] : fs.readdirSync(dir.path, "latin1");
      const files = rest ?? this.look(owner, dir.path, names);
      // File times are coarse: a change just after another may leave them as they were.
      if (!rest && !names.length && Date.now() - stats.ctimeMs > COARSE_MS) this.empty.set(outbox, stampOf(stats));
      return {
        ...this.take(owner, outbox, dir.path, files),
        ...(rest && { againInMs: 0 }),
        dir,
        identity: `${outbox}:${stats.ino}:${stats.birthtimeMs}`,
      };
    } catch (error) {
      dir.close();
      throw error;
    }
  }

  /** Oldest first. One that has settled is looked at again only when it is taken, so that a backlog costs little. */
  private look(owner: string, dir: string, names: string[]): Known[] {
    const before = this.known.get(owner);
    const known = new Map<string, Known>();
    this.known.set(owner, known);
    const now = performance.now();
    // As latin1, because a name need not be UTF-8. A request's name starts with its time.
    for (const raw of names.sort()) {
      const kind = outboxKind(raw);
      const last = before?.get(raw);
      if (last?.left === 0) known.set(raw, last);
      const stats = kind && !known.has(raw) ? lstatIfExists(pathOf(dir, raw)) : undefined;
      if (!kind || !stats || this.stuck.has(stampOf(stats))) continue;
      const since = last && stampOf(last.stats) === stampOf(stats) ? last.since : now;
      const needs = kind === "request" ? 0 : stats.isFile() && !stats.size ? SETTLE_EMPTY_MS : SETTLE_MS;
      const name = Buffer.from(raw, "latin1").toString();
      known.set(raw, { raw, name, kind, stats, since, left: Math.max(0, since + needs - now) });
    }
    return [...known.values()].sort(oldestFirst);
  }

  private take(owner: string, outbox: string, dir: string, files: Known[]): Batch {
    const waits = files.flatMap(({ left }) => left || []);
    const ready = files.filter(({ left }) => !left);
    // While a backlog waits, its first file finds out whether there is room, and questions go past the rest.
    const waiting = this.turns.get(owner)?.turn.limited ?? false;
    const chosen = waiting ? ready.filter((it, i) => !i || overtakes(it)) : ready;
    const turn: Turn = { limited: false, open: 0 };
    this.turns.set(owner, { turn });

    // Our client's requests are read-only, which no file from git is, so they cost no look.
    const doubtful = ({ stats }: Seen): boolean => (stats.mode & 0o200) > 0;
    const git = chosen.some(doubtful) ? trackedIn(outbox) : undefined;
    const items: Item[] = [];
    let bytes = 0;
    for (const [i, seen] of chosen.entries()) {
      if (items.length >= BATCH_FILES || bytes >= BATCH_BYTES) {
        if (waiting) return { items, againInMs: 0, waiting };
        if (!waits.length) this.turns.set(owner, { turn, rest: chosen.slice(i) });
        return { items, againInMs: 0, full: true };
      }
      const { raw, name, kind, stats } = seen;
      const file = pathOf(dir, raw);
      if (git?.busy && doubtful(seen) && Math.abs(Date.now() - stats.ctimeMs) < GIT_MS) {
        waits.push(SETTLE_MS);
        continue;
      }
      const early = waiting && items.length > 0;
      const flaw = git?.has(name) ? "tracked" : undefined;
      const same = stampOf(lstatIfExists(file)) === stampOf(stats) && !this.stuck.has(stampOf(stats));
      const item = same ? load({ owner, name, kind, file, stats, flaw, turn, early }) : undefined;
      if (item) items.push(item);
      else if (!same) {
        this.known.get(owner)?.delete(raw);
        waits.push(0);
      }
      turn.open = items.length;
      bytes += item?.bytes.length ?? 0;
    }
    if (waiting) waits.push(0);
    return { items, againInMs: waits.length ? waits.reduce((a, b) => Math.min(a, b)) : undefined, waiting };
  }
}
