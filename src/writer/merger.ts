// Keeps the number of packs bounded, since each pass of the commit loop adds one.

import path from "node:path";
import { mergePacks } from "../audit/merge";
import { DamagedPack } from "../audit/merge-index";
import { Pace } from "../audit/merge-pace";
import { nextMerge, type Pack, smallPacks } from "../audit/merge-plan";
import { packFolder } from "../audit/pack-folder";
import { messageOf } from "../base/errors";
import { errorCode, lstatIfExists, stampOf } from "../base/files";
import type { Writer } from "../events/feature";

const LOOK_MS = 500;
const RETRY_MS = 10_000;
const BEHIND = 64;
/** A gc that was killed leaves its gc.pid behind. */
const GC_PATIENCE_MS = 600_000;

export class Merger {
  /** Left out, so that the others are still merged. */
  private readonly damaged = new Set<string>();
  /** The folder when it last needed nothing. */
  private settled = "";
  private readonly pace = new Pace();

  constructor(private readonly writer: Writer) {}

  /** Returns how long to wait before the next round. */
  async round(): Promise<number> {
    const { git } = this.writer.context().team.paths;
    try {
      await this.merge(git);
    } catch (error) {
      // A user's git has taken an input, or the team is gone.
      if (errorCode(error) === "ENOENT") return LOOK_MS;
      if (!(error instanceof DamagedPack)) {
        this.writer.report("merge", `The audit's packs can't be merged, so its files pile up: ${messageOf(error)}`);
        return RETRY_MS;
      }
      this.damaged.add(error.path);
    }
    for (const pack of this.damaged) if (!lstatIfExists(`${pack}.pack`)) this.damaged.delete(pack);
    const [pack] = this.damaged;
    this.writer.report("merge", pack && `${pack}.pack is damaged, so it isn't merged. Run \`git fsck\` in ${git}.`);
    return LOOK_MS;
  }

  private async merge(git: string): Promise<void> {
    const folder = packFolder(git);
    const { pace } = this;
    for (let stamp = stampOf(lstatIfExists(folder)); stamp !== this.settled; stamp = stampOf(lstatIfExists(folder))) {
      // Merging beside a gc is safe, but wasted, and can make the gc give up.
      if (Date.now() - (lstatIfExists(path.join(git, "gc.pid"))?.mtimeMs ?? 0) < GC_PATIENCE_MS) return;
      const packs: Pack[] = [];
      for (const pack of smallPacks(folder)) {
        if (!this.damaged.has(path.join(folder, pack.name))) packs.push(pack);
        if (pace.due) await pace.rest();
      }
      pace.behind = packs.length > BEHIND;
      const names = nextMerge(packs);
      if (!names.length) {
        this.settled = stamp;
        return;
      }
      await mergePacks(folder, names, pace);
      // Under steady load there is always a little more, and it is cheaper to let that gather.
      if (nextMerge(packs.filter(({ name }) => !names.includes(name))).length === 0) return;
    }
  }
}
