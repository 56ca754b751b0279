// The audit's upkeep. It runs between passes of the commit loop, and no delivery waits for it.

import path from "node:path";
import { messageOf } from "../base/errors";
import { lstatIfExists } from "../base/files";
import type { Service, Writer } from "../events/feature";
import { noticeDraft } from "../features/mail/events";
import { topOf } from "../team/checkout";
import { OPERATOR } from "../team/names";
import { setAside } from "../team/strays";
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

/**
 * Git never writes `commondir` in a main checkout's .git, but would take its config and hooks from where that points.
 * A sandbox can't close the name, since git fails on a placeholder there.
 */
async function removeCommonDir(writer: Writer): Promise<number> {
  const { root, paths } = writer.context().team;
  const file = path.join(topOf(root), ".git", "commondir");
  if (!lstatIfExists(path.dirname(file))?.isDirectory() || !lstatIfExists(file)) return 500;
  setAside(paths, file, "commondir");
  const body = `Something made ${file}, by which your git would have used other config and hooks. It was moved away. See what the agents did: aipass runs\n`;
  writer.commit((context) => [noticeDraft(context, [OPERATOR], "The project's .git was tampered with", body)]);
  return 500;
}

export function upkeepServices(writer: Writer): Service[] {
  return [
    service(writer, "merging of packs", new Merger(writer)),
    service(writer, "mirroring", new Mirrorer(writer)),
    service(writer, "watch on the project's .git", { round: () => removeCommonDir(writer) }),
  ];
}
