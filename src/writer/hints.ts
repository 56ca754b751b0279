import path from "node:path";
import { type FSWatcher, watch } from "chokidar";

/** Says "look again" when an outbox changes. Hints may be lost, so the writer also looks on a timer. */
export class Hints {
  private readonly watchers = new Map<string, { identity: string; watcher: FSWatcher }>();
  private readonly look: (owner: string) => void;

  constructor(look: (owner: string) => void) {
    this.look = look;
  }

  /** `identity` tells a folder from one that has replaced it, which the old watch doesn't see. */
  follow(owner: string, outbox: string, identity: string): void {
    if (this.watchers.get(owner)?.identity === identity) return;
    this.forget(owner);
    // Only the folder is watched: nothing in it is followed, opened, or given a watch of its own.
    // chokidar asks with its own spelling of the path: on Windows, with forward slashes.
    const ignored = (file: string): boolean => file.length > outbox.length || path.relative(outbox, file) !== "";
    const watcher = watch(outbox, { depth: 0, followSymlinks: false, ignored });
    const look = (): void => this.look(owner);
    watcher.on("raw", look).on("ready", look).on("error", look);
    this.watchers.set(owner, { identity, watcher });
  }

  forget(owner: string): void {
    void this.watchers.get(owner)?.watcher.close();
    this.watchers.delete(owner);
  }

  keepOnly(owners: string[]): void {
    for (const owner of this.watchers.keys()) if (!owners.includes(owner)) this.forget(owner);
  }
}
