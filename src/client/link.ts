// Talking to the writer: drop a request in one's own outbox, and watch for the receipt.
import fs from "node:fs";
import path from "node:path";
import type * as v from "valibot";
import type { Rule } from "../events/feature";
import { newId } from "../message/id";
import { encodeRequest, QUEUED, type Receipt, receiptPath } from "../message/request";
import { AipassError, fail, messageOf } from "../team/errors";
import { errorCode, readJson, removeFile, writeAtomic } from "../team/files";
import { liveHeartbeat, STALE_MS } from "../team/heartbeat";
import { requireSetUp } from "../team/install";
import { makeOutbox } from "../team/layout";
import { sleep } from "../team/process";
import { outboxOf } from "../team/team";
import type { Caller } from "./caller";
import { type Launch, launchWriter } from "./launch";

const PATIENCE_MS = 60_000;

/** The request waits in the outbox. */
export interface Queued {
  queued: string;
  /** Why the writer hasn't taken it. */
  reason: string;
}

export interface Outgoing {
  type: string;
  input: unknown;
  parts?: Buffer[];
}

/** Puts a whole request into the caller's outbox, and returns its path. */
export function drop({ team, name }: Pick<Caller, "team" | "name">, id: string, ending: string, out: Outgoing): string {
  const outbox = outboxOf(team, name);
  const bytes = encodeRequest({ id, type: out.type, input: out.input, parts: out.parts ?? [] });
  const file = path.join(outbox, id + ending);
  const dir = team.agents.get(name)?.dir;
  if (dir && !fs.existsSync(dir))
    fail(`${name}'s directory ${dir} is missing. The operator's \`aipass init\` makes it.`);
  try {
    if (!fs.existsSync(outbox)) dir ? makeOutbox(dir) : fs.mkdirSync(outbox, { recursive: true });
    writeAtomic(file, bytes, { durable: ending === QUEUED });
  } catch (error) {
    fail(`Nothing was sent: ${name}'s outbox ${outbox} can't be written from here (${errorCode(error)}).`);
  }
  return file;
}

/** Returns a check to call while waiting. It starts the writer when there is none, and says when to give up, and why. */
function watchOverWriter({ team, env, name }: Caller): () => string | undefined {
  const began = performance.now();
  let launch: Launch | undefined;
  let launched = 0;
  let lastAlive = began;
  return () => {
    const now = performance.now();
    const beat = liveHeartbeat(team.paths);
    if (now - began > PATIENCE_MS)
      return beat?.ready === false ? "the writer is still recovering" : "the writer is slow";
    if (beat) {
      lastAlive = now;
      const mine = (problem: string): boolean =>
        problem.startsWith("The writer can't commit") || problem.includes(outboxOf(team, name));
      return now - began > 3000 ? beat.problems.find(mine) : undefined;
    }
    if (typeof launch?.ended === "object") return `the writer can't start. ${launch.ended.failure}`;
    if (launch && (!launch.ended || now - launched < 1000)) return undefined;
    if (launch && now - lastAlive > STALE_MS) return "the writer doesn't answer. `aipass writer stop` ends it";
    try {
      launch = launchWriter(team.root, env);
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
    const gone = !fs.existsSync(file);
    const receipt = takeReceipt(receiptPath(caller.team.paths, caller.name, id));
    if (receipt?.ok) return receipt;
    if (receipt) throw new AipassError(receipt.code, receipt.message);
    if (performance.now() - checked > 100) {
      checked = performance.now();
      // The receipt was swept or the outbox cleaned. Asking again is safe: the id is the same.
      if (gone) drop(caller, id, ".req", out);
      const reason = giveUp();
      if (reason) return { file, reason: reason.replace(/\.$/, "") };
    }
    await sleep(Math.min(1 + round / 8, 20));
  }
}

/** A rule's types, for a client that must not load the rule itself. */
type InputOf<R> = R extends Rule<infer Schema, unknown> ? v.InferInput<Schema> : never;
type AnswerOf<R extends Rule> = ReturnType<R["answer"]>;

/** For what can wait: if the writer can't be reached, the request stays in the outbox. */
export async function tell<R extends Rule>(
  caller: Caller,
  type: string,
  input: InputOf<R>,
  parts?: Buffer[],
): Promise<{ answer: AnswerOf<R> } | Queued> {
  const id = newId();
  const result = await exchange(caller, id, { type, input, parts });
  if ("answer" in result) return result as { answer: AnswerOf<R> };
  drop(caller, id, QUEUED, { type, input, parts });
  removeFile(result.file);
  return { queued: id, reason: result.reason };
}

/** For what needs its answer now: if the writer can't be reached, the request is withdrawn. */
export async function ask<R extends Rule>(caller: Caller, type: string, input: InputOf<R>): Promise<AnswerOf<R>> {
  const result = await exchange(caller, newId(), { type, input });
  if ("answer" in result) return result.answer as AnswerOf<R>;
  removeFile(result.file);
  return fail(`That needs the writer, but ${result.reason}.`);
}

/** Returns once the writer runs, has recovered and has taken up team.json. */
export async function ping(caller: Caller): Promise<void> {
  await ask(caller, "ping", {} as never);
}

/** Leaves a request for whenever a writer next looks. Starts nothing and waits for nothing. */
export function leave(caller: Pick<Caller, "team" | "name">, type: string, input: unknown): void {
  drop(caller, newId(), QUEUED, { type, input });
}
