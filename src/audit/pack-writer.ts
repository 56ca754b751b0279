import { createHash } from "node:crypto";
import { crc32 } from "node:zlib";
import { compress, store } from "./deflate";
import { encodeDelta, varint } from "./delta";
import { type GitObject, OBJECT_TYPES } from "./object";
import {
  ID_SIZE,
  INDEX_COUNTS,
  INDEX_IDS,
  INDEX_MAGIC,
  LARGE_OFFSET,
  OFS_DELTA,
  PACK_HEADER_SIZE,
} from "./pack-format";

/** Git's own default. */
const MAX_DELTA_DEPTH = 50;
/** Under load, setting zlib up for fewer bytes than this costs a tenth of a delivery, to save a few hundred. */
const SMALL = 2048;
/** A pack's first few deliveries are compressed whatever their size: beside its fsyncs, that costs little. */
const FIRST_OBJECTS = 32;

export interface NewObject extends GitObject {
  id: string;
  /** The object that this one is a new version of. */
  replaces?: string;
  /** For a commit. It is stored as a delta on the pack's first by the same author, which saves the certificate. */
  author?: string;
}

export interface FinishedPack {
  name: string;
  pack: Buffer;
  index: Buffer;
}

interface Packed extends NewObject {
  offset: number;
  crc: number;
  depth: number;
}

/** Builds one pack in memory. */
export class PackWriter {
  private readonly objects = new Map<string, Packed>();
  private readonly firstCommits = new Map<string, string>();
  private readonly chunks: Buffer[] = [];
  private size = PACK_HEADER_SIZE;

  get(id: string): GitObject | undefined {
    return this.objects.get(id);
  }

  add({ id, type, bytes, replaces, author }: NewObject): void {
    if (this.objects.has(id)) return;
    if (author && !this.firstCommits.has(author)) this.firstCommits.set(author, id);
    const base = this.objects.get((author ? this.firstCommits.get(author) : replaces) ?? "");
    let depth = 0;
    let header: number[];
    let data: Buffer;
    if (base && base.depth < MAX_DELTA_DEPTH) {
      const delta = encodeDelta(base.bytes, bytes);
      depth = base.depth + 1;
      header = [...entryHeader(OFS_DELTA, delta.length), ...distance(this.size - base.offset)];
      data = delta.length > SMALL ? compress(delta) : store(delta);
    } else {
      header = entryHeader(OBJECT_TYPES.indexOf(type) + 1, bytes.length);
      const pays = type !== "tree" && (bytes.length > SMALL || this.objects.size < FIRST_OBJECTS);
      data = pays ? compress(bytes) : store(bytes);
    }
    const prefix = Buffer.from(header);
    this.objects.set(id, { id, type, bytes, depth, offset: this.size, crc: crc32(data, crc32(prefix)) });
    this.chunks.push(prefix, data);
    this.size += prefix.length + data.length;
  }

  finish(): FinishedPack {
    if (this.size + ID_SIZE >= LARGE_OFFSET) throw new Error("Cannot commit 2 GiB or more in one batch.");
    const pack = seal(Buffer.concat([packHeader(this.objects.size), ...this.chunks], this.size + ID_SIZE));
    const checksum = pack.subarray(-ID_SIZE);
    return { name: `pack-${checksum.toString("hex")}`, pack, index: encodeIndex([...this.objects.values()], checksum) };
  }
}

export function packHeader(objects: number): Buffer {
  const header = Buffer.from("PACK\0\0\0\x02\0\0\0\0", "latin1");
  header.writeUInt32BE(objects, 8);
  return header;
}

function entryHeader(type: number, size: number): number[] {
  const first = (type << 4) | (size % 16);
  return size < 16 ? [first] : [0x80 | first, ...varint(Math.floor(size / 16))];
}

/** How far back a delta's base lies: seven bits a byte, highest first, each but the last one less than it means. */
export function distance(value: number): number[] {
  const bytes: number[] = [value & 0x7f];
  for (let rest = value >>> 7; rest > 0; rest = (rest - 1) >>> 7) bytes.unshift(0x80 | ((rest - 1) & 0x7f));
  return bytes;
}

function encodeIndex(objects: Packed[], packChecksum: Buffer): Buffer {
  const crcs = INDEX_IDS + objects.length * ID_SIZE;
  const offsets = crcs + objects.length * 4;
  const trailer = offsets + objects.length * 4;
  const index = Buffer.alloc(trailer + 2 * ID_SIZE);
  index.set(INDEX_MAGIC);
  objects.sort((a, b) => (a.id < b.id ? -1 : 1));
  objects.forEach(({ id, crc, offset }, row) => {
    index.write(id, INDEX_IDS + row * ID_SIZE, "hex");
    index.writeUInt32BE(crc, crcs + row * 4);
    index.writeUInt32BE(offset, offsets + row * 4);
  });
  for (let firstByte = 0, rows = 0; firstByte < 256; firstByte++) {
    while (rows < objects.length && index[INDEX_IDS + rows * ID_SIZE] === firstByte) rows++;
    index.writeUInt32BE(rows, INDEX_COUNTS + firstByte * 4);
  }
  index.set(packChecksum, trailer);
  return seal(index);
}

/** What the last bytes of a pack or an index should be. */
export function checksumOf(file: Buffer): Buffer {
  return createHash("sha1").update(file.subarray(0, -ID_SIZE)).digest();
}

/** Fills the end of a file with the checksum of the rest. */
function seal(file: Buffer): Buffer {
  file.set(checksumOf(file), file.length - ID_SIZE);
  return file;
}
