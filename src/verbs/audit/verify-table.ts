// The files that the maildirs should hold, at 64 bytes each, so that a million fit in memory and in a checkpoint.
import { createHash } from "node:crypto";

const SIZE = 64;
const ROWS_A_PAGE = 4096;
export const PAGE_SIZE = SIZE * ROWS_A_PAGE;
/** Where each field of a row starts. The key, a hash, comes first. */
const [NAME, BLOB, COMMIT, STATE, SEEN, INODE] = [12, 18, 38, 58, 59, 60];

function shortHash(text: string, length: number): Buffer {
  return createHash("sha256").update(text).digest().subarray(0, length);
}

/** One file of one member. */
export class Row {
  constructor(private readonly bytes: Buffer) {}

  describe(name: string, blob: string, commit: string): void {
    shortHash(name, BLOB - NAME).copy(this.bytes, NAME);
    this.bytes.write(blob, BLOB, 20, "hex");
    this.bytes.write(commit, COMMIT, 20, "hex");
  }

  isNamed(name: string): boolean {
    return shortHash(name, BLOB - NAME).equals(this.bytes.subarray(NAME, BLOB));
  }

  get blob(): string {
    return this.bytes.toString("hex", BLOB, COMMIT);
  }

  /** The commit that sent it. */
  get commit(): string {
    return this.bytes.toString("hex", COMMIT, STATE);
  }

  get state(): number {
    return this.bytes.readUInt8(STATE);
  }

  set state(state: number) {
    this.bytes.writeUInt8(state, STATE);
  }

  get seen(): boolean {
    return this.bytes[SEEN] === 1;
  }

  set seen(seen: boolean) {
    this.bytes[SEEN] = Number(seen);
  }

  /** The low bits of the inode that was last found to hold the right bytes. */
  get inode(): number {
    return this.bytes.readUInt32BE(INODE);
  }

  set inode(inode: number) {
    this.bytes.writeUInt32BE(inode, INODE);
  }
}

/** A hash table with open addressing, over rows that lie in pages. */
export class FileTable {
  /** Row numbers, from 1. */
  private slots = new Uint32Array(0);

  constructor(
    readonly pages: Buffer[] = [],
    public count = 0,
  ) {
    this.index();
  }

  get(key: string): Row | undefined {
    const number = this.slots[this.slotOf(shortHash(key, NAME))];
    return number ? new Row(this.bytesOf(number)) : undefined;
  }

  add(key: string): Row {
    if (this.count * 2 >= this.slots.length) this.index();
    const hash = shortHash(key, NAME);
    const slot = this.slotOf(hash);
    const number = this.slots[slot] || ++this.count;
    if (number > this.pages.length * ROWS_A_PAGE) this.pages.push(Buffer.alloc(PAGE_SIZE));
    this.slots[slot] = number;
    hash.copy(this.bytesOf(number));
    return new Row(this.bytesOf(number));
  }

  *rows(): Generator<Row> {
    for (let number = 1; number <= this.count; number++) yield new Row(this.bytesOf(number));
  }

  private bytesOf(number: number): Buffer {
    const start = ((number - 1) % ROWS_A_PAGE) * SIZE;
    return (this.pages[Math.floor((number - 1) / ROWS_A_PAGE)] as Buffer).subarray(start, start + SIZE);
  }

  private slotOf(key: Buffer): number {
    for (let slot = key.readUInt32BE() % this.slots.length; ; slot = (slot + 1) % this.slots.length) {
      const number = this.slots[slot];
      if (!number || key.compare(this.bytesOf(number), 0, NAME, 0, NAME) === 0) return slot;
    }
  }

  private index(): void {
    this.slots = new Uint32Array(this.count * 4 + 16);
    for (let number = 1; number <= this.count; number++) this.slots[this.slotOf(this.bytesOf(number))] = number;
  }
}
