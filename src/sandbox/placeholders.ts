// On Linux a sandbox can close only a path that exists, and it is open again once that is removed. So a missing one
// gets an empty folder, which git doesn't show, until the last sandbox that needs it has ended.

import fs from "node:fs";
import path from "node:path";
import { lock } from "proper-lockfile";
import { quietly } from "../base/errors";
import { listIfExists, lstatIfExists, readJson, realPath, removeFile, within, writeAtomic } from "../base/files";
import { isLinux } from "../base/platform";
import { hasEnded, type ProcessId, processId } from "../base/process";
import type { Confinement } from "./confinement";

interface Holder {
  process: ProcessId;
  folders: string[];
}

async function withHolders(dir: string, work: (holders: Map<string, Holder>) => void): Promise<void> {
  // The team was deleted.
  if (!fs.existsSync(dir)) return;
  const release = await lock(dir, { retries: { retries: 400, minTimeout: 10, maxTimeout: 50 } });
  try {
    const files = listIfExists(dir).map((name) => path.join(dir, name));
    work(new Map(files.flatMap((file) => [readJson<Holder>(file) ?? []].flat().map((it) => [file, it] as const))));
  } finally {
    await release();
  }
}

/** Returns what lets them go. `dir` is where the team's sandboxes list theirs. */
export async function holdPlaceholders(
  dir: string,
  { allowWrite, denyWrite }: Confinement,
): Promise<() => Promise<void>> {
  if (!isLinux) return async () => {};
  quietly(() => fs.mkdirSync(dir));
  const own = path.join(dir, `${process.pid}.json`);
  await withHolders(dir, (holders) => {
    const held = [...holders.values()].flatMap(({ folders }) => folders);
    const isNeeded = (file: string): boolean => {
      const stats = lstatIfExists(file);
      // Claude Code's own placeholder. The library would take it for a leftover, and remove it.
      if (stats?.isFile() && !stats.size && !(stats.mode & 0o222)) fs.chmodSync(file, 0o644);
      return stats ? held.includes(file) : true;
    };
    const folders = denyWrite
      .filter((it) => allowWrite.some((open) => within(open, it)) && realPath(it) === it)
      .filter(isNeeded);
    writeAtomic(own, JSON.stringify({ process: processId(), folders } satisfies Holder));
    for (const folder of folders) quietly(() => fs.mkdirSync(folder));
  });
  return () =>
    withHolders(dir, (holders) => {
      const ended = [...holders].filter(([file, holder]) => file === own || hasEnded(holder.process));
      for (const [file] of ended) holders.delete(file);
      const held = [...holders.values()].flatMap(({ folders }) => folders);
      for (const [file, { folders }] of ended) {
        for (const folder of folders) if (!held.includes(folder)) quietly(() => fs.rmdirSync(folder));
        removeFile(file);
      }
    });
}
