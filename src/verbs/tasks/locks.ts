import { AipassError } from "../../base/errors";
import { elapsed, sleep } from "../../base/process";
import { age, headed } from "../../base/table";
import type { Caller } from "../../client/caller";
import { ask } from "../../client/link";
import type { acquireRule, Lock, locksRule, releaseRule } from "../../features/tasks/locks";
import * as field from "../fields";
import { defineGroup, defineVerb, withNameAsId } from "../verb";

/** Tries for `timeout` seconds. */
async function acquireLock(caller: Caller, name: string, timeout = 0, signal?: AbortSignal): Promise<Lock> {
  const deadline = elapsed() + timeout * 1000;
  for (;;) {
    signal?.throwIfAborted();
    const lock = await ask<typeof acquireRule>(caller, "lock-acquire", { name });
    if (lock.holder === caller.name) return lock;
    if (elapsed() >= deadline) {
      const held = `${lock.name} is held by @${lock.holder}, since ${lock.since}. Write to them, or`;
      throw new AipassError(timeout ? "timeout" : "refused", `${held} ${timeout ? "try again" : "add --timeout 90s"}.`);
    }
    await sleep(Math.min(500, deadline - elapsed()));
  }
}

export const verbs = [
  defineGroup({
    name: "lock",
    section: "agents",
    about: "take turns at a shared thing",
    examples: ["lock acquire staging-db"],
    toolAbout: "Take turns at a shared thing.",
  }),
  defineVerb({
    name: "lock acquire",
    access: "agent",
    about: "take a lock, for as long as you stay active; exit 3 if a wait runs out",
    examples: ["lock acquire staging-db --timeout 90s"],
    input: { name: field.text("<name>"), timeout: field.timeout(0), signal: field.signal },
    run: (caller, { name, timeout, signal }) => acquireLock(caller, name, timeout, signal),
    text: ({ name, holder, leaseUntil }) =>
      `${holder} holds ${name}${leaseUntil ? ` (until ${leaseUntil}, if inactive)` : ""}. When done: aipass lock release ${name}`,
    json: (made) => withNameAsId(made),
    method: (name: string, options?: { timeout?: number }) => ({ ...options, name }),
    tool: { fields: ["name", "timeout"] },
  }),
  defineVerb({
    name: "lock release",
    access: "agent",
    about: "give a lock up",
    examples: ["lock release staging-db"],
    input: { name: field.text("<name>") },
    run: (caller, input) => ask<typeof releaseRule>(caller, "lock-release", input),
    text: ({ name, released }) => (released ? `Released ${name}.` : `Nobody held ${name}.`),
    method: (name: string) => ({ name }),
    tool: { fields: ["name"] },
  }),
  defineVerb({
    name: "lock list",
    access: "agent",
    about: "show who holds what",
    examples: ["lock list"],
    input: { name: field.text("[name]"), limit: field.limit() },
    run: (caller, { name }) => ask<typeof locksRule>(caller, "lock-list", { name }),
    paged: true,
    text: (locks) =>
      headed(
        ["LOCK", "HOLDER", "AGE"],
        locks.map(({ name, holder, since }) => [name, holder, age(since)]),
      ) || "No lock is held.",
    method: true,
    tool: { fields: ["name", "limit"] },
  }),
];
