// A folder of messages is only appended to. It is sharded, so that a commit rewrites small trees however long the
// history: mail/web/00/00/00/…, mail/web/00/00/01/…. The rightmost path is its only state.
import type { Tree } from "./tree";

const LEVELS = 3;
const WIDTH = 32;

/** The leaf in which files with these names are to go, all together. */
export function leafFor(folder: Tree, names: string[]): Tree {
  if (new Set(names).size < names.length) throw new Error(`Two files have the same name among ${names.join(", ")}.`);
  // The top level has no limit. It gains one entry for every 32,768 files.
  return lastLeaf(folder, LEVELS, names) ?? newLeaf(folder, LEVELS);
}

/** A leaf with room below `tree`, if there is one or a shard below it can take another. */
function lastLeaf(tree: Tree, levels: number, names: string[]): Tree | undefined {
  if (levels === 0) {
    // A name that is already here moves on to the next leaf: no file is ever replaced.
    return tree.size + names.length <= WIDTH && !names.some((name) => tree.has(name)) ? tree : undefined;
  }
  if (tree.size === 0) return undefined;
  const leaf = lastLeaf(tree.folder(shardName(tree.lastNumber())), levels - 1, names);
  return leaf ?? (tree.size < WIDTH ? newLeaf(tree, levels) : undefined);
}

function newLeaf(tree: Tree, levels: number): Tree {
  if (levels === 0) return tree;
  const last = tree.size === 0 ? -1 : tree.lastNumber();
  tree.release(shardName(last));
  return newLeaf(tree.folder(shardName(last + 1)), levels - 1);
}

function shardName(number: number): string {
  return String(number).padStart(2, "0");
}
