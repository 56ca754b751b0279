import type { Doubt } from "../audit/key-state";
import { fail } from "../base/errors";
import type { KeyEntry, keysRule, keysTrustRule, revokeRule, rotateRule } from "../events/keys";
import { normalName } from "../team/names";
import type { Caller } from "./caller";
import { ask } from "./link";

export function listKeys(caller: Caller): Promise<KeyEntry[]> {
  return ask<typeof keysRule>(caller, "keys", {});
}

async function keyOf(caller: Caller, member: string): Promise<KeyEntry> {
  const keys = await listKeys(caller);
  return (
    keys.find(({ name }) => name === normalName(member)) ??
    fail("The audit has no key of that name. `aipass keys list` shows them.")
  );
}

/** Replaces a member's key or, for `team`, all of them. */
export async function rotateKey(operator: Caller, member: string): Promise<KeyEntry> {
  await ask<typeof rotateRule>(operator, "keys-rotate", { member });
  return keyOf(operator, member);
}

export async function revokeKey(operator: Caller, member: string): Promise<KeyEntry> {
  await ask<typeof revokeRule>(operator, "keys-revoke", { member });
  return keyOf(operator, member);
}

/** Accepts each change of team key that nothing vouched for, and each loss of history. */
export async function acceptKeys(operator: Caller): Promise<{ accepted: Pick<Doubt, "kind" | "commit">[] }> {
  const doubts = await ask<typeof keysTrustRule>(operator, "keys-accept", {});
  return { accepted: doubts.map(({ kind, commit }) => ({ kind, commit })) };
}
