// proper-lockfile alone lets two racers take one stale lock, and a suspended holder wake up believing it has it.
// So a writer must also be first to create the next epoch file, which it may try only once the last holder is gone.
import fs from "node:fs";
import path from "node:path";
import lockfile from "proper-lockfile";
import { createExclusive, listIfExists, removeFile } from "../base/files";
import { liveness } from "../base/process";
import { epochHolder, epochsDir, latestEpoch, thisWriter } from "../team/heartbeat";
import type { TeamPaths } from "../team/paths";

export interface Fence {
  held(): boolean;
  release(): void;
}

const LOCK = { stale: 10_000, update: 2000, realpath: false };

/** Undefined if another process is the writer. */
export function takeFence(paths: TeamPaths): Fence | undefined {
  const dir = epochsDir(paths);
  const lock = path.join(paths.run, "writer");
  for (const folder of [dir, paths.run]) fs.mkdirSync(folder, { recursive: true });

  const last = latestEpoch(paths);
  const holder = epochHolder(paths, last);
  const life = holder ? liveness(holder) : "dead";
  // Where the holder's process can't be seen, the lock's age decides.
  if (life === "alive" || (life === "unknown" && lockfile.checkSync(lock, LOCK))) return undefined;

  const epoch = String(last + 1);
  const file = path.join(dir, epoch);
  // A slow racer can create a number that has already been used and cleared away.
  if (!createExclusive(file, JSON.stringify(thisWriter(paths))) || latestEpoch(paths) !== last + 1) return undefined;
  for (const name of listIfExists(dir)) if (Number(name) <= last) removeFile(path.join(dir, name));

  const { ino } = fs.statSync(file);
  let unlock: (() => void) | undefined;
  const relock = (): void => {
    unlock = undefined;
    // The lock goes stale over a suspend; the epoch says whether anyone made use of that.
    if (!held() || !fs.existsSync(paths.run)) return;
    try {
      fs.rmSync(`${lock}.lock`, { recursive: true, force: true });
      unlock = lockfile.lockSync(lock, { ...LOCK, onCompromised: relock });
    } catch {
      // A full or read-only disk, on which nobody else can take over either.
      setTimeout(relock, LOCK.update).unref();
    }
  };
  let released = false;
  const held = (): boolean =>
    !released && fs.statSync(file, { throwIfNoEntry: false })?.ino === ino && latestEpoch(paths) === last + 1;
  relock();

  return {
    held,
    release(): void {
      if (!held()) return;
      released = true;
      unlock?.();
      fs.truncateSync(file);
    },
  };
}
