import type { Desk } from "../events/feature";
import { extendIndex, indexIsBehind, lastMessage } from "../features/mail/finding";

const QUIET_MS = 1000;
const SLICE_MS = 30;

/** Extends the search index whenever no mail has come for a moment. A search does the rest itself. */
export class Indexer {
  private readonly desk: Desk;
  private seen = { seq: 0, at: 0 };

  constructor(desk: Desk) {
    this.desk = desk;
  }

  tick(): void {
    const { db } = this.desk.context();
    const seq = lastMessage(db);
    if (seq !== this.seen.seq) this.seen = { seq, at: performance.now() };
    if (performance.now() - this.seen.at < QUIET_MS || !indexIsBehind(db)) return;
    this.desk.commit((context) => {
      if (!extendIndex(context, SLICE_MS)) this.desk.lookAgain();
      return [];
    });
  }
}
