// The indexes of a merge's inputs, read as one. Typed arrays throughout: a merge can hold half a million objects.
import { readFileSync } from "node:fs";
import type { Pace } from "./merge-pace";
import { ID_SIZE, INDEX_COUNTS, INDEX_IDS, INDEX_MAGIC } from "./pack-format";
import { checksumOf } from "./pack-writer";

export class DamagedPack extends Error {
  constructor(readonly path: string) {
    super(`${path}.pack or its index is damaged`);
  }
}

export class Input {
  readonly count: number;
  /** For each row, where its object lies in the output, and its CRC there. Offset 0 until that is known. */
  readonly newOffsets: Uint32Array;
  readonly newCrcs: Uint32Array;
  /** The rows whose object an earlier input holds too. */
  readonly repeats = new Map<number, Row>();
  private readonly index: Buffer;

  /** `path` has no extension. */
  constructor(readonly path: string) {
    this.index = readFileSync(`${path}.idx`);
    const isWhole = checksumOf(this.index).equals(this.index.subarray(-ID_SIZE));
    if (!isWhole || !this.index.subarray(0, INDEX_COUNTS).equals(INDEX_MAGIC)) throw new DamagedPack(path);
    this.count = this.rowsBelow(256);
    this.newOffsets = new Uint32Array(this.count);
    this.newCrcs = new Uint32Array(this.count);
  }

  rowsBelow(firstByte: number): number {
    return firstByte === 0 ? 0 : this.index.readUInt32BE(INDEX_COUNTS + (firstByte - 1) * 4);
  }

  /** One byte a character, so that ids compare as git's do. */
  id(row: number): string {
    return this.index.toString("latin1", INDEX_IDS + row * ID_SIZE, INDEX_IDS + (row + 1) * ID_SIZE);
  }

  crc(row: number): number {
    return this.index.readUInt32BE(INDEX_IDS + this.count * ID_SIZE + row * 4);
  }

  offset(row: number): number {
    return this.index.readUInt32BE(INDEX_IDS + this.count * (ID_SIZE + 4) + row * 4);
  }
}

export interface Row {
  input: Input;
  row: number;
  id: string;
}

/** The rows whose ids start with this byte, sorted. Copies of one object are in the order of their inputs. */
function bucket(inputs: Input[], firstByte: number): Row[] {
  const rows: Row[] = [];
  for (const input of inputs) {
    const end = input.rowsBelow(firstByte + 1);
    for (let row = input.rowsBelow(firstByte); row < end; row++) rows.push({ input, row, id: input.id(row) });
  }
  return rows.sort((a, b) => (a.id < b.id ? -1 : Number(a.id > b.id)));
}

/** Git rejects a pack that holds an object twice. Returns the number of distinct objects. */
export async function markRepeats(inputs: Input[], pace: Pace): Promise<number> {
  let count = 0;
  for (let firstByte = 0; firstByte < 256; firstByte++) {
    let first: Row | undefined;
    for (const row of bucket(inputs, firstByte)) {
      if (first?.id === row.id) row.input.repeats.set(row.row, first);
      else {
        first = row;
        count++;
      }
    }
    if (pace.due) await pace.rest();
  }
  return count;
}

/** The output's index, but for its last checksum. */
export async function mergedIndex(inputs: Input[], count: number, packChecksum: Buffer, pace: Pace): Promise<Buffer> {
  const crcs = INDEX_IDS + count * ID_SIZE;
  const offsets = crcs + count * 4;
  const index = Buffer.alloc(offsets + count * 4 + ID_SIZE);
  index.set(INDEX_MAGIC);
  for (let firstByte = 0, at = 0; firstByte < 256; firstByte++) {
    for (const { input, row, id } of bucket(inputs, firstByte)) {
      if (input.repeats.has(row)) continue;
      index.write(id, INDEX_IDS + at * ID_SIZE, "latin1");
      index.writeUInt32BE(input.newCrcs[row] ?? 0, crcs + at * 4);
      index.writeUInt32BE(input.newOffsets[row] ?? 0, offsets + at * 4);
      at++;
    }
    index.writeUInt32BE(at, INDEX_COUNTS + firstByte * 4);
    if (pace.due) await pace.rest();
  }
  index.set(packChecksum, index.length - ID_SIZE);
  return index;
}
