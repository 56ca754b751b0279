// Beside the commit loop: ends the leases that have run out, and keeps the tasks' files true.

import { messageOf } from "../../base/errors";
import type { Desk } from "../../events/feature";
import { SYSTEM } from "../../team/names";
import { writeFiles } from "./files";
import { doubtfulLeases, leaseOn, renewEvent, standingOf } from "./leases";
import { lockLapseDrafts } from "./locks";
import { findTask } from "./store";
import { lapseDrafts } from "./telling";

const LOOK_MS = 1000;
const RETRY_MS = 5000;

export class TaskKeeper {
  private readonly desk: Desk;
  private nextLook = 0;
  private retryAt = 0;

  constructor(desk: Desk) {
    this.desk = desk;
  }

  tick(): void {
    const now = performance.now();
    const looks = now >= this.nextLook;
    if (looks) {
      this.nextLook = now + LOOK_MS;
      this.endLeases();
    }
    if (now < this.retryAt) return;
    try {
      writeFiles(this.desk.context(), looks);
      this.desk.report("tasks");
    } catch (error) {
      this.desk.report("tasks", `The tasks' files can't be written; the tasks are safe: ${messageOf(error)}`);
      this.retryAt = now + RETRY_MS;
    }
  }

  private endLeases(): void {
    const context = this.desk.context();
    for (const { kind, name } of doubtfulLeases(context)) {
      // Read anew: one renewal covers all of a holder's leases.
      const lease = leaseOn(context.db, kind, name);
      const standing = lease && standingOf(context, lease);
      if (!lease || standing === "held") continue;
      this.desk.commit((latest) => {
        if (standing === "due") return [renewEvent.draft(SYSTEM, { agent: lease.holder })];
        return kind === "lock" ? lockLapseDrafts(latest, lease) : lapseDrafts(latest, findTask(latest.db, name));
      });
    }
  }
}
