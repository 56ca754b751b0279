import { objectId } from "./object";
import { ID_SIZE } from "./pack-format";
import type { NewObject } from "./pack-writer";

const FOLDER_MODE = "40000";
const FILE_MODE = "100644";
/** What `git fsck` rejects: separators, dot folders, and git's own files as NTFS or HFS+ might spell them. */
const UNSAFE_NAME = /^\.{0,2}$|[/\\\0]|^(\.git(modules|attributes)?|(git|gitmod|gitatt|gi7eba|gi7d29)~\d)[. ]*(:|$)/i;
const IGNORED_BY_HFS = /[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]/g;

/** Both strings hold one byte a character, so that they compare and join as git's bytes do. */
interface Entry {
  /** The name, with a slash after a folder's: the order in which git sorts. */
  key: string;
  encoded: string;
  /** Where it starts in its tree's bytes. */
  offset?: number;
}

/** A git tree being edited. Subtrees are read when first opened, and then stay in memory until released. */
export class Tree {
  private readonly entries: Entry[];
  /** The entries joined, for as long as nothing changes but the ids of subtrees and the files at the end. */
  private bytes: Buffer | undefined;
  private readonly opened = new Map<string, Tree>();
  /** Opened since the last save. Nothing else can have changed. */
  private readonly touched = new Set<Tree>();
  private highest: number | undefined;
  /** What names it in its parent. */
  private entry: Entry | undefined;

  constructor(
    private readonly readTree: (id: string) => Buffer,
    private id?: string,
  ) {
    this.entries = id === undefined ? [] : parseEntries(readTree(id).toString("latin1"));
  }

  get size(): number {
    return this.entries.length;
  }

  has(name: string): boolean {
    const key = toKey(name);
    return this.find(key) !== undefined || this.find(`${key}/`) !== undefined;
  }

  /** The highest number that names a subtree, or 0. */
  lastNumber(): number {
    this.highest ??= this.entries.reduce((last, { key }) => Math.max(last, Number.parseInt(key, 10) || 0), 0);
    return this.highest;
  }

  /** Opens a subtree, making it if need be. The caller must put something in a new one. */
  folder(name: string): Tree {
    let tree = this.opened.get(name);
    if (!tree) {
      const key = toKey(name);
      if (this.find(key)) throw new Error(`${JSON.stringify(name)} is a file in the audit, not a folder.`);
      const entry = this.find(`${key}/`);
      tree = new Tree(this.readTree, entry && Buffer.from(entry.encoded.slice(-ID_SIZE), "latin1").toString("hex"));
      tree.entry = entry ?? this.put({ key: `${key}/`, encoded: "" });
      this.opened.set(name, tree);
    }
    this.touched.add(tree);
    return tree;
  }

  /** Frees the memory of a subtree that will not be opened again. */
  release(name: string): void {
    this.opened.delete(name);
  }

  setFile(name: string, blob: string): void {
    const key = toKey(name);
    if (this.find(`${key}/`)) throw new Error(`${JSON.stringify(name)} is a folder in the audit, not a file.`);
    this.put({ key, encoded: encodeEntry(FILE_MODE, key, blob) });
  }

  /** Adds every tree that changed to `objects`, and returns this one's id. */
  save(objects: NewObject[]): string {
    const patched = this.bytes && this.touched.size ? Buffer.from(this.bytes) : this.bytes;
    for (const tree of this.touched) {
      const entry = tree.entry as Entry;
      entry.encoded = encodeEntry(FOLDER_MODE, entry.key.slice(0, -1), tree.save(objects));
      patched?.write(entry.encoded, entry.offset ?? 0, "latin1");
    }
    this.touched.clear();
    const bytes = patched ?? this.join();
    this.bytes = bytes;
    const id = objectId({ type: "tree", bytes });
    if (id !== this.id) objects.push({ id, type: "tree", bytes, replaces: this.id });
    this.id = id;
    return id;
  }

  private join(): Buffer {
    let text = "";
    for (const entry of this.entries) {
      entry.offset = text.length;
      text += entry.encoded;
    }
    return Buffer.from(text, "latin1");
  }

  private find(key: string): Entry | undefined {
    const entry = this.entries[this.position(key)];
    return entry?.key === key ? entry : undefined;
  }

  private put(entry: Entry): Entry {
    const at = this.position(entry.key);
    // Most files sort last in their folder, so the entries before them need not be joined again.
    const start = at === this.entries.length && entry.encoded ? this.bytes : undefined;
    entry.offset = start?.length;
    this.bytes = start && Buffer.concat([start, Buffer.from(entry.encoded, "latin1")]);
    this.highest = undefined;
    this.entries.splice(at, this.entries[at]?.key === entry.key ? 1 : 0, entry);
    return entry;
  }

  private position(key: string): number {
    return this.entries.findLastIndex((entry) => entry.key < key) + 1;
  }
}

function toKey(name: string): string {
  if (UNSAFE_NAME.test(name.replace(IGNORED_BY_HFS, ""))) {
    throw new Error(`Git cannot store a file or folder named ${JSON.stringify(name)}.`);
  }
  return Buffer.from(name).toString("latin1");
}

function encodeEntry(mode: string, name: string, id: string): string {
  return `${mode} ${name}\0${Buffer.from(id, "hex").toString("latin1")}`;
}

function parseEntries(tree: string): Entry[] {
  return [...tree.matchAll(/(\d+) ([^\0]+)\0.{20}/gs)].map(([encoded, mode, name = ""]) => ({
    key: mode === FOLDER_MODE ? `${name}/` : name,
    encoded,
  }));
}
