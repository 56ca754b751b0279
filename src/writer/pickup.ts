// Takes files from outboxes. It trusts only where a file lies: that names the sender.

import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { MAX_LETTER } from "../message/letter";
import { MAX_REQUEST, outboxKind } from "../message/request";
import { errorCode, lstatIfExists, stampOf, stampSafely, within } from "../team/files";
import type { Team } from "../team/team";
import { oneLine } from "../team/text";
import { trackedIn } from "../team/tracked";
import { type PinnedDir, pinDir, readPlain, readUntrusted, unfit } from "../team/untrusted";

/** A hand-written file is taken once it has been left alone this long; an empty one gets longer. */
const SETTLE_MS = 1000;
const SETTLE_EMPTY_MS = 5000;
/** The most that one outbox adds to a batch, so that a flood from one agent delays nobody else. */
const BATCH_FILES = 64;
const BATCH_BYTES = 16 * 1024 * 1024;
const COARSE_MS = 2500;
/** How long a new file waits for git to finish, since a crash leaves git's lock for good. */
const GIT_MS = 60_000;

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
  /** It was refused and could not be copied, so it is renamed in place of being removed. */
  stays?: true;
}

export interface Haul {
  items: Item[];
  /** When to look at this outbox again without being told to. */
  againInMs?: number;
  dir?: PinnedDir;
  /** Tells the folder from one that has replaced it. */
  identity?: string;
}

/** Knows one file across a crash: by owner, name, inode, time and content. */
export function fileKey({ owner, name, stats, bytes }: Item): string {
  const hash = createHash("sha256").update(JSON.stringify([owner, name, stats.ino, stats.mtimeMs]));
  return `file-${hash.update(bytes).digest("hex").slice(0, 32)}`;
}

/** Two clones of one team both name a directory that lies outside them. It writes to the team that it points to. */
export function checkNotAnothers({ root }: Team, outbox: string): void {
  const pointed = within(root, outbox) ? undefined : readUntrusted(path.dirname(outbox), "team-root", 4096);
  const other = pointed?.toString().trim();
  if (other && other !== root) throw new Error(`it belongs to the team in ${oneLine(other, 300)}`);
}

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
  /** For each owner, when each hand-written file was first seen as it is now. */
  private readonly settling = new Map<string, Map<string, { stamp: string; since: number }>>();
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
  collect(owner: string, outbox: string): Haul {
    this.empty.delete(outbox);
    const dir = pinDir(outbox);
    if (!dir) return { items: [] };
    try {
      const stats = fs.statSync(dir.path);
      const names = fs.readdirSync(dir.path, "latin1");
      // File times are coarse: a change just after another may leave them as they were.
      if (!names.length && Date.now() - stats.ctimeMs > COARSE_MS) this.empty.set(outbox, stampOf(stats));
      return {
        ...this.take(owner, outbox, dir.path, names),
        dir,
        identity: `${outbox}:${stats.ino}:${stats.birthtimeMs}`,
      };
    } catch (error) {
      dir.close();
      throw error;
    }
  }

  private take(owner: string, outbox: string, dir: string, names: string[]): Haul {
    const before = this.settling.get(owner);
    const settling = new Map<string, { stamp: string; since: number }>();
    this.settling.set(owner, settling);
    const now = performance.now();
    const waits: number[] = [];
    const ready: Omit<Item, "bytes">[] = [];
    let requests = 0;

    // As latin1, because a name need not be UTF-8. A request's name starts with its time.
    for (const raw of names.sort()) {
      const kind = outboxKind(raw);
      if (!kind || (kind === "request" && requests > BATCH_FILES)) continue;
      const file = Buffer.concat([Buffer.from(`${dir}/`), Buffer.from(raw, "latin1")]);
      const stats = lstatIfExists(file);
      const stamp = stampOf(stats);
      if (!stats || this.stuck.has(stamp)) continue;
      if (kind === "letter") {
        const known = before?.get(raw);
        const since = known?.stamp === stamp ? known.since : now;
        settling.set(raw, { stamp, since });
        const left = since + (stats.isFile() && !stats.size ? SETTLE_EMPTY_MS : SETTLE_MS) - now;
        if (left > 0) {
          waits.push(left);
          continue;
        }
      } else requests++;
      ready.push({ owner, name: Buffer.from(raw, "latin1").toString(), kind, file, stats });
    }

    // Our client's requests are read-only, which no file from git is, so they cost no look.
    const doubtful = ({ stats }: Pick<Item, "stats">): boolean => (stats.mode & 0o200) > 0;
    const git = ready.some(doubtful) ? trackedIn(outbox) : undefined;
    const items: Item[] = [];
    let bytes = 0;
    for (const seen of ready.sort((a, b) => a.stats.mtimeMs - b.stats.mtimeMs)) {
      if (items.length >= BATCH_FILES || bytes >= BATCH_BYTES) return { items, againInMs: 0 };
      if (git?.busy && doubtful(seen) && Date.now() - seen.stats.ctimeMs < GIT_MS) {
        waits.push(SETTLE_MS);
        continue;
      }
      const item = load(git?.has(seen.name) ? { ...seen, flaw: "tracked" } : seen);
      if (item) items.push(item);
      bytes += item?.bytes.length ?? 0;
    }
    return { items, againInMs: waits.length ? waits.reduce((a, b) => Math.min(a, b)) : undefined };
  }
}
