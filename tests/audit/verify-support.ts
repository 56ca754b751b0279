import path from "node:path";
import { expect } from "vitest";
import { Audit } from "../../src/audit/audit";
import { commitMessage } from "../../src/events/event";
import { loadOrCreateKey, loadOrCreateSigner } from "../../src/team/keys";

export async function verdictOf(t, ...flags) {
  const { code, stdout } = await t.aipass(["verify", "--json", ...flags]);
  const verdict = JSON.parse(stdout);
  expect([code, verdict.ok]).toEqual(verdict.problems.length ? [1, false] : [0, true]);
  return verdict;
}

export const kindsOf = async (t, ...flags) => (await verdictOf(t, ...flags)).problems.map(({ kind }) => kind);

export const teamKeyIn = (keys) => loadOrCreateKey(path.join(keys, "team.key"), "shop");

/** Appends a commit behind the writer's back, signed with a key from the folder `keys`, made if need be. */
export function forge(t, keys, { type, actor, data = null, signer = actor }) {
  const audit = new Audit(t.at(".aipass/audit/.git"));
  const time = new Date();
  const author = { name: actor, email: `${actor}@shop` };
  const commit = audit.stage({
    author,
    committer: author,
    time,
    message: commitMessage({ v: 1, type, at: time.toISOString(), actor, data }, "forged"),
    files: [],
    signer: loadOrCreateSigner(path.join(keys, `${signer}.key`), `${signer}@shop`, teamKeyIn(keys)),
  });
  audit.flush(() => {});
  audit.close();
  return commit;
}
