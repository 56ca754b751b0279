import fs from "node:fs";
import path from "node:path";
import { type Audit, blobId } from "../audit/audit";
import type { BlobFile, ViewFile } from "../events/feature";
import { readIfExists, syncPath, writeMakingDirs } from "../team/files";

/** Writes the files that show the state. They are not fsynced before a receipt, so it tracks which still need it. */
export class Views {
  private readonly unsynced = new Set<string>();
  private readonly audit: Audit;

  constructor(audit: Audit) {
    this.audit = audit;
  }

  /** `distrust` compares what is there: after a power cut a file can have its name and no content. */
  put(view: ViewFile, distrust: boolean): void {
    if ("text" in view) writeMakingDirs(view.path, view.text);
    else this.putBlob(view, distrust);
    const dir = path.dirname(view.path);
    this.unsynced.add(view.path).add(dir).add(path.dirname(dir));
  }

  private putBlob(view: BlobFile, distrust: boolean): void {
    for (const other of view.elsewhere ?? []) {
      if (!fs.existsSync(other)) continue;
      fs.mkdirSync(path.dirname(view.path), { recursive: true });
      fs.renameSync(other, view.path);
      this.unsynced.delete(other);
      this.unsynced.add(path.dirname(other));
    }
    const held = distrust ? readIfExists(view.path) : undefined;
    const good = distrust ? held && blobId(held) === view.blob : fs.existsSync(view.path);
    if (!good) writeMakingDirs(view.path, this.audit.blob(view.blob), { mode: 0o444, tempDir: view.tempDir });
  }

  get backlog(): number {
    return this.unsynced.size;
  }

  /** Flushes files for about `ms`. True once none is left. */
  sync(ms: number): boolean {
    const until = performance.now() + ms;
    for (const file of this.unsynced) {
      if (performance.now() > until) return false;
      if (fs.existsSync(file)) syncPath(file);
      this.unsynced.delete(file);
    }
    return true;
  }
}
