import fs from "node:fs";
import path from "node:path";
import { fail } from "../../base/errors";
import { listIfExists } from "../../base/files";
import { sleep } from "../../base/process";
import type { Caller } from "../../client/caller";
import { stopWriter } from "../../client/control";
import { ask } from "../../client/link";
import type { sweptRule } from "../../features/mail/tampering";
import { liveHeartbeat, UNSWEPT } from "../../team/heartbeat";
import { straysDir } from "../../team/strays";
import { restoreMemory } from "../knowledge/memory";
import { type Verdict, verify } from "./verify";

export interface Repaired extends Verdict {
  /** Where the files that the audit lacks are kept now. */
  strays: string[];
  /** The files of the agents' memory that were put back. */
  notes: string[];
}

/** Rebuilds every view from the audit, and then verifies, so that it never says "repaired" with the damage still there. */
export async function repair(operator: Caller): Promise<Repaired> {
  const { paths } = operator.team;
  const strays = (): string[] =>
    listIfExists(straysDir(paths)).flatMap((dir) =>
      listIfExists(path.join(straysDir(paths), dir)).map((name) => path.join(straysDir(paths), dir, name)),
    );
  const before = new Set(strays());
  // The writer deletes its own state, as only it may touch that; another command could start one at any moment.
  fs.mkdirSync(paths.run, { recursive: true });
  fs.writeFileSync(paths.rebuild, "");
  await stopWriter(operator.team);
  for (let done = false; !done; await sleep(100)) {
    done = await ask<typeof sweptRule>(operator, "swept", {}).catch((error) => {
      // A long history takes longer than a question waits.
      if (liveHeartbeat(paths)?.ready === false) return false;
      throw error;
    });
    const trouble = liveHeartbeat(paths)?.problems.find((problem) => problem.startsWith(UNSWEPT));
    if (trouble) fail(trouble);
  }
  const notes = await restoreMemory(operator);
  const verdict = await verify(operator.team, { full: true });
  return { ...verdict, strays: strays().filter((file) => !before.has(file)), notes };
}
