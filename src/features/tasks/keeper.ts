// Beside the commit loop: ends the leases that have run out, and keeps the tasks' files true.

import { messageOf } from "../../base/errors";
import type { Writer } from "../../events/feature";
import { SYSTEM } from "../../team/names";
import { writeFiles } from "./files";
import { doubtfulLeases, leaseOn, renewEvent, standingOf } from "./leases";
import { lockLapseDrafts } from "./locks";
import { lapseDrafts } from "./passing";
import { findTask } from "./store";

const LOOK_MS = 1000;
const RETRY_MS = 5000;

export class TaskKeeper {
  private nextLook = 0;
  private retryAt = 0;

  constructor(private readonly writer: Writer) {}

  tick(): void {
    const now = performance.now();
    const looks = now >= this.nextLook;
    if (looks) {
      this.nextLook = now + LOOK_MS;
      this.endLeases();
    }
    if (now < this.retryAt) return;
    try {
      writeFiles(this.writer.context(), looks);
      this.writer.report("tasks");
    } catch (error) {
      this.writer.report("tasks", `The tasks' files can't be written; the tasks are safe: ${messageOf(error)}`);
      this.retryAt = now + RETRY_MS;
    }
  }

  private endLeases(): void {
    const context = this.writer.context();
    for (const { kind, name } of doubtfulLeases(context)) {
      // Read anew: one renewal covers all of a holder's leases.
      const lease = leaseOn(context.db, kind, name);
      const standing = lease && standingOf(context, lease);
      if (!lease || standing === "held") continue;
      this.writer.commit((latest) => {
        if (standing === "due") return [renewEvent.draft(SYSTEM, { agent: lease.holder })];
        return kind === "lock" ? lockLapseDrafts(latest, lease) : lapseDrafts(latest, findTask(latest.db, name));
      });
    }
  }
}
