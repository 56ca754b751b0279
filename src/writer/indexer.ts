import type { Writer } from "../events/feature";
import { extendIndex, indexIsBehind, lastMessage } from "../features/mail/finding";

const QUIET_MS = 1000;
const SLICE_MS = 30;

/** Extends the search index whenever no mail has come for a moment. A search does the rest itself. */
export class Indexer {
  private readonly writer: Writer;
  private seen = { seq: 0, at: 0 };

  constructor(writer: Writer) {
    this.writer = writer;
  }

  tick(): void {
    const { db } = this.writer.context();
    const seq = lastMessage(db);
    if (seq !== this.seen.seq) this.seen = { seq, at: performance.now() };
    if (performance.now() - this.seen.at < QUIET_MS || !indexIsBehind(db)) return;
    this.writer.commit((context) => {
      if (!extendIndex(context, SLICE_MS)) this.writer.lookAgain();
      return [];
    });
  }
}
