// Replaces several packs with one. It runs on the writer's thread, in slices, so it never meets a flush half done.
// It makes no folder, so it can't revive a deleted team. `clearPackLeftovers` clears up after a crash.

import { closeSync, existsSync, openSync, readdirSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { removeFile } from "../base/files";
import { isWindows } from "../base/platform";
import { copyEntries } from "./merge-copy";
import { Input, markRepeats, mergedIndex } from "./merge-index";
import { Output, syncFile } from "./merge-output";
import type { Pace } from "./merge-pace";
import { MERGE_NOTE, TEMP } from "./pack-folder";
import { packHeader } from "./pack-writer";

export async function mergePacks(folder: string, names: string[], pace: Pace): Promise<void> {
  const inputs: Input[] = [];
  for (const name of names) {
    inputs.push(new Input(join(folder, name)));
    if (pace.due) await pace.rest();
  }
  const count = await markRepeats(inputs, pace);

  const temp = join(folder, `merge-${process.pid}`);
  const pack = new Output(`${temp}.pack${TEMP}`);
  let index: Output | undefined;
  try {
    pack.add(packHeader(count));
    for (const input of inputs) await copyEntries(input, pack, pace);
    const checksum = await pack.finish();
    index = new Output(`${temp}.idx${TEMP}`);
    index.add(await mergedIndex(inputs, count, checksum, pace));
    await index.finish();
    await replace(folder, inputs, join(folder, `pack-${checksum.toString("hex")}`), [pack.file, index.file], pace);
  } finally {
    pack.close();
    index?.close();
  }
}

async function replace(
  folder: string,
  inputs: Input[],
  path: string,
  [pack, index]: [string, string],
  pace: Pace,
): Promise<void> {
  // The .keep stops a repack from deleting the output while we delete the inputs. But a repack that has already
  // listed a pack would leave out its objects for a late .keep, and delete it all the same.
  const keep = existsSync(`${path}.pack`) || existsSync(`${path}.keep`) ? undefined : `${path}.keep`;
  try {
    if (keep) {
      writeFileSync(keep, MERGE_NOTE);
      await sync(keep);
    }
    renameSync(pack, `${path}.pack`);
    renameSync(index, `${path}.idx`);
    await sync(folder);

    // It lists packs by name, so git too drops it when it removes one.
    for (const file of readdirSync(folder)) if (/^multi-pack-index(-|$)/.test(file)) removeFile(join(folder, file));
    for (const input of inputs) {
      if (input.path === path || existsSync(`${input.path}.keep`)) continue;
      // The index last: one without its pack is plainly a leftover, while the reverse may be git's work in progress.
      for (const extension of [".pack", ".rev", ".idx"]) removeFile(input.path + extension);
      if (pace.due) await pace.rest();
    }
  } finally {
    if (keep) removeFile(keep);
  }
}

/** As `syncPath`, off the writer's thread. */
async function sync(path: string): Promise<void> {
  if (isWindows) return;
  const fd = openSync(path, "r");
  await syncFile(fd).finally(() => closeSync(fd));
}
