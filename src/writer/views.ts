import fs from "node:fs";
import path from "node:path";
import type { Audit } from "../audit/audit";
import { blobId } from "../audit/object";
import { errorCode, listIfExists, lstatIfExists, removeFile, syncPath, writeMakingDirs } from "../base/files";
import { readPlain } from "../base/untrusted";
import type { BlobFile, FilePart, ViewFile } from "../events/feature";
import { MAX_ATTACHMENTS } from "../message/limits";
import { makeMaildir } from "../team/layout";
import { NAME } from "../team/names";
import type { TeamPaths } from "../team/paths";
import { setAside } from "../team/strays";

const { O_CREAT, O_NOFOLLOW = 0, O_NONBLOCK = 0, O_WRONLY } = fs.constants;

function putPart({ path: file, part, offset }: FilePart): void {
  const open = (): number => fs.openSync(file, O_WRONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK);
  let fd: number;
  try {
    fd = open();
  } catch (error) {
    if (errorCode(error) !== "ENOENT") throw error;
    fs.mkdirSync(path.dirname(file), { recursive: true });
    fd = open();
  }
  try {
    const bytes = Buffer.from(part);
    // A disk that is nearly full takes some of the bytes, and refuses only the rest.
    for (let done = 0; done < bytes.length; ) done += fs.writeSync(fd, bytes, done, bytes.length - done, offset + done);
  } finally {
    fs.closeSync(fd);
  }
}

/** Writes the files that show the state. They are not fsynced before a receipt, so it tracks which still need it. */
export class Views {
  /** Made since the present pass began. */
  readonly fresh = new Set<string>();
  private readonly unsynced = new Set<string>();
  private readonly audit: Audit;
  private readonly paths: TeamPaths;

  constructor(paths: TeamPaths, audit: Audit) {
    this.paths = paths;
    this.audit = audit;
  }

  /** `distrust` compares what is there: after a power cut a file can have its name and no content. */
  put(view: ViewFile, distrust: boolean): void {
    if ("part" in view) putPart(view);
    else if ("blob" in view) this.putBlob(view, distrust);
    else if (view.text === null) removeFile(view.path);
    else writeMakingDirs(view.path, view.text);
    const dir = path.dirname(view.path);
    this.unsynced.add(view.path).add(dir).add(path.dirname(dir));
  }

  /** It replaces only what a power cut can leave. Anything else is the inspector's to set aside and report. */
  private putBlob(view: BlobFile, distrust: boolean): void {
    const truth = (): Buffer => this.audit.blob(view.blob);
    const isTorn = (bytes: Buffer, whole = truth()): boolean =>
      bytes.length <= whole.length && bytes.every((byte, i) => !byte || byte === whole[i]);
    const contentOf = (file: string): Buffer | undefined =>
      lstatIfExists(file)?.isFile() ? readPlain(file, MAX_ATTACHMENTS)?.bytes : undefined;
    let there = lstatIfExists(view.path) !== undefined;
    const dir = path.dirname(view.path);
    if (!there && lstatIfExists(dir)?.isDirectory() === false) setAside(this.paths, dir, path.basename(dir));
    for (const other of view.elsewhere ?? []) {
      if (!fs.existsSync(other)) continue;
      const twin = there ? contentOf(other) : undefined;
      if (there && !(twin && isTorn(twin))) continue;
      fs.mkdirSync(dir, { recursive: true });
      if (there) removeFile(other);
      else fs.renameSync(other, view.path);
      there = true;
      this.unsynced.delete(other);
      this.unsynced.add(path.dirname(other));
    }
    const held = there && distrust ? contentOf(view.path) : undefined;
    if (!there || (held && blobId(held) !== view.blob && isTorn(held))) {
      writeMakingDirs(view.path, truth(), { mode: 0o444, tempDir: view.tempDir });
      this.fresh.add(view.path);
    }
  }

  /** Clears whatever stands where a maildir's folder should be. One that can't be mended stops no other. */
  mendMaildirs(): void {
    for (const member of listIfExists(this.paths.mail).filter((name) => NAME.test(name))) {
      try {
        makeMaildir(this.paths, member);
      } catch {
        // Writing there fails next, and that is reported.
      }
    }
  }

  get backlog(): number {
    return this.unsynced.size;
  }

  /** Flushes files for about `ms`. True once none is left. */
  sync(ms: number): boolean {
    const until = performance.now() + ms;
    for (const file of this.unsynced) {
      if (performance.now() > until) return false;
      // Opening a FIFO that was put in a file's place would never return.
      const found = lstatIfExists(file);
      if (found?.isFile() || found?.isDirectory()) syncPath(file);
      this.unsynced.delete(file);
    }
    return true;
  }
}
