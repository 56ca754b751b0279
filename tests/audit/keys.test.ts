import fs from "node:fs";
import { expect, test } from "vitest";
import { makeTeam } from "../support/team";
import { forge, kindsOf } from "./verify-support";

const printsOf = async (t) =>
  Object.fromEntries((await t.json(["keys", "list"])).map((it) => [it.name, it.fingerprint]));
const changed = (a, b) => Object.keys(b).filter((name) => a[name] !== b[name]);
const stockGitSays = (t) => [...new Set(t.audit("log", "--format=%G?").trim().split("\n"))];
const copyKeys = (t, from, to) => fs.cpSync(t.at(from), t.at(to), { recursive: true });

test("after a rotation old commits stay valid, and the old key signs nothing new", async () => {
  const t = await makeTeam(["api"]);
  await t.as("api").email({ to: "operator", subject: "before" });
  copyKeys(t, ".aipass/keys", "stolen");
  const first = await printsOf(t);
  expect((await t.aipass(["keys", "rotate", "api"], { env: { AIPASS_AGENT: "api" } })).code).toBe(1);
  for (const name of ["api", "operator", "aipass"]) await t.json(["keys", "rotate", name]);
  const second = await printsOf(t);
  expect(changed(first, second)).toEqual(["aipass", "operator", "api"]);

  await t.json(["writer", "stop"]);
  forge(t, t.at("stolen"), { type: "pause", actor: "api" });
  expect(await kindsOf(t)).toEqual(["signature"]);

  await t.json(["keys", "rotate", "team"]);
  expect(changed(second, await printsOf(t))).toEqual(["team", "aipass", "operator", "api"]);
  await t.as("api").email({ to: "operator", subject: "after" });
  expect([t.commits("pause"), await kindsOf(t, "--full"), stockGitSays(t)]).toEqual([[], [], ["G"]]);
});

test("a team rotation that stopped between its commit and its key files is completed", async () => {
  const t = await makeTeam(["api"]);
  copyKeys(t, ".aipass/keys", "old");
  const { fingerprint } = await t.json(["keys", "rotate", "team"]);
  await t.json(["writer", "stop"]);
  t.audit("update-ref", "HEAD", t.audit("log", "-1", "--format=%H", "--grep=^team-key").trim());
  fs.copyFileSync(t.at(".aipass/keys/team.key"), t.at("old/team_next.key"));
  for (const gone of ["keys", "run", "audit/.git/aipass/head"]) fs.rmSync(t.at(".aipass", gone), { recursive: true });
  copyKeys(t, "old", ".aipass/keys");
  expect([(await printsOf(t)).team, t.commits("team-key").length, await kindsOf(t)]).toEqual([fingerprint, 2, []]);
});

test("a revoked member sends nothing until its key is rotated, and blocks no queue", async () => {
  const t = await makeTeam(["api"]);
  const { id } = await t.as("operator").email({ to: "api", subject: "S" });
  expect(await t.json(["keys", "revoke", "api"])).toMatchObject({ name: "api", state: "revoked" });
  const revoked = t.audit("rev-parse", "HEAD").trim();
  expect(await t.aipass(["email", "@operator", "S"], { as: "api" })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("aipass keys rotate api"),
  });
  t.put(t.outbox("api", "a.md"), "---\nto: operator\nsubject: by hand\n---\n");
  await expect.poll(() => t.commits("refused"), { timeout: 10_000 }).toHaveLength(1);
  await t.as("api").view(id);
  expect(new Set(t.audit("log", "--format=%GS", `${revoked}..`).trim().split("\n"))).toEqual(new Set(["aipass@shop"]));

  await t.json(["keys", "rotate", "api"]);
  await t.as("api").email({ to: "operator", subject: "S" });
  expect([t.files("operator").length, await kindsOf(t), stockGitSays(t)]).toEqual([1, [], ["G"]]);
});

test("keys that were lost are replaced, which verify reports until the operator accepts", async () => {
  const t = await makeTeam(["api"]);
  await t.json(["writer", "stop"]);
  fs.rmSync(t.at(".aipass/keys"), { recursive: true });
  await t.as("api").email({ to: "operator", subject: "S" });
  expect(await kindsOf(t)).toEqual(["team-key"]);
  expect((await t.json(["keys", "accept"])).accepted).toMatchObject([{ kind: "team-key" }]);
  expect([await kindsOf(t), stockGitSays(t)]).toEqual([[], ["G"]]);
});
