import { ID_SIZE } from "./pack-format";

/** Which packs may hold an id. A hash table on the id's first four bytes: a Map would take several times the memory. */
export class PackTable {
  private readonly packs: string[] = [];
  /** Pairs of an id's prefix and its pack's number, counted from 1 so that 0 means a free slot. */
  private slots = new Uint32Array(1024);
  private used = 0;

  add(pack: string, ids: Buffer): void {
    const number = this.packs.push(pack);
    this.used += ids.length / ID_SIZE;
    while (this.used * 3 > this.slots.length) this.grow();
    for (let at = 0; at < ids.length; at += ID_SIZE) this.insert(ids.readUInt32BE(at), number);
  }

  *candidates(id: Buffer): Generator<string> {
    const prefix = id.readUInt32BE();
    for (let at = this.wrap(prefix * 2); ; at = this.wrap(at + 2)) {
      const pack = this.packs[(this.slots[at + 1] ?? 0) - 1];
      if (pack === undefined) return;
      if (this.slots[at] === prefix) yield pack;
    }
  }

  private wrap(at: number): number {
    return at & (this.slots.length - 1);
  }

  private insert(prefix: number, pack: number): void {
    let at = this.wrap(prefix * 2);
    while (this.slots[at + 1]) at = this.wrap(at + 2);
    this.slots[at] = prefix;
    this.slots[at + 1] = pack;
  }

  private grow(): void {
    const old = this.slots;
    this.slots = new Uint32Array(old.length * 2);
    for (let at = 0; at < old.length; at += 2) {
      const pack = old[at + 1];
      if (pack) this.insert(old[at] ?? 0, pack);
    }
  }
}
