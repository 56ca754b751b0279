import { closeSync, openSync } from "node:fs";
import { inflateSync } from "node:zlib";
import { readAt } from "../base/files";
import { applyDelta } from "./delta";
import { type GitObject, OBJECT_TYPES } from "./object";
import { ID_SIZE, INDEX_COUNTS, INDEX_IDS, INDEX_MAGIC, LARGE_OFFSET, OFS_DELTA, REF_DELTA } from "./pack-format";

/** Enough for most entries, header and all. */
const FIRST_READ = 4000;
const IDS_PER_READ = 200;
const BASE_CACHE_BYTES = 4 * 1024 * 1024;

/** Neighbouring objects share long chains of delta bases. One cache serves all open packs, so memory stays flat. */
export class BaseCache {
  private readonly objects = new Map<string, GitObject>();
  private bytes = 0;

  get(key: string, read: () => GitObject): GitObject {
    let object = this.objects.get(key);
    if (object) return object;
    object = read();
    this.objects.set(key, object);
    this.bytes += object.bytes.length;
    if (this.bytes > BASE_CACHE_BYTES) {
      this.objects.clear();
      this.bytes = 0;
    }
    return object;
  }
}

/** One open pack. Reads only the parts of it and its index that a lookup needs. */
export class PackReader {
  readonly count: number;
  private readonly indexFd: number;
  private readonly header: Buffer;
  private packFd: number | undefined;

  /** `path` has no extension. */
  constructor(
    private readonly path: string,
    private readonly bases: BaseCache = new BaseCache(),
  ) {
    this.indexFd = openSync(`${path}.idx`, "r");
    try {
      this.header = readAt(this.indexFd, 0, INDEX_IDS);
      if (this.header.length < INDEX_IDS || !this.header.subarray(0, INDEX_COUNTS).equals(INDEX_MAGIC)) {
        throw new Error(`${path}.idx is damaged; \`git index-pack\` on its pack makes a new one`);
      }
    } catch (error) {
      this.close();
      throw error;
    }
    this.count = this.rowsBelow(256);
  }

  /** The ids of these rows, end to end. */
  ids(from: number, to: number): Buffer {
    return readAt(this.indexFd, INDEX_IDS + from * ID_SIZE, (to - from) * ID_SIZE);
  }

  get(id: Buffer): GitObject | undefined {
    const row = this.rowOf(id);
    return row === undefined ? undefined : this.objectAt(this.offsetOf(row));
  }

  close(): void {
    closeSync(this.indexFd);
    if (this.packFd !== undefined) closeSync(this.packFd);
  }

  private rowsBelow(firstByte: number): number {
    return firstByte === 0 ? 0 : this.header.readUInt32BE(INDEX_COUNTS + (firstByte - 1) * 4);
  }

  private rowOf(id: Buffer): number | undefined {
    let low = this.rowsBelow(id.readUInt8());
    let high = this.rowsBelow(id.readUInt8() + 1);
    while (high - low > IDS_PER_READ) {
      const middle = (low + high) >>> 1;
      if (id.compare(this.ids(middle, middle + 1)) < 0) high = middle;
      else low = middle;
    }
    const at = low === high ? -1 : this.ids(low, high).indexOf(id);
    return at % ID_SIZE === 0 ? low + at / ID_SIZE : undefined;
  }

  private offsetOf(row: number): number {
    const offsets = INDEX_IDS + this.count * (ID_SIZE + 4);
    const offset = readAt(this.indexFd, offsets + row * 4, 4).readUInt32BE();
    if (offset < LARGE_OFFSET) return offset;
    return Number(readAt(this.indexFd, offsets + this.count * 4 + (offset - LARGE_OFFSET) * 8, 8).readBigUInt64BE());
  }

  private objectAt(offset: number): GitObject {
    this.packFd ??= openSync(`${this.path}.pack`, "r");
    const entry = readAt(this.packFd, offset, FIRST_READ);
    let at = 0;
    let byte = entry.readUInt8(at++);
    const kind = (byte >> 4) & 0x07;
    let size = byte & 0x0f;
    for (let unit = 16; byte & 0x80; unit *= 0x80) {
      byte = entry.readUInt8(at++);
      size += (byte & 0x7f) * unit;
    }

    let baseOffset: number | undefined;
    if (kind === OFS_DELTA) {
      let distance = -1;
      do {
        byte = entry.readUInt8(at++);
        distance = (distance + 1) * 0x80 + (byte & 0x7f);
      } while (byte & 0x80);
      baseOffset = offset - distance;
    } else if (kind === REF_DELTA) {
      // Only a pack in transit may have a base outside itself.
      const row = this.rowOf(entry.subarray(at, at + ID_SIZE));
      baseOffset = row === undefined ? undefined : this.offsetOf(row);
      at += ID_SIZE;
    }

    // A pack does not record an entry's compressed length, so read as much as deflate could have needed.
    const bound = Math.ceil(size * 1.15) + 64;
    const stream = at + bound <= FIRST_READ ? entry.subarray(at) : readAt(this.packFd, offset + at, bound);
    const bytes = inflateSync(stream, { chunkSize: size + 64 });
    const type = OBJECT_TYPES[kind - 1];
    if (type) return { type, bytes };
    if (baseOffset === undefined) throw new Error(`${this.path}.pack is damaged at offset ${offset}`);
    const base = this.baseAt(baseOffset);
    return { type: base.type, bytes: applyDelta(base.bytes, bytes) };
  }

  private baseAt(offset: number): GitObject {
    return this.bases.get(`${offset} ${this.path.slice(-ID_SIZE)}`, () => this.objectAt(offset));
  }
}
