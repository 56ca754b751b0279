// Git's delta encoding, as in gitformat-pack(5).

const MAX_INSERT = 0x7f;
const MAX_COPY = 0xffff;

/** Seven bits a byte, lowest first. */
export function varint(value: number): number[] {
  return value < 0x80 ? [value] : [0x80 | (value % 0x80), ...varint(Math.floor(value / 0x80))];
}

/** Copies what the two share at each end and spells out the middle, which suits a tree with one entry changed. */
export function encodeDelta(base: Buffer, target: Buffer): Buffer {
  const shortest = Math.min(base.length, target.length);
  let head = 0;
  while (head < shortest && base[head] === target[head]) head++;
  let tail = 0;
  while (tail < shortest - head && base[base.length - 1 - tail] === target[target.length - 1 - tail]) tail++;

  const delta: number[] = [...varint(base.length), ...varint(target.length), ...copies(0, head)];
  for (let at = head, end = target.length - tail; at < end; at += MAX_INSERT) {
    const literal = target.subarray(at, Math.min(at + MAX_INSERT, end));
    delta.push(literal.length, ...literal);
  }
  delta.push(...copies(base.length - tail, base.length));
  return Buffer.from(delta);
}

function copies(start: number, end: number): number[] {
  const instructions: number[] = [];
  for (let at = start; at < end; at += MAX_COPY) {
    const size = Math.min(MAX_COPY, end - at);
    // 0xbf: four bytes of offset and two of size follow.
    instructions.push(0xbf, at & 0xff, (at >>> 8) & 0xff, (at >>> 16) & 0xff, at >>> 24, size & 0xff, size >>> 8);
  }
  return instructions;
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
