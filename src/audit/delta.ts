// Git's delta encoding, as in gitformat-pack(5).

const MAX_INSERT = 0x7f;
const MAX_COPY = 0xffff;
/** A shorter run takes no more room spelt out. */
const MIN_COPY = 9;

/** Seven bits a byte, lowest first. */
export function varint(value: number): number[] {
  return value < 0x80 ? [value] : [0x80 | (value % 0x80), ...varint(Math.floor(value / 0x80))];
}

/**
 * Copies what the two share at the same place or at their ends, and spells out the rest. That suits a tree with one
 * entry changed, and two commits by one author, which have the same certificate at the same place.
 */
export function encodeDelta(base: Buffer, target: Buffer): Buffer {
  const shortest = Math.min(base.length, target.length);
  let tail = 0;
  while (tail < shortest && base[base.length - 1 - tail] === target[target.length - 1 - tail]) tail++;
  const end = target.length - tail;

  const delta: number[] = [...varint(base.length), ...varint(target.length)];
  let done = 0;
  const insertUpTo = (stop: number): void => {
    while (done < stop) {
      const size = Math.min(MAX_INSERT, stop - done);
      delta.push(size);
      for (const last = done + size; done < last; done++) delta.push(target[done] ?? 0);
    }
  };
  for (let at = 0, limit = Math.min(end, base.length); at < limit; at++) {
    const start = at;
    while (at < limit && base[at] === target[at]) at++;
    if (at - start < MIN_COPY) continue;
    insertUpTo(start);
    addCopies(delta, start, at);
    done = at;
  }
  insertUpTo(end);
  addCopies(delta, base.length - tail, base.length);
  return Buffer.from(delta);
}

function addCopies(delta: number[], start: number, end: number): void {
  for (let at = start; at < end; at += MAX_COPY) {
    const size = Math.min(MAX_COPY, end - at);
    // 0xbf: four bytes of offset and two of size follow.
    delta.push(0xbf, at & 0xff, (at >>> 8) & 0xff, (at >>> 16) & 0xff, at >>> 24, size & 0xff, size >>> 8);
  }
}

export function applyDelta(base: Buffer, delta: Buffer): Buffer {
  let at = 0;
  const next = (): number => delta.readUInt8(at++);
  /** A little-endian number of which only the bytes flagged in `present` are stored. */
  const sparse = (present: number): number =>
    present === 0 ? 0 : (present & 1 ? next() : 0) + 0x100 * sparse(present >> 1);

  // The two sizes are skipped: the caller checks the result against its id.
  for (let sizes = 2; sizes > 0; ) if (next() < 0x80) sizes--;
  const parts: Buffer[] = [];
  while (at < delta.length) {
    const instruction = next();
    if (instruction & 0x80) {
      const start = sparse(instruction & 0x0f);
      parts.push(base.subarray(start, start + (sparse((instruction >> 4) & 0x07) || 0x10000)));
    } else {
      parts.push(delta.subarray(at, at + instruction));
      at += instruction;
    }
  }
  return Buffer.concat(parts);
}
