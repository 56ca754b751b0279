import fs from "node:fs";
import path from "node:path";

export function errorCode(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException | undefined)?.code;
}

export function unlessMissing<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (errorCode(error) === "ENOENT" || errorCode(error) === "ENOTDIR") return undefined;
    throw error;
  }
}

// An exception costs ten times this look.
const isAbsent = (file: string): boolean => !lstatIfExists(file);

export function readIfExists(file: string): Buffer | undefined {
  return isAbsent(file) ? undefined : unlessMissing(() => fs.readFileSync(file));
}

export function listIfExists(dir: string): string[] {
  return (isAbsent(dir) ? undefined : unlessMissing(() => fs.readdirSync(dir))) ?? [];
}

export function lstatIfExists(file: fs.PathLike): fs.Stats | undefined {
  return unlessMissing(() => fs.lstatSync(file, { throwIfNoEntry: false }));
}

export function readAt(fd: number, position: number, length: number): Buffer {
  const bytes = Buffer.allocUnsafe(length);
  return bytes.subarray(0, fs.readSync(fd, bytes, 0, length, position));
}

/** For our own disposable files, where a torn one is as good as none. */
export function readJson<T>(file: string): T | undefined {
  try {
    return JSON.parse(fs.readFileSync(file, "utf8")) as T;
  } catch {
    return undefined;
  }
}

export function removeFile(file: fs.PathLike): void {
  unlessMissing(() => fs.unlinkSync(file));
}

/** Changes whenever the file does. */
export function stampOf(stats: fs.Stats | undefined): string {
  return stats ? `${stats.ino}:${stats.size}:${stats.mtimeMs}:${stats.ctimeMs}` : "";
}

/** For a path that an agent can make unreadable, or a loop of links. */
export function stampSafely(file: string): string {
  try {
    return stampOf(lstatIfExists(file));
  } catch {
    return "";
  }
}

/** Flushes a file or a directory to disk. Windows can't do so for directories or read-only files. */
export function syncPath(target: string): void {
  try {
    const fd = fs.openSync(target, fs.constants.O_RDONLY | fs.constants.O_NONBLOCK);
    try {
      fs.fsyncSync(fd);
    } finally {
      fs.closeSync(fd);
    }
  } catch (error) {
    if (process.platform !== "win32") throw error;
  }
}

export interface WriteOptions {
  mode?: number;
  /** Also survive a power cut. */
  durable?: boolean;
  /** Where to stage the file, if not beside it. */
  tempDir?: string;
}

/** Readers see the old file or the whole new one. */
export function writeAtomic(file: string, data: string | Uint8Array, options: WriteOptions = {}): void {
  const temp = `${options.tempDir ?? path.dirname(file)}${path.sep}.${Math.random().toString(36).slice(2)}.tmp`;
  try {
    fs.writeFileSync(temp, data, { flag: "wx", mode: options.mode, flush: options.durable });
    fs.renameSync(temp, file);
  } catch (error) {
    if (fs.existsSync(temp)) removeFile(temp);
    throw error;
  }
  if (options.durable) syncPath(path.dirname(file));
}

export function writeIfChanged(file: string, text: string): void {
  if (readIfExists(file)?.toString() !== text) writeAtomic(file, text, { durable: true });
}

/** As `writeAtomic`, making the folders if they turn out to be missing. */
export function writeMakingDirs(file: string, data: string | Uint8Array, options: WriteOptions = {}): void {
  try {
    writeAtomic(file, data, options);
  } catch (error) {
    if (errorCode(error) !== "ENOENT") throw error;
    for (const dir of [path.dirname(file), options.tempDir]) if (dir) fs.mkdirSync(dir, { recursive: true });
    writeAtomic(file, data, options);
  }
}

/** Of processes that race to make a file, one gets true. A link appears whole or not at all. */
export function createExclusive(file: string, data: string): boolean {
  const draft = `${file}.${process.pid}.claim`;
  try {
    fs.writeFileSync(draft, data, { flush: true });
    fs.linkSync(draft, file);
    return true;
  } catch (error) {
    if (errorCode(error) === "EEXIST" || errorCode(error) === "ENOENT") return false;
    throw error;
  } finally {
    removeFile(draft);
  }
}

/** Makes the file, and its folders, unless something is already there. */
export function writeIfAbsent(file: string, data: string | Uint8Array): boolean {
  if (lstatIfExists(file)) return false;
  writeMakingDirs(file, data);
  return true;
}

/** Whether `target` is `dir` or lies below it. Both are absolute and normalised. */
export function within(dir: string, target: string): boolean {
  return target === dir || target.startsWith(dir.endsWith(path.sep) ? dir : dir + path.sep);
}

/** `dir` and every folder above it, nearest first. */
export function ancestors(dir: string): string[] {
  const parent = path.dirname(dir);
  return parent === dir ? [dir] : [dir, ...ancestors(parent)];
}

/** Where a write to `target` would land: links are followed as the kernel does, also to files not yet there. */
export function realPath(target: string, from: string = process.cwd()): string {
  // One call, where the walk below makes one for each folder. Elsewhere it would also change the case of names.
  if (process.platform === "linux" && path.isAbsolute(target) && fs.existsSync(target)) {
    try {
      return fs.realpathSync.native(target);
    } catch {}
  }
  let hops = 0;
  const follow = (start: string, route: string): string => {
    const { root } = path.parse(route);
    let at = root ? path.resolve(root) : start;
    for (const part of route.slice(root.length).split(path.sep === "/" ? "/" : /[\\/]/)) {
      const next = path.join(at, part);
      const link = linkTarget(next);
      at = link === undefined || ++hops > 40 ? next : follow(at, link);
    }
    return at;
  };
  return follow(path.isAbsolute(target) ? "" : follow("", path.resolve(from)), target);
}

function linkTarget(file: string): string | undefined {
  try {
    return fs.lstatSync(file, { throwIfNoEntry: false })?.isSymbolicLink() ? fs.readlinkSync(file) : undefined;
  } catch {
    return undefined;
  }
}
