import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { unlessMissing } from "../base/files";
import type { GitObject } from "./object";
import { BaseCache, PackReader } from "./pack-reader";
import { PackTable } from "./pack-table";

const MAX_OPEN = 8;
/** A lookup may ask every large pack, so these stay open too: enough for a few million commits. */
const MAX_OPEN_LARGE = 64;
/** Packs with more objects than this are few, and quicker to ask one by one than to put in the table. */
const LARGE_PACK = 20_000;

/**
 * The packs that a folder held at one moment. Each index is read once at most, and only when a lookup gets that far.
 * One that is gone since is passed over: a merge removes its inputs one by one, after its output is there.
 */
export class PackSet {
  /** Oldest first; taken from the end, since most lookups are for something recent. */
  private readonly unread: string[];
  private readonly small = new PackTable();
  private readonly large: string[] = [];
  /** Least recently used first. */
  private readonly open = new Map<string, PackReader>();
  private readonly bases = new BaseCache();
  private lastHit: string | undefined;

  constructor(private readonly folder: string) {
    const files = new Set(readdirSync(folder));
    this.unread = [...files]
      .filter((file) => file.startsWith("pack-") && file.endsWith(".idx"))
      .map((file) => file.slice(0, -".idx".length))
      .filter((name) => files.has(`${name}.pack`))
      .map((name) => ({ name, time: statSync(join(folder, `${name}.idx`), { throwIfNoEntry: false })?.mtimeMs ?? 0 }))
      .sort((a, b) => a.time - b.time)
      .map(({ name }) => name);
  }

  add(name: string): void {
    this.unread.push(name);
  }

  get(id: Buffer): GitObject | undefined {
    for (const name of this.candidates(id)) {
      const object = unlessMissing(() => this.reader(name).get(id));
      if (object) {
        this.lastHit = name;
        return object;
      }
    }
    return undefined;
  }

  close(): void {
    for (const reader of this.open.values()) reader.close();
    this.open.clear();
  }

  private *candidates(id: Buffer): Generator<string> {
    if (this.lastHit !== undefined) yield this.lastHit;
    yield* this.small.candidates(id);
    yield* this.large;
    for (let name = this.unread.pop(); name !== undefined; name = this.unread.pop()) {
      const reader = unlessMissing(() => this.reader(name));
      if (!reader) continue;
      if (reader.count > LARGE_PACK) this.large.push(name);
      else this.small.add(name, reader.ids(0, reader.count));
      yield name;
    }
  }

  private reader(name: string): PackReader {
    const reader = this.open.get(name) ?? new PackReader(join(this.folder, name), this.bases);
    this.open.delete(name);
    this.open.set(name, reader);
    for (const [oldest, idle] of this.open) {
      if (this.open.size <= MAX_OPEN + Math.min(this.large.length, MAX_OPEN_LARGE)) break;
      this.open.delete(oldest);
      idle.close();
    }
    return reader;
  }
}
