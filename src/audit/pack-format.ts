// Version 2 of git's pack and index files, as in gitformat-pack(5).

export const PACK_HEADER_SIZE = 12;
export const OFS_DELTA = 6;
export const REF_DELTA = 7;

/** An index: this magic, 256 running counts by first byte, then columns of sorted ids, CRCs and offsets. */
export const INDEX_MAGIC = Buffer.from("ff744f6300000002", "hex");
export const INDEX_COUNTS = INDEX_MAGIC.length;
export const INDEX_IDS = INDEX_COUNTS + 256 * 4;
export const ID_SIZE = 20;

/** An offset with this bit set points into a last column, of 64-bit offsets. */
export const LARGE_OFFSET = 0x8000_0000;
