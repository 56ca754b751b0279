// Reads the watched logs beside the commit loop, a slice at a time, and commits what it has counted.

import type { Writer } from "../../events/feature";
import { SYSTEM } from "../../team/names";
import { teamPath } from "../../team/team";
import { Follower } from "./follower";
import { calmDrafts } from "./mail";
import { errorsEvent, positionOf } from "./store";
import { Tally } from "./tally";

const POLL_MS = 500;
/** Clean log that needs no second reading after a restart. */
const SAVE_BYTES = 64 * 1024 * 1024;

interface Watch {
  follower: Follower;
  tally: Tally;
  unsaved: number;
  /** The follower's, when it was last saved. */
  shape: string;
  /** When it lately committed. */
  commits: number[];
}

export class Watcher {
  private readonly watches = new Map<string, Watch>();
  private polled = Number.NEGATIVE_INFINITY;
  private behind = false;
  private timer: NodeJS.Timeout | undefined;

  constructor(private readonly writer: Writer) {}

  tick(): void {
    const { db, team, now } = this.writer.context();
    for (const { owner } of db.all<{ owner: string }>("SELECT owner FROM storms WHERE until <= ?", now.toISOString())) {
      this.writer.commit((context) => calmDrafts(context, owner));
    }
    for (const [name, { follower }] of this.watches) {
      const agent = team.agents.get(name);
      if (agent?.dir === follower.base && String(agent.logs) === String(follower.globs)) continue;
      follower.close();
      this.watches.delete(name);
      // Or watching again would carry on from here, through all that was logged in between.
      if (!agent?.logs.length)
        this.writer.commit(() => [
          errorsEvent.draft(SYSTEM, { source: name, position: { globs: [], cursors: [], looked: 0 }, seen: [] }),
        ]);
    }
    for (const { name, dir, logs } of team.agents.values()) {
      if (!logs.length || this.watches.has(name)) continue;
      const position = positionOf(db, name);
      const watch = {
        follower: new Follower(dir, logs, position),
        tally: new Tally(name, [dir]),
        unsaved: 0,
        shape: "",
        commits: [],
      };
      if (String(position?.globs) !== String(logs)) this.save(name, watch);
      else watch.shape = watch.follower.shape;
      this.watches.set(name, watch);
    }

    const due = performance.now() - this.polled >= POLL_MS;
    if (!this.watches.size || !(due || this.behind)) return;
    if (due) this.polled = performance.now();
    this.behind = false;
    for (const [name, watch] of this.watches) this.advance(name, watch, due);
    clearTimeout(this.timer);
    if (this.behind) this.writer.lookAgain();
    else this.timer = setTimeout(this.writer.lookAgain, POLL_MS + 1);
  }

  private advance(name: string, watch: Watch, rescan: boolean): void {
    const context = this.writer.context();
    const { follower, tally } = watch;
    if (rescan) follower.rescan();
    const { bytes, more } = follower.read((error, file) =>
      tally.add(context, error, teamPath(context.team.root, file)),
    );
    this.behind ||= more;
    watch.unsaved += bytes;

    // The more often errors come, the more of them share a commit: about three a minute in the long run.
    const now = performance.now();
    watch.commits = watch.commits.filter((at) => now - at < 600_000);
    const rested = now - (watch.commits.at(-1) ?? Number.NEGATIVE_INFINITY) >= watch.commits.length * POLL_MS;
    if (rested && (tally.sightings.length || watch.unsaved > SAVE_BYTES || watch.shape !== follower.shape))
      this.save(name, watch);
  }

  private save(source: string, watch: Watch): void {
    try {
      this.writer.commit(() => [
        errorsEvent.draft(SYSTEM, { source, position: watch.follower.position, seen: watch.tally.sightings }),
      ]);
    } catch (error) {
      // The commit may or may not have happened. Starting again from the audit's position is right either way.
      watch.follower.close();
      this.watches.delete(source);
      throw error;
    }
    Object.assign(watch, {
      tally: new Tally(source, [watch.follower.base]),
      unsaved: 0,
      shape: watch.follower.shape,
      commits: [...watch.commits, performance.now()],
    });
  }
}
