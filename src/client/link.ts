// Talking to the writer: drop a request in one's own outbox, and watch for the receipt.

import fs from "node:fs";
import type * as v from "valibot";
import { AipassError, fail, messageOf } from "../base/errors";
import { readJson, removeFile } from "../base/files";
import { elapsed, sleep } from "../base/process";
import type { Rule } from "../events/feature";
import type { pingRule } from "../events/log";
import { newId } from "../message/id";
import { type Receipt, receiptPath } from "../message/request";
import type { Env } from "../team/find";
import { diskTrouble, type Heartbeat, liveHeartbeat, STALE_MS, STUCK } from "../team/heartbeat";
import { requireSetUp } from "../team/install";
import { clearEmptyQueued, markQueued } from "../team/queued";
import { outboxOf, type Team } from "../team/team";
import { type Launch, launchWriter } from "../writer/launch";
import type { Caller } from "./caller";
import { drop, type Outgoing } from "./outbox";

const PATIENCE_MS = 60_000;
const CHECK_MS = 100;

/** The request waits in the outbox. */
export interface Queued {
  queued: string;
  /** Why the writer hasn't taken it. */
  reason: string;
}

// A program may have hundreds of requests under way. They share these, or each would start a writer of its own.
let underWay = 0;
let lastSeen = Number.NEGATIVE_INFINITY;
let lastBeat: { root: string; at: number; beat: Heartbeat } | undefined;
let lastLaunch: { root: string; at: number; launch: Launch } | undefined;

function recentHeartbeat({ root, paths }: Team): Heartbeat | undefined {
  if (lastBeat?.root === root && elapsed() - lastBeat.at < CHECK_MS / 2) return lastBeat.beat;
  const beat = liveHeartbeat(paths);
  lastBeat = beat && { root, at: elapsed(), beat };
  return beat;
}

function sharedLaunch(root: string, env: Env): Launch {
  const fresh = lastLaunch?.root === root && elapsed() - lastLaunch.at < (lastLaunch.launch.ended ? 0 : STALE_MS);
  if (!lastLaunch || !fresh) lastLaunch = { root, at: elapsed(), launch: launchWriter(root, env) };
  return lastLaunch.launch;
}

/** Returns a check to call while waiting. It starts the writer when there is none, and says when to give up, and why. */
function watchOverWriter({ team, env, name, startsNoWriter }: Caller): () => string | undefined {
  const began = elapsed();
  let launch: Launch | undefined;
  let launched = 0;
  let lastAlive = began;
  return () => {
    const now = elapsed();
    const beat = recentHeartbeat(team);
    if (now - began > PATIENCE_MS)
      return beat?.ready === false ? "the writer is still recovering" : "the writer is slow";
    if (beat) {
      lastAlive = now;
      lastSeen = now;
      const mine = (problem: string): boolean => problem.startsWith(STUCK) || problem.includes(outboxOf(team, name));
      return now - began > 3000 ? beat.problems.find(mine) : undefined;
    }
    if (startsNoWriter) return "it is stopped. `aipass writer start` starts it";
    if (typeof launch?.ended === "object") return `the writer can't start. ${launch.ended.failure}`;
    if (launch && (!launch.ended || now - launched < 1000)) return undefined;
    const disk = launch && diskTrouble(team.paths);
    if (disk) return disk;
    if (launch && now - lastAlive > STALE_MS) return "the writer doesn't answer. `aipass writer stop` ends it";
    try {
      launch = sharedLaunch(team.root, env);
      launched = now;
      return undefined;
    } catch (error) {
      if (error instanceof AipassError) return messageOf(error);
      return "no writer is running, and none can be started from here. The operator can run `aipass writer start`";
    }
  };
}

function takeReceipt(file: string): Receipt | undefined {
  const receipt = fs.existsSync(file) ? readJson<Receipt>(file) : undefined;
  try {
    if (receipt) removeFile(file);
  } catch {
    // Inside a sandbox the folder is read-only, and the writer sweeps it.
  }
  return receipt;
}

/** The receipt was swept or the outbox cleaned. Asking again is safe: the id is the same. */
function dropAgain(caller: Caller, id: string, out: Outgoing): void {
  try {
    drop(caller, id, ".req", out);
  } catch {
    fail("The request left the outbox with no receipt, and can't be put back. `aipass log` shows whether it was done.");
  }
}

/** Waits for the answer. Without one, it gives the request's path and the reason. */
async function exchange(
  caller: Caller,
  id: string,
  out: Outgoing,
): Promise<{ answer: unknown } | { file: string; reason: string }> {
  requireSetUp(caller.team.paths);
  const file = drop(caller, id, ".req", out);
  const giveUp = watchOverWriter(caller);
  let checked = Number.NEGATIVE_INFINITY;
  for (let round = 0; ; round++) {
    const due = elapsed() - checked > CHECK_MS;
    const gone = due && round > 0 && !fs.existsSync(file);
    const receipt = takeReceipt(receiptPath(caller.team.paths, caller.name, id));
    if (receipt?.ok) return receipt;
    if (receipt) throw new AipassError(receipt.code, receipt.message);
    if (due) {
      checked = elapsed();
      if (gone) dropAgain(caller, id, out);
      const reason = giveUp();
      if (reason) return { file, reason: reason.replace(/\.$/, "") };
    }
    underWay++;
    await sleep(Math.min(1 + round / 8 + underWay / 16, 20));
    underWay--;
  }
}

/** A rule's types, for a client that must not load the rule itself. */
type InputOf<R extends Rule> = v.InferInput<R["schema"]>;
type AnswerOf<R extends Rule> = ReturnType<R["answer"]>;

/** For what can wait: if the writer can't be reached, the request stays in the outbox. */
export async function tell<R extends Rule>(
  caller: Caller,
  type: R["type"],
  input: InputOf<R>,
  parts?: Buffer[],
): Promise<{ answer: AnswerOf<R> } | Queued> {
  const id = newId();
  const result = await exchange(caller, id, { type, input, parts });
  if ("reason" in result) {
    markQueued(caller.team, caller.name, result.file);
    return { queued: id, reason: result.reason };
  }
  clearEmptyQueued(caller.team, caller.name);
  return result as { answer: AnswerOf<R> };
}

/** For what needs its answer now: if the writer can't be reached, the request is withdrawn. */
export async function ask<R extends Rule>(caller: Caller, type: R["type"], input: InputOf<R>): Promise<AnswerOf<R>> {
  const began = elapsed();
  const result = await exchange(caller, newId(), { type, input });
  if ("answer" in result) return result.answer as AnswerOf<R>;
  removeFile(result.file);
  // A writer that had read it before it stalled may still commit it.
  const doubt = lastSeen >= began ? " If it changes anything, `aipass log` shows whether it was done." : "";
  return fail(`That needs the writer, but ${result.reason}.${doubt}`);
}

/** Returns once the writer runs, has recovered and has taken up team.json. */
export async function ping(caller: Caller): Promise<void> {
  await ask<typeof pingRule>(caller, "ping", {});
}
