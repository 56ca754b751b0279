// Which packs to merge. Only packs of a like size are, so each byte is copied a few times in its life.
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";

/** A merge takes no more inputs once they come to this, indexes included. */
const FULL = 64 * 1024 * 1024;
/** A pack of this size is left as it is. Less than full, as a merge sheds headers and repeats. */
const FINISHED = FULL * 0.875;
const PER_TIER = 8;
const TIERS = 5;
const MAX_INPUTS = 1000;
/** Someone wants the pack as it is, or git has made something of it that a merge would lose. */
const SPARED = ["keep", "bitmap", "mtimes", "promisor"];

export interface Pack {
  name: string;
  size: number;
}

/** The packs that may be merged. */
export function* smallPacks(folder: string): Generator<Pack> {
  const files = new Set(readdirSync(folder));
  const sizeOf = (file: string): number => statSync(join(folder, file), { throwIfNoEntry: false })?.size ?? FULL;
  for (const file of files) {
    const name = /^(pack-\w+)\.idx$/.exec(file)?.[1];
    if (!name || SPARED.some((extension) => files.has(`${name}.${extension}`))) continue;
    const size = sizeOf(file) + sizeOf(`${name}.pack`);
    if (size < FINISHED) yield { name, size };
  }
}

/** The inputs of the next merge; none if every tier has room. */
export function nextMerge(packs: Pack[]): string[] {
  const tierOf = ({ size }: Pack): number => Math.min(TIERS, Math.ceil(Math.log(FULL / size) / Math.log(PER_TIER)));
  const sorted = packs.toSorted((a, b) => a.size - b.size);
  for (let tier = TIERS; tier > 0; tier--) {
    const names: string[] = [];
    let total = 0;
    for (const pack of sorted) {
      if (tierOf(pack) !== tier || total >= FULL || names.length === MAX_INPUTS) continue;
      names.push(pack.name);
      total += pack.size;
    }
    if (names.length >= PER_TIER || total >= FULL) return names;
  }
  return [];
}
