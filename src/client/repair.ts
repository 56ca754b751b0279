import fs from "node:fs";
import path from "node:path";
import type { sweptRule } from "../mail/tampering";
import { fail } from "../team/errors";
import { listIfExists } from "../team/files";
import { liveHeartbeat, UNSWEPT } from "../team/heartbeat";
import { sleep } from "../team/process";
import { straysDir } from "../team/strays";
import type { Caller } from "./caller";
import { stopWriter } from "./control";
import { ask } from "./link";
import { restoreMemory } from "./memory";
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
