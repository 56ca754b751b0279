import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { type CommitDetails, encodeCommit, type ParsedCommit, parseCommit } from "./commit";
import { commitsBetween, type ReadObject, type StoredCommit } from "./history";
import { blobId, type ObjectType, objectId } from "./object";
import { ObjectReader } from "./object-reader";
import { clearPackLeftovers, holdsHistory, IncomingPack, packFolder } from "./pack-folder";
import { type NewObject, PackWriter } from "./pack-writer";
import { clearRefLeftovers, keepAside, lostRefError, moveRef, readRef, refFolder } from "./ref";
import { leafFor } from "./shards";
import { Tree } from "./tree";

export type AuditFile =
  /** Sets one path, such as `team.json`. */
  | { path: string; bytes: Buffer }
  /** Appends to a sharded folder, such as `mail/web`. The entries land side by side. */
  | { folder: string; entries: { name: string; bytes: Buffer }[] };

export interface NewCommit extends CommitDetails {
  files: AuditFile[];
}

/** Appends signed commits to the audit and reads them back. Only the process that holds the writer's fence opens one. */
export class Audit {
  private readonly disk: ObjectReader;
  /** The branch on disk; undefined when a failure has left that in doubt. */
  private durable: string | null | undefined;
  private staged: { head: string; pack: PackWriter } | undefined;
  private lastFlushed: PackWriter | undefined;
  /** The tree of `head`, as far as it has been read. */
  private root: Tree | undefined;

  constructor(private readonly gitDir: string) {
    if (!existsSync(join(gitDir, "HEAD"))) throw new Error(`There is no audit at ${gitDir}. Run \`aipass init\`.`);
    for (const folder of [packFolder(gitDir), refFolder(gitDir)]) mkdirSync(folder, { recursive: true });
    this.disk = new ObjectReader(gitDir);
    clearRefLeftovers(gitDir);
    const head = this.head;
    clearPackLeftovers(gitDir, head !== null);
    // A branch that points at nothing should stop the start, not the first delivery.
    if (head !== null) this.commit(head);
  }

  /** The newest commit, staged ones included. */
  get head(): string | null {
    return this.staged?.head ?? this.durableHead();
  }

  /** Builds and signs a commit in memory. If this throws, the commits staged before it still stand. */
  stage(commit: NewCommit): string {
    const parent = this.head;
    const root =
      this.root ?? new Tree((id) => this.read(id, "tree"), parent === null ? undefined : this.commit(parent).tree);
    // Not trusted again until this commit is whole.
    this.root = undefined;
    const objects = putFiles(root, commit.files);
    const bytes = encodeCommit(commit, root.save(objects), parent);
    const id = objectId({ type: "commit", bytes });
    objects.push({ id, type: "commit", bytes, author: commit.author.email });

    const pack = this.staged?.pack ?? new PackWriter();
    for (const object of objects) pack.add(object);
    this.staged = { head: id, pack };
    this.root = root;
    return id;
  }

  /**
   * Makes the staged commits durable, all or none. `fence` runs just before the branch moves, and may throw to stop it.
   * After any failure nothing is staged, and `head` is what the disk says.
   */
  flush(fence: () => void): void {
    if (!this.staged) return;
    const { head, pack } = this.staged;
    const from = this.durableHead();
    let incoming: IncomingPack | undefined;
    try {
      const files = pack.finish();
      incoming = new IncomingPack(this.gitDir, files);
      incoming.install(from === null);
      moveRef(this.gitDir, from, head, fence);
      incoming.release();
      this.disk.notePack(files.name);
    } catch (error) {
      this.discard();
      this.durable = undefined;
      try {
        // The failure may have come after the branch moved, and then the pack is history.
        if (readRef(this.gitDir) !== head) incoming?.abandon();
      } catch {
        // The next start clears what is left. The first error is the one to report.
      }
      throw error;
    }
    this.durable = head;
    this.lastFlushed = pack;
    this.staged = undefined;
  }

  discard(): void {
    if (this.staged) this.root = undefined;
    this.staged = undefined;
  }

  blob(id: string): Buffer {
    return this.read(id, "blob");
  }

  /** The commits that follow `id` (all of them for null), oldest first. Null if `id` is not in the history. */
  commitsAfter(id: string | null): Iterable<{ id: string; message: string }> | null {
    const commits = commitsBetween(this.readObject, id, this.head);
    return commits && { [Symbol.iterator]: () => messagesOf(commits) };
  }

  /** Keeps the head under a ref of its own, and moves the branch to `id`. Nothing may be staged. */
  resetTo(id: string, fence: () => void): void {
    const from = this.durableHead();
    this.durable = undefined;
    this.root = undefined;
    fence();
    if (from !== null) keepAside(this.gitDir, from);
    moveRef(this.gitDir, from, id, fence);
    this.durable = id;
  }

  readonly readObject: ReadObject = (id, type) => this.read(id, type);

  /** Drops whatever is still staged. */
  close(): void {
    this.discard();
    this.lastFlushed = undefined;
    this.disk.close();
  }

  private durableHead(): string | null {
    if (this.durable === undefined) {
      const id = readRef(this.gitDir);
      if (id === null && holdsHistory(this.gitDir)) throw lostRefError(this.gitDir, "is missing, but there is history");
      this.durable = id;
    }
    return this.durable;
  }

  private commit(id: string): ParsedCommit {
    return parseCommit(this.read(id, "commit"));
  }

  private read(id: string, type: ObjectType): Buffer {
    const object = this.staged?.pack.get(id) ?? this.lastFlushed?.get(id) ?? this.disk.read(id);
    if (object.type !== type) throw new Error(`Object ${id} in ${this.gitDir} is a ${object.type}, not a ${type}.`);
    return object.bytes;
  }
}

function* messagesOf(commits: Iterable<StoredCommit>): Generator<{ id: string; message: string }> {
  for (const { id, message } of commits) yield { id, message };
}

/** Edits the tree, and returns the blobs that it now needs. */
function putFiles(root: Tree, files: AuditFile[]): NewObject[] {
  // By buffer, so that an attachment for fifty recipients is hashed once.
  const blobs = new Map<Buffer, NewObject>();
  const put = (tree: Tree, name: string, bytes: Buffer): void => {
    const blob: NewObject = blobs.get(bytes) ?? { id: blobId(bytes), type: "blob", bytes };
    blobs.set(bytes, blob);
    tree.setFile(name, blob.id);
  };
  const open = (folders: string[]): Tree => folders.reduce((tree, name) => tree.folder(name), root);

  for (const file of files) {
    if ("path" in file) {
      const folders = file.path.split("/");
      const name = folders.pop() ?? "";
      put(open(folders), name, file.bytes);
    } else if (file.entries.length > 0) {
      const names = file.entries.map(({ name }) => name);
      const leaf = leafFor(open(file.folder.split("/")), names);
      for (const { name, bytes } of file.entries) put(leaf, name, bytes);
    }
  }
  return [...blobs.values()];
}
