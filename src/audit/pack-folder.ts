// Puts packs on disk, and clears up after a writer that died doing so. A user's git may be at work in the same folder.
import { existsSync, readdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { readIfExists, syncPath } from "../base/files";
import type { FinishedPack } from "./pack-writer";

const KEEP_NOTE = Buffer.from("aipass is committing this pack\n");
export const MERGE_NOTE = Buffer.from("aipass is merging into this pack\n");
/** Not git's own `tmp_` prefix: `git gc --prune=now` deletes those while they are being written. */
export const TEMP = ".aipass-tmp";

export function packFolder(gitDir: string): string {
  return join(gitDir, "objects", "pack");
}

/** A pack on its way in. Until a ref reaches it, only its `.keep` file stops `git gc` from deleting it. */
export class IncomingPack {
  private readonly folder: string;
  private readonly path: string;
  private readonly existed: boolean;

  constructor(
    gitDir: string,
    private readonly files: FinishedPack,
  ) {
    this.folder = packFolder(gitDir);
    this.path = join(this.folder, files.name);
    this.existed = existsSync(`${this.path}.idx`);
  }

  install(isFirst: boolean): void {
    // After a power cut, the first pack's .keep is all that tells an unborn branch from a lost one.
    writeFileSync(`${this.path}.keep`, KEEP_NOTE, { flush: isFirst });
    if (isFirst) syncPath(this.folder);
    place(`${this.path}.pack`, this.files.pack);
    place(`${this.path}.idx`, this.files.index);
    syncPath(this.folder);
  }

  release(): void {
    try {
      rmSync(`${this.path}.keep`, { force: true });
    } catch {
      // The commits are safe, so this must not look like a failure. The next start removes the file.
    }
  }

  abandon(): void {
    // The same commits make the same pack, and history may rest on the copy that was here before.
    if (this.existed) return;
    for (const extension of [`.idx${TEMP}`, `.pack${TEMP}`, ".idx", ".pack", ".keep"]) {
      rmSync(this.path + extension, { force: true });
    }
  }
}

function place(file: string, bytes: Buffer): void {
  writeFileSync(file + TEMP, bytes, { flush: true });
  renameSync(file + TEMP, file);
}

function isOurs(keepFile: string): boolean {
  return readIfExists(keepFile)?.equals(KEEP_NOTE) ?? false;
}

/** Whether there is any object but those of flushes that never finished. */
export function holdsHistory(gitDir: string): boolean {
  const folder = packFolder(gitDir);
  const objects = join(gitDir, "objects");
  return (
    readdirSync(folder).some(
      (file) => file.endsWith(".pack") && !isOurs(join(folder, file.replace(/pack$/, "keep"))),
    ) || readdirSync(objects).some((name) => /^[0-9a-f]{2}$/.test(name) && readdirSync(join(objects, name)).length > 0)
  );
}

export function clearPackLeftovers(gitDir: string, hasHead: boolean): void {
  const folder = packFolder(gitDir);
  for (const file of readdirSync(folder)) {
    if (file.endsWith(TEMP)) rmSync(join(folder, file), { force: true });
    // A merge removes an input's index last.
    if (file.endsWith(".idx") && !existsSync(join(folder, file.replace(/idx$/, "pack")))) {
      for (const extension of ["rev", "idx"]) rmSync(join(folder, file.replace(/idx$/, extension)), { force: true });
    }
    if (!file.endsWith(".keep")) continue;
    const path = join(folder, file.slice(0, -".keep".length));
    const keep = `${path}.keep`;
    const merging = readIfExists(keep)?.equals(MERGE_NOTE);
    if (existsSync(`${path}.idx`)) {
      // With no head yet, the .keep must stay to explain its pack to holdsHistory.
      if (merging || (hasHead && isOurs(keep))) rmSync(keep);
    } else if (merging || isOurs(keep) || readIfExists(keep)?.length === 0) {
      // A crash can leave our .keep empty. A pack with no .keep is spared: it may be all of history, mid-repack.
      rmSync(`${path}.pack`, { force: true });
      rmSync(keep);
    }
  }
}
