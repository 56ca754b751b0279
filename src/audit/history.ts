// Walks the audit's one line of history, in memory that hardly grows with it.
import { type ParsedCommit, parseCommit } from "./commit";
import type { ObjectType } from "./object";

/** Throws unless the object is there, is of that type and matches its id. */
export type ReadObject = (id: string, type: ObjectType) => Buffer;

export interface StoredCommit extends ParsedCommit {
  id: string;
  bytes: Buffer;
}

const STRIDE = 500;

/** Newest first, down to but without `stop`. */
export function* ancestry(read: ReadObject, head: string | null, stop: string | null = null): Generator<StoredCommit> {
  for (let id = head; id !== null && id !== stop; ) {
    const bytes = read(id, "commit");
    const commit: StoredCommit = { ...parseCommit(bytes), id, bytes };
    yield commit;
    id = commit.parent;
  }
}

/** The commits after `base` (all for null) up to `head`, oldest first. Null if `base` is not among its ancestors. */
export function commitsBetween(
  read: ReadObject,
  base: string | null,
  head: string | null,
): (Iterable<StoredCommit> & { count: number }) | null {
  // Commits point backwards, so the way forwards is found a stride at a time.
  const marks: string[] = [];
  let count = 0;
  let reached = head;
  for (const { id, parent } of ancestry(read, head, base)) {
    if (count++ % STRIDE === 0) marks.push(id);
    reached = parent;
  }
  if (reached !== base) return null;
  return {
    count,
    *[Symbol.iterator](): Generator<StoredCommit> {
      for (let i = marks.length - 1; i >= 0; i--) {
        const mark = marks[i] ?? null;
        const stride: StoredCommit[] = [];
        for (const commit of ancestry(read, mark, marks[i + 1] ?? base)) stride.push(commit);
        yield* stride.reverse();
      }
    },
  };
}

/** Those of `ids` that are `head` or its ancestors, newest first. */
export function foundIn(read: ReadObject, head: string | null, ids: string[]): string[] {
  const wanted = new Set(ids);
  const found: string[] = [];
  for (const { id } of wanted.size ? ancestry(read, head) : []) {
    if (wanted.delete(id)) found.push(id);
    if (!wanted.size) break;
  }
  return found;
}
