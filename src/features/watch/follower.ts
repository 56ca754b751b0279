// Follows one agent's logs through rotation and truncation. Files are held open and known by inode, not by name.

import fs from "node:fs";
import path from "node:path";
import { readAt } from "../../base/files";
import { LOG_MARK } from "../../base/text";
import { pastTime } from "../../base/time";
import { entriesOf, findLogs, markAt, type OpenLog, openLog } from "./log-files";
import { type Folders, type LoggedError, parseLog } from "./parse";
import type { Cursor, Position } from "./store";

/** What is read of a file in one go, so that mail never waits long. */
const SLICE = 512 * 1024;
/** After this long with nothing new, the last trace is taken to be whole. */
const QUIET_MS = 1000;
/** A process may write on to a file that was rotated away. */
const LINGER_MS = 60_000;
/** File times are coarser than the clock. */
const CLOCK_SLACK_MS = 2000;

interface Tail extends OpenLog, Cursor {
  size: number;
  grew: number;
  modified: number;
  /** A later time of change at the same size, seen once. */
  doubt?: number;
  folders?: Folders;
}

export class Follower {
  private readonly tails = new Map<string, Tail>();
  /** Files seen once. One may be a copy whose original is about to be truncated, so it waits for a second look. */
  private newcomers = new Set<string>();
  /** Whatever was last changed before this has been seen, or was there before the watch. */
  private looked: number;
  private truncations = 0;

  /** Carries on from `position`. Files of a glob that it doesn't have start at their ends. */
  constructor(
    readonly base: string,
    readonly globs: string[],
    position: Position | undefined,
  ) {
    this.looked = position?.globs.length ? position.looked : Date.now();
    const kept = globs.filter((glob) => position?.globs.includes(glob));
    for (const cursor of kept.length ? (position?.cursors ?? []) : []) this.recover(cursor);
    const older = new Set(findLogs(base, kept));
    for (const file of findLogs(base, globs)) if (!older.has(file)) this.add(file, lineStart);
  }

  get position(): Position {
    const cursors = [...this.tails.values()].map(({ path: file, inode, offset, mark }) => ({
      path: file,
      inode,
      offset,
      mark,
    }));
    return { globs: this.globs, cursors, looked: this.newcomers.size ? 0 : this.looked };
  }

  /** Changes when a position must be saved even with no error: after a restart only saved files can be found again. */
  get shape(): string {
    return [
      this.truncations,
      ...[...this.tails.values()].map(({ inode, offset }) => `${inode}${offset ? "+" : ""}`),
    ].join();
  }

  /** `start` gives the offset, or nothing if this is not the file that is wanted. */
  private add(file: string, start: (fd: number, inode: string) => number | undefined): boolean {
    const log = openLog(file);
    if (!log) return false;
    const offset = this.tails.has(log.inode) ? undefined : start(log.fd, log.inode);
    if (offset === undefined) fs.closeSync(log.fd);
    else
      this.tails.set(log.inode, {
        ...log,
        offset,
        mark: markAt(log.fd, offset),
        size: -1,
        modified: 0,
        grew: performance.now(),
      });
    return offset !== undefined;
  }

  /** Finds what was being read, renamed or copied as it may be, among the files beside where it was. */
  private recover({ path: file, inode, offset, mark }: Cursor): void {
    const dir = path.dirname(file);
    const beside = entriesOf(dir)
      .flatMap((entry) => (entry.isFile() ? path.join(dir, entry.name) : []))
      .slice(0, 1000);
    const holds = (fd: number): boolean => markAt(fd, offset) === mark;
    const same = (fd: number, its: string): number | undefined => (its === inode && holds(fd) ? offset : undefined);
    const copy = (fd: number): number | undefined => (offset > 0 && holds(fd) ? offset : undefined);
    if (![file, ...beside].some((it) => this.add(it, same))) beside.some((it) => this.add(it, copy));
  }

  private checkTruncation(tail: Tail): void {
    if (markAt(tail.fd, tail.offset) === tail.mark) return;
    this.recover(tail);
    this.rewind(tail);
  }

  private rewind(tail: Tail): void {
    Object.assign(tail, { offset: 0, mark: markAt(tail.fd, 0), size: -1 });
    this.truncations++;
  }

  /** `program > log` writes the same crash over the last one, and only the file's time shows that. */
  private checkRewrite(tail: Tail): void {
    const { size, mtimeMs, atimeMs } = fs.fstatSync(tail.fd);
    if (size !== tail.size || size !== tail.offset || mtimeMs === tail.modified) return;
    // `touch` sets both times. And an append sets the time just before the size, so it takes two looks.
    if (mtimeMs === atimeMs) tail.modified = mtimeMs;
    else if (tail.doubt === mtimeMs) this.rewind(tail);
    else tail.doubt = mtimeMs;
  }

  /** Looks for new files, and lets go of those that are gone. */
  rescan(): void {
    const began = Date.now();
    // If the clock has been set back, a new file is dated before the last look.
    const since = pastTime(this.looked);
    for (const tail of [...this.tails.values()]) {
      this.checkRewrite(tail);
      this.checkTruncation(tail);
    }
    const newcomers = new Set<string>();
    const matched = new Set<string>();
    for (const file of findLogs(this.base, this.globs)) {
      const stats = fs.lstatSync(file, { throwIfNoEntry: false });
      const inode = String(stats?.ino);
      const tail = this.tails.get(inode);
      matched.add(inode);
      if (tail) tail.path = file;
      else if (this.newcomers.has(inode)) this.add(file, () => 0);
      // An old file that is among the newest again, because others were deleted.
      else if ((stats?.ctimeMs ?? 0) < since - CLOCK_SLACK_MS) this.add(file, lineStart);
      else newcomers.add(inode);
    }
    this.newcomers = newcomers;
    this.looked = began;
    for (const [inode, tail] of this.tails) {
      if (matched.has(inode) || performance.now() - tail.grew < LINGER_MS || tail.size - tail.offset > SLICE) continue;
      fs.closeSync(tail.fd);
      this.tails.delete(inode);
    }
  }

  /** Reads one slice of each file that has grown. Gives the bytes read, and whether more wait. */
  read(found: (error: LoggedError, file: string) => void): { bytes: number; more: boolean } {
    const result = { bytes: 0, more: false };
    for (const tail of this.tails.values()) {
      const { size, mtimeMs } = fs.fstatSync(tail.fd);
      if (size !== tail.size) Object.assign(tail, { size, modified: mtimeMs, grew: performance.now() });
      if (size === tail.offset) continue;
      this.checkTruncation(tail);
      const bytes = readAt(tail.fd, tail.offset, Math.min(SLICE, Math.max(0, size - tail.offset)));
      const full = bytes.length === SLICE;
      let parsed = parseLog(bytes, !full && performance.now() - tail.grew > QUIET_MS, tail.folders);
      // One line or trace fills the slice: it is cut there.
      if (full && !parsed.consumed)
        parsed = { ...parseLog(Buffer.concat([bytes, Buffer.from("\n")]), true, tail.folders), consumed: SLICE };
      const { errors, consumed, folders } = parsed;
      tail.folders = folders;
      for (const error of errors) if (!error.text.includes(LOG_MARK)) found(error, tail.path);
      const length = tail.offset + consumed;
      if (consumed) Object.assign(tail, { offset: length, mark: markAt(tail.fd, length) });
      result.bytes += consumed;
      result.more ||= full;
    }
    return result;
  }

  close(): void {
    for (const { fd } of this.tails.values()) fs.closeSync(fd);
    this.tails.clear();
  }
}

/** The end of a file, or the start of its last line if that is half written. */
function lineStart(fd: number): number {
  const { size } = fs.fstatSync(fd);
  const from = Math.max(0, size - 65_536);
  const last = readAt(fd, from, size - from).lastIndexOf("\n");
  return last < 0 && from > 0 ? size : from + last + 1;
}
