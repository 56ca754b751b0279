import { deflateSync } from "node:zlib";

const MAX_BLOCK = 0xffff;
const SAMPLE = 16 * 1024;

/** A zlib stream, compressed lightly unless a sample shows that a large input would not shrink. */
export function compress(bytes: Buffer): Buffer {
  const middle = bytes.length >>> 1;
  const futile =
    bytes.length > 8 * SAMPLE &&
    deflateSync(bytes.subarray(middle, middle + SAMPLE), { level: 1 }).length > 0.9 * SAMPLE;
  return deflateSync(bytes, { level: futile ? 0 : 1 });
}

/** An uncompressed zlib stream. Written by hand because setting zlib up costs more than a small tree does. */
export function store(bytes: Buffer): Buffer {
  if (bytes.length > MAX_BLOCK) return compress(bytes);
  const stream = Buffer.allocUnsafe(bytes.length + 11);
  stream.writeUIntBE(0x78_01_01, 0, 3);
  stream.writeUInt16LE(bytes.length, 3);
  stream.writeUInt16LE(bytes.length ^ 0xffff, 5);
  stream.set(bytes, 7);
  stream.writeUInt32BE(adler32(bytes), 7 + bytes.length);
  return stream;
}

/** One block is too short for the sums to lose precision, so they are reduced only at the end. */
function adler32(bytes: Buffer): number {
  let low = 1;
  let high = 0;
  for (let at = 0; at < bytes.length; at++) {
    low += bytes[at] ?? 0;
    high += low;
  }
  return (high % 65521) * 0x10000 + (low % 65521);
}
