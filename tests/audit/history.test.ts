import fs from "node:fs";
import { expect, test } from "vitest";
import { makeTeam } from "../support/team";
import { forge, kindsOf, teamKeyIn } from "./verify-support";

async function stoppedTeam() {
  const t = await makeTeam(["api"]);
  for (const subject of ["one", "two"]) await t.as("operator").email({ to: "api", subject });
  await t.as("operator").status();
  await t.json(["writer", "stop"]);
  expect(await kindsOf(t)).toEqual([]);
  return { t, head: t.audit("rev-parse", "HEAD").trim() };
}

const asideIn = (t) =>
  t.audit("for-each-ref", "--format=%(objectname)", "refs/aipass/set-aside").split("\n").filter(Boolean);
const before = (t, subject) => `${t.audit("log", "-1", "--format=%H", `--grep=^mail: .*${subject}`).trim()}^`;
const unsigned = (t, parent) =>
  t.audit("update-ref", "HEAD", t.audit("commit-tree", "HEAD^{tree}", "-p", parent, "-m", "x").trim());
const remove = (t, ...files) => {
  for (const file of files) fs.rmSync(t.at(".aipass", file), { recursive: true });
};

test.each([
  ["an unsigned tail", ["signature"], (t) => unsigned(t, "HEAD")],
  ["a tail under another key", ["signature"], (t) => forge(t, t.at("other"), { type: "pause", actor: "operator" })],
  [
    "one member signing as another",
    ["signature"],
    (t) => forge(t, t.at(".aipass/keys"), { type: "pause", actor: "operator", signer: "api" }),
  ],
  [
    "a forged change of keys with its own acceptance, and no state",
    ["team-key"],
    (t) => {
      const data = { team: "shop", publicKey: teamKeyIn(t.at("other")).publicKey };
      forge(t, t.at("other"), { type: "team-key", actor: "aipass", data });
      forge(t, t.at("other"), { type: "trust", actor: "operator" });
      remove(t, "run");
    },
  ],
  [
    "a tail with forged witnesses",
    ["signature"],
    (t) => {
      const commit = forge(t, t.at("other"), { type: "pause", actor: "operator" });
      for (const file of [".aipass/run/head", ".aipass/audit/.git/aipass/head"])
        t.put(file, commit + t.read(file).slice(40));
      remove(t, "run/state.db");
    },
  ],
  ["a rollback", ["history", "planted"], (t) => t.audit("update-ref", "HEAD", before(t, "two"))],
  ["a rewrite", ["signature", "history", "planted"], (t) => unsigned(t, before(t, "two"))],
])("%s is reported, then set aside with one notice", async (_, kinds, tamper) => {
  const { t, head } = await stoppedTeam();
  tamper(t);
  const found = t.audit("rev-parse", "HEAD").trim();
  expect(await kindsOf(t)).toEqual(kinds);
  for (const step of ["start", "stop", "start"]) await t.json(["writer", step]);
  t.audit("merge-base", "--is-ancestor", head, "HEAD");
  expect([asideIn(t), t.commits("set-aside").length, t.commits("pause").length]).toEqual([[found], 1, 0]);
  expect([t.files("operator").length, t.files("api").length, await kindsOf(t, "--full")]).toEqual([1, 2, []]);
  t.fsck();
});

test("a running writer puts the branch right at its next commit", async () => {
  const t = await makeTeam(["api"]);
  unsigned(t, "HEAD");
  await t.aipass(["email", "@api", "S"]);
  await expect.poll(() => t.files("api"), { timeout: 10_000 }).toHaveLength(1);
  expect([asideIn(t).length, t.files("operator").length, await kindsOf(t)]).toEqual([1, 1, []]);
});

test("when the true commits are gone, the writer goes on, and verify reports it until it is accepted", async () => {
  const { t } = await stoppedTeam();
  remove(t, `mail/api/new/${t.files("api")[1]}`);
  t.audit("update-ref", "HEAD", before(t, "two"));
  t.audit("reflog", "expire", "--expire=now", "--all");
  t.audit("gc", "--prune=now");
  for (const step of ["start", "stop", "start"]) await t.json(["writer", step]);
  expect([t.commits("lost").length, t.files("operator").length, await kindsOf(t)]).toEqual([1, 1, ["history"]]);
  expect((await t.json(["keys", "accept"])).accepted).toMatchObject([{ kind: "lost" }]);
  expect(await kindsOf(t)).toEqual([]);
});

test("a history with no witness is taken as far as its own rules allow", async () => {
  const { t, head } = await stoppedTeam();
  unsigned(t, "HEAD");
  remove(t, "run", "keys", "mail", "audit/.git/aipass/head");
  await t.json(["writer", "start"]);
  t.audit("merge-base", "--is-ancestor", head, "HEAD");
  expect([asideIn(t).length, t.files("api").length, await kindsOf(t)]).toEqual([1, 2, ["team-key"]]);
});
