// Which outboxes to look at and when, and what is done there once a file is decided.

import { isDiskError, messageOf } from "../base/errors";
import { oneLine } from "../base/text";
import { QUEUED } from "../message/request";
import { elsewhere } from "../team/machines";
import { OPERATOR } from "../team/names";
import { otherTeamOf } from "../team/place";
import { forgetQueued } from "../team/queued";
import { members, outboxOf, type Team } from "../team/team";
import type { Outcome } from "./handle";
import type { HeartbeatFile } from "./heartbeat";
import { Hints } from "./hints";
import { type Batch, Pickup } from "./pickup";
import { clearAway, writeReceipt } from "./settle";

const BATCH_FILES = 128;

export class Outboxes {
  private readonly pickup = new Pickup();
  private readonly hints = new Hints((owner) => this.look(owner));
  private readonly due = new Set<string>();
  private readonly timers = new Map<string, NodeJS.Timeout>();

  /** `schedule` asks for another pass. */
  constructor(
    private readonly heartbeat: HeartbeatFile,
    private readonly schedule: () => void,
  ) {}

  look(owner: string): void {
    this.due.add(owner);
    this.schedule();
  }

  /** Puts in the next batch each outbox that may hold something; all of them if the team has changed. */
  rescan(team: Team, changed: boolean): void {
    this.hints.keepOnly(members(team).filter((member) => !elsewhere(team, member)));
    for (const member of members(team)) {
      if (changed || !this.pickup.isStillEmpty(outboxOf(team, member))) this.due.add(member);
    }
  }

  /** Outboxes take turns. A bounded batch lets senders prepare their next while the writer works. */
  collectBatch(team: Team): Batch[] {
    const batches: Batch[] = [];
    let files = 0;
    for (const owner of [...this.due]) {
      if (files >= BATCH_FILES) {
        this.schedule();
        break;
      }
      this.due.delete(owner);
      // A clone has the directories of other machines' agents too.
      if ((owner !== OPERATOR && !team.agents.has(owner)) || elsewhere(team, owner)) continue;
      const batch = this.collect(team, owner);
      batches.push(batch);
      files += batch.items.length;
    }
    return batches;
  }

  /** Whatever is wrong with one outbox stops no other. */
  private collect(team: Team, owner: string): Batch {
    const outbox = outboxOf(team, owner);
    try {
      const other = otherTeamOf(team.root, team.agents.get(owner)?.dir ?? team.root);
      if (other) throw new Error(`it belongs to the team in ${oneLine(other, 300)}`);
      const batch = this.pickup.collect(owner, outbox);
      // A watch would report each file that the writer itself removes, and the next look is due already.
      if (batch.identity && !batch.full) this.hints.follow(owner, outbox, batch.identity);
      else this.hints.forget(owner);
      clearTimeout(this.timers.get(owner));
      const again = (): void => {
        // A backlog that still waits is left to the next rescan.
        if (!(batch.waiting && batch.items[0]?.turn.limited)) this.look(owner);
      };
      if (batch.againInMs !== undefined) this.timers.set(owner, setTimeout(again, batch.againInMs));
      if (!batch.items.length) this.heartbeat.report(`backlog ${owner}`);
      this.heartbeat.report(`outbox ${owner}`);
      return batch;
    } catch (error) {
      this.hints.forget(owner);
      // Each pass looks again, so that the problem goes as soon as it is mended.
      this.due.add(owner);
      this.heartbeat.report(`outbox ${owner}`, `Nothing is taken from ${outbox}: ${messageOf(error)}`);
      return { items: [] };
    }
  }

  settle(team: Team, { item, receipt, waits }: Outcome): void {
    if (waits) {
      const pace = `${team.config.limits.mailPerMinute} a minute (limits.mailPerMinute)`;
      this.heartbeat.report(
        `backlog ${item.owner}`,
        `${item.owner}'s outbox holds a backlog. It is sent in order, at ${pace}.`,
      );
      return;
    }
    const topic = `receipts ${item.owner}`;
    try {
      if (receipt) writeReceipt(team.paths, item.owner, receipt.id, receipt.content);
      if (receipt) this.heartbeat.report(topic);
    } catch (error) {
      if (isDiskError(error)) throw error;
      this.heartbeat.report(
        topic,
        `What is taken from ${outboxOf(team, item.owner)} gets no receipt: ${messageOf(error)}`,
      );
    }
    try {
      if (item.name.endsWith(QUEUED)) forgetQueued(team, item.owner, item.name);
      clearAway(item);
      item.turn.open--;
    } catch {
      this.pickup.skip(item);
    }
  }
}
