import type { ReadObject } from "./history";

const CACHED_TREES = 2000;

/** Reads every object that a commit adds, which checks it against its id. */
export class ObjectCheck {
  /** Each tree's entries: from `MODE NAME` to the id, one byte a character. */
  private readonly trees = new Map<string, Map<string, string>>();

  constructor(private readonly read: ReadObject) {}

  /** Throws at the first object in `tree`, and not in `before`, that is missing or damaged. */
  added(tree: string, before: string | undefined): void {
    if (tree === before) return;
    const old = before === undefined ? undefined : this.entries(before);
    for (const [name, id] of this.entries(tree)) {
      const was = old?.get(name);
      if (id === was) continue;
      if (name.startsWith("40000 ")) this.added(hex(id), was && hex(was));
      else this.read(hex(id), "blob");
    }
  }

  private entries(id: string): Map<string, string> {
    let entries = this.trees.get(id);
    if (!entries) {
      const text = this.read(id, "tree").toString("latin1");
      entries = new Map(Array.from(text.matchAll(/([^\0]+)\0(.{20})/gs), ([, name = "", raw = ""]) => [name, raw]));
      if (this.trees.size >= CACHED_TREES) this.trees.clear();
      this.trees.set(id, entries);
    }
    return entries;
  }
}

function hex(id: string): string {
  return Buffer.from(id, "latin1").toString("hex");
}
