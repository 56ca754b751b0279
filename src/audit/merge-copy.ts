// Copies a pack's entries without inflating them. Only a delta's distance to its base can change.
import { closeSync, fstatSync, openSync } from "node:fs";
import { crc32 } from "node:zlib";
import { readAt } from "../base/files";
import { DamagedPack, type Input } from "./merge-index";
import type { Output } from "./merge-output";
import type { Pace } from "./merge-pace";
import { ID_SIZE, OFS_DELTA } from "./pack-format";
import { distance } from "./pack-writer";

const READ_BYTES = 256 * 1024;
/** More than a pack that is small enough to merge can have. */
const ROWS = 2 ** 24;

/** A pack's entries in the order of the file. Each is one number, offset and row, so that the sort is native. */
class Entries {
  private readonly keys: Float64Array;

  constructor(input: Input) {
    this.keys = new Float64Array(input.count).map((_, row) => input.offset(row) * ROWS + row).sort();
  }

  row(place: number): number {
    return (this.keys[place] ?? 0) % ROWS;
  }

  rowAt(offset: number): number {
    let low = 0;
    for (let high = this.keys.length; low < high; ) {
      const middle = (low + high) >>> 1;
      if ((this.keys[middle] ?? 0) < offset * ROWS) low = middle + 1;
      else high = middle;
    }
    return this.row(low);
  }
}

/** `moved` maps the distance to a delta's base to what it is in the output. */
function rebased(entry: Buffer, moved: (distance: number) => number): Buffer {
  if (((entry.readUInt8() >> 4) & 0x07) !== OFS_DELTA) return entry;
  let at = 0;
  while (entry.readUInt8(at++) & 0x80);
  const header = at;
  let before = -1;
  do before = (before + 1) * 0x80 + (entry.readUInt8(at) & 0x7f);
  while (entry.readUInt8(at++) & 0x80);
  const after = moved(before);
  if (after === before) return entry;
  return Buffer.concat([entry.subarray(0, header), Buffer.from(distance(after)), entry.subarray(at)]);
}

export async function copyEntries(input: Input, output: Output, pace: Pace): Promise<void> {
  const entries = new Entries(input);
  const fd = openSync(`${input.path}.pack`, "r");
  try {
    const last = fstatSync(fd).size - ID_SIZE;
    let window: Buffer = Buffer.alloc(0);
    let windowStart = 0;
    for (let place = 0; place < input.count; place++) {
      const row = entries.row(place);
      const first = input.repeats.get(row);
      if (first) {
        input.newOffsets[row] = first.input.newOffsets[first.row] ?? 0;
        continue;
      }
      const start = input.offset(row);
      const end = place + 1 < input.count ? input.offset(entries.row(place + 1)) : last;
      if (end <= start || end > last) throw new DamagedPack(input.path);
      if (end > windowStart + window.length) {
        window = readAt(fd, start, Math.max(end - start, Math.min(READ_BYTES, last - start)));
        windowStart = start;
      }
      const entry = window.subarray(start - windowStart, end - windowStart);
      // Or the output's new checksum would vouch for the damage.
      if (crc32(entry) !== input.crc(row)) throw new DamagedPack(input.path);
      const copy = rebased(entry, (back) => output.size - (input.newOffsets[entries.rowAt(start - back)] ?? 0));
      input.newOffsets[row] = output.size;
      input.newCrcs[row] = copy === entry ? input.crc(row) : crc32(copy);
      if (output.add(copy)) await output.drain();
      if (pace.due) await pace.rest();
    }
  } finally {
    closeSync(fd);
  }
}
