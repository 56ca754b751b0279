// The audit's upkeep. It runs between passes of the commit loop, and no delivery waits for it.

import { messageOf } from "../base/errors";
import type { Service, Writer } from "../events/feature";
import { Merger } from "./merger";
import { Mirrorer } from "./mirrorer";

const RETRY_MS = 10_000;

interface Upkeep {
  /** Returns how long to wait before the next round. */
  round(): Promise<number>;
}

/** One round at a time. A tick costs a look at the clock. */
function service(writer: Writer, topic: string, upkeep: Upkeep): Service {
  let due = 0;
  const run = async (): Promise<void> => {
    let wait = RETRY_MS;
    try {
      wait = await upkeep.round();
      writer.report(topic);
    } catch (error) {
      writer.report(topic, `The writer's ${topic} fails: ${messageOf(error)}`);
    }
    due = performance.now() + wait;
  };
  return {
    tick(): void {
      if (performance.now() < due) return;
      due = Number.POSITIVE_INFINITY;
      // After this pass's receipts.
      setImmediate(run);
    },
  };
}

export function upkeepServices(writer: Writer): Service[] {
  return [service(writer, "merging of packs", new Merger(writer)), service(writer, "mirroring", new Mirrorer(writer))];
}
