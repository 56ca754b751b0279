// What git has put in a folder. A checkout, merge or pull writes whatever a commit holds, also into an outbox, and the
// commit may be anyone's. Agents can write the index, so it is read as untrusted, and git is never run.
// isomorphic-git reads only version 2 of the index, and neither a split one nor SHA-256.
import path from "node:path";
import { listIfExists, lstatIfExists } from "../base/files";
import { readUntrusted } from "../base/untrusted";
import { type Checkout, checkoutOf } from "./checkout";

const MAX_INDEX = 256 * 2 ** 20;
/** An entry's times, inode, mode, owner and size. */
const STAT_BYTES = 40;

/** Some file systems don't tell these apart. */
const folded = (name: string): string => name.normalize().toLowerCase();

/** The paths in an index of version 2, 3 or 4: see gitformat-index(5). */
function* pathsIn(index: Buffer, idBytes: number): Iterable<string> {
  if (index.length < 12) return;
  const compressed = index.readUInt32BE(4) === 4;
  let name = Buffer.alloc(0);
  for (let left = index.readUInt32BE(8), entry = 12; left > 0; left--) {
    const flags = entry + STAT_BYTES + idBytes;
    let at = flags + ((index[flags] ?? 0) & 0x40 ? 4 : 2);
    let kept = 0;
    if (compressed) {
      let dropped = -1;
      do dropped = (dropped + 1) * 128 + ((index[at] ?? 0) & 127);
      while ((index[at++] ?? 0) & 128);
      kept = Math.max(0, name.length - dropped);
    }
    const end = index.indexOf(0, at);
    if (end < 0) return;
    name = Buffer.concat([name.subarray(0, kept), index.subarray(at, end)]).subarray(0, 8192);
    yield name.toString();
    entry = compressed ? end + 1 : entry + ((end - entry + 8) & ~7);
  }
}

function namesBelow({ top, gitDir, commonDir }: Checkout, dir: string): string[] {
  const prefix = folded(path.relative(top, dir).replaceAll(path.sep, "/").replace(/.$/s, "$&/"));
  const idBytes = /objectformat\s*=\s*sha256/i.test(String(readUntrusted(commonDir, "config", 2 ** 20))) ? 32 : 20;
  const names: string[] = [];
  for (const file of listIfExists(gitDir).filter((it) => /^(index$|sharedindex\.)/.test(it))) {
    for (const it of pathsIn(readUntrusted(gitDir, file, MAX_INDEX) ?? Buffer.alloc(0), idBytes)) {
      if (folded(it).startsWith(prefix)) names.push(folded(it).slice(prefix.length));
    }
  }
  return names;
}

export interface Tracked {
  /** Git is at work, and writes files before it lists them. */
  busy: boolean;
  has(name: string): boolean;
}

/** By any checkout around it: the project's git can also write into a worktree that lies inside it. */
export function trackedIn(dir: string): Tracked {
  const around: Checkout[] = [];
  for (let it = checkoutOf(dir); it && it.top !== around.at(-1)?.top; it = checkoutOf(path.dirname(it.top))) {
    around.push(it);
  }
  // Before the index is read, or git could finish in between.
  const busy = around.some(({ gitDir }) => lstatIfExists(path.join(gitDir, "index.lock")));
  const names = new Set(around.flatMap((it) => namesBelow(it, dir)));
  return { busy, has: (name) => names.has(folded(name)) };
}
