// Reading where an agent can write. Trusts nothing there: any folder on the way may become a link at any moment,
// and any file a FIFO, a second name for a key, or too big to hold.
import fs from "node:fs";
import { errorCode } from "./files";

const { O_RDONLY, O_DIRECTORY = 0, O_NOFOLLOW = 0, O_NONBLOCK = 0 } = fs.constants;
const HAS_PROC = fs.existsSync("/proc/self/fd");

export interface PinnedDir {
  /** Leads to the folder that was opened, even if that is swapped for a link afterwards (on Linux). */
  path: string;
  close(): void;
}

/** Opens a folder that has no link anywhere in its path. Undefined if it isn't there. */
export function pinDir(dir: string): PinnedDir | undefined {
  let fd: number | undefined;
  const close = (): void => (fd === undefined ? undefined : fs.closeSync(fd));
  try {
    if (!fs.existsSync(dir)) return undefined;
    if (HAS_PROC) fd = fs.openSync(dir, O_RDONLY | O_DIRECTORY | O_NONBLOCK);
    const pinned = HAS_PROC ? `/proc/self/fd/${fd}` : dir;
    const real = HAS_PROC ? fs.readlinkSync(pinned) : fs.realpathSync.native(dir);
    if (real !== dir) throw new Error("its path goes through a link, which is never followed");
    return { path: pinned, close };
  } catch (error) {
    close();
    if (errorCode(error) === "ENOENT") return undefined;
    throw error;
  }
}

/** Why a directory entry must not be opened, if it must not. */
export function unfit(stats: fs.Stats, max: number): "link" | "folder" | "special" | "shared" | "huge" | undefined {
  if (stats.isSymbolicLink()) return "link";
  if (stats.isDirectory()) return "folder";
  if (!stats.isFile()) return "special";
  if (stats.nlink > 1) return "shared";
  return stats.size > max ? "huge" : undefined;
}

/** The bytes of a regular file with one name, in a pinned folder. Undefined if it is anything else by now. */
export function readPlain(file: fs.PathLike, max: number): { bytes: Buffer; stats: fs.Stats } | undefined {
  let fd: number;
  try {
    fd = fs.openSync(file, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
  } catch (error) {
    if (["ENOENT", "ELOOP", "ENXIO"].includes(errorCode(error) ?? "")) return undefined;
    throw error;
  }
  try {
    const stats = fs.fstatSync(fd);
    if (unfit(stats, max)) return undefined;
    const bytes = Buffer.allocUnsafe(stats.size);
    return fs.readSync(fd, bytes, 0, bytes.length, 0) === bytes.length ? { bytes, stats } : undefined;
  } finally {
    fs.closeSync(fd);
  }
}

/** A small file below an agent's directory, or undefined if it is missing or unfit. */
export function readUntrusted(dir: string, name: string, max: number): Buffer | undefined {
  let pinned: PinnedDir | undefined;
  try {
    pinned = pinDir(dir);
    return pinned && readPlain(`${pinned.path}/${name}`, max)?.bytes;
  } catch {
    return undefined;
  } finally {
    pinned?.close();
  }
}
