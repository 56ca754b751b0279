import { fail } from "../../base/errors";
import { headed } from "../../base/table";
import { lines } from "../../base/text";
import type { Caller } from "../../client/caller";
import { ask } from "../../client/link";
import type { KeyEntry, keysRule, keysTrustRule, revokeRule, rotateRule } from "../../events/keys";
import { normalName } from "../../team/names";
import * as field from "../fields";
import { defineGroup, defineVerb } from "../verb";

function listKeys(caller: Caller): Promise<KeyEntry[]> {
  return ask<typeof keysRule>(caller, "keys", {});
}

async function keyOf(caller: Caller, member: string): Promise<KeyEntry> {
  const keys = await listKeys(caller);
  return (
    keys.find(({ name }) => name === normalName(member)) ??
    fail("The audit has no key of that name. `aipass keys list` shows them.")
  );
}

export const verbs = [
  defineGroup({
    name: "keys",
    section: "safety",
    about: "list, rotate and revoke the keys that sign the audit",
    examples: ["keys list"],
  }),
  defineVerb({
    name: "keys list",
    access: "anyone",
    about: "show each key's fingerprint and state",
    examples: ["keys list"],
    run: listKeys,
    text: (keys) =>
      headed(
        ["NAME", "STATE", "FINGERPRINT"],
        keys.map(({ name, state, fingerprint }) => [name, state, fingerprint]),
      ),
    method: true,
  }),
  defineVerb({
    name: "keys rotate",
    access: "operator",
    about: "replace a member's key; `team` replaces every key",
    examples: ["keys rotate api", "keys rotate team"],
    input: { member: field.text("<@name|team>") },
    async run(operator, { member }) {
      await ask<typeof rotateRule>(operator, "keys-rotate", { member });
      return keyOf(operator, member);
    },
    text: ({ name, fingerprint }) => `${name} has a new key, ${fingerprint}. Earlier commits stay valid.`,
    json: (key) => ({ id: key.fingerprint, ...key }),
    method: (member: string) => ({ member }),
  }),
  defineVerb({
    name: "keys revoke",
    access: "operator",
    about: "stop a member's key from signing, and so the member from sending",
    examples: ["keys revoke api"],
    input: { member: field.text("<@name>") },
    async run(operator, { member }) {
      await ask<typeof revokeRule>(operator, "keys-revoke", { member });
      return keyOf(operator, member);
    },
    text: ({ name }) => `${name}'s key is revoked. It can send nothing until: aipass keys rotate ${name}`,
    method: (member: string) => ({ member }),
  }),
  defineVerb({
    name: "keys accept",
    access: "operator",
    about: "accept a change of team key, or a loss of history, that verify reports",
    examples: ["keys accept"],
    async run(operator) {
      const doubts = await ask<typeof keysTrustRule>(operator, "keys-accept", {});
      return { accepted: doubts.map(({ kind, commit }) => ({ kind, commit })) };
    },
    text: ({ accepted }) =>
      lines(
        accepted.map(
          ({ kind, commit }) => `Accepted the ${kind === "lost" ? "loss of history" : "new team key"} at ${commit}.`,
        ),
      ) || "Accepted the history as it stands. It records no lost key or commit.",
    method: true,
  }),
];
