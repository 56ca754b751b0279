import fs from "node:fs";
import http from "node:http";
import type { AddressInfo } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { git } from "../../src/audit/mirror-git";
import { makeTeam, sleep, teamAt } from "../support/team";
import { CLOSE, HOLD, teamOfCommands } from "../support/waking";

type Team = ReturnType<typeof teamAt>;
const PATIENT = { timeout: 30_000 };
const MIRROR = "../mirror.git";

const makeMirror = (t: Team): string => t.git("init", "--bare", "-b", "main", MIRROR);
const mirrored = (t: Team): string => t.git("-C", MIRROR, "for-each-ref", "--format=%(objectname)");
const caughtUp = (t: Team): Promise<void> =>
  expect.poll(() => mirrored(t) === t.audit("rev-parse", "main"), PATIENT).toBe(true);
const problems = async (t: Team): Promise<string> => (await t.as("operator").status()).problems.join("\n");
const send = (t: Team, subject: string): Promise<{ id: string }> =>
  t.as("operator").email({ to: ["web"], subject, body: "x" });

async function mirroredTeam(): Promise<Team> {
  const t = await makeTeam([]);
  await t.as("operator").agent.add("web", { runtime: "none" });
  makeMirror(t);
  await t.json(["config", "set", "audit.mirror", MIRROR]);
  return t;
}

async function serve(answer: http.RequestListener): Promise<string> {
  const server = http.createServer(answer);
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => void server.close().closeAllConnections());
  return `127.0.0.1:${(server.address() as AddressInfo).port}`;
}

test("an outage shows with how far behind, and ends unaided; a diverged mirror is not overwritten", async () => {
  const t = await mirroredTeam();
  fs.writeFileSync(t.at(MIRROR, "hooks/pre-receive"), "#!/bin/sh\nexit 1\n", { mode: 0o755 });
  await caughtUp(t);
  await expect.poll(() => fs.existsSync(t.at(".aipass/audit/.git/aipass/mirror.json"))).toBe(true);
  fs.renameSync(t.at(MIRROR), t.at("../away"));
  for (const subject of ["one", "two"]) await send(t, subject);
  await expect.poll(() => problems(t), PATIENT).toContain("is 2 commits behind");
  expect((await t.aipass(["doctor"])).stdout).toContain("is 2 commits behind");
  fs.renameSync(t.at("../away"), t.at(MIRROR));
  await caughtUp(t);
  await expect.poll(() => problems(t), PATIENT).toBe("");

  const other = t.git("-C", MIRROR, "commit-tree", "-p", "main", "-m", "other", "main^{tree}");
  t.git("-C", MIRROR, "update-ref", "refs/heads/main", other.trim());
  await send(t, "three");
  await expect.poll(() => problems(t), PATIENT).toContain("has diverged");
  expect(mirrored(t)).toBe(other);
});

test("a URL's secret is never shown, a URL runs nothing, and a silent remote is given up", async () => {
  const t = await makeTeam([]);
  const host = await serve((_, response) => response.writeHead(401, { "WWW-Authenticate": "Basic" }).end());
  const url = `http://me:hunter2@${host}/a.git`;
  expect((await t.aipass(["config", "set", "audit.mirror", url])).stderr).toContain("must not hold credentials");
  const { stderr } = await t.aipass(["restore", url]);
  expect([stderr.includes(`http://***@${host}`), stderr.includes("hunter2")]).toEqual([true, false]);

  for (const url of [`ext::touch ${t.at("ran")}`, `--upload-pack=touch ${t.at("ran")}`])
    expect((await t.aipass(["restore", "--", url])).code).toBe(1);
  expect(fs.existsSync(t.at("ran"))).toBe(false);

  const repository = { gitDir: t.at(".aipass/audit/.git"), env: t.env, silenceMs: 300 };
  await expect(git(repository, "ls-remote", `http://${await serve(() => {})}/a.git`)).rejects.toThrow("no answer");
});

test("restore brings back mail and read states, and never replaces mail that the mirror lacks", async () => {
  const t = await mirroredTeam();
  const { id } = await send(t, "read");
  await send(t, "unread");
  await t.as("web").view(id);
  await caughtUp(t);
  await t.json(["writer", "stop"]);
  const before = [t.files("web"), t.files("web", "cur"), t.read(".aipass/team.json")];
  expect(before.slice(0, 2).map((files) => files.length)).toEqual([1, 1]);

  fs.rmSync(t.at(".aipass"), { recursive: true });
  expect(await t.json(["restore", MIRROR])).toMatchObject({
    messages: 2,
    paused: true,
    movedAside: null,
    problems: [],
  });
  expect([t.files("web"), t.files("web", "cur"), t.read(".aipass/team.json")]).toEqual(before);
  await send(t, "after");
  await caughtUp(t);
  expect((await t.aipass(["restore"])).stderr).toContain("already holds");

  const clone = teamAt(t.at("../clone"));
  clone.put(".aipass/team.json", t.read(".aipass/team.json"));
  expect((await clone.json(["status"])).problems).toEqual([
    expect.stringContaining("not set up on this machine"),
    expect.stringContaining("config accept"),
  ]);
  expect((await clone.aipass(["init"])).stderr).toContain("aipass restore");
  await send(clone, "only here");
  expect((await clone.aipass(["restore"])).stderr).toContain("mail that the mirror lacks");
  expect(clone.commits("mail")).toHaveLength(1);

  await t.json(["writer", "stop"]);
  const bare = await makeTeam([], teamAt(t.at("../bare")));
  expect(await bare.json(["restore", MIRROR])).toMatchObject({ messages: 3, movedAside: expect.any(String) });
  expect(bare.files("web")).toHaveLength(2);
  expect((await bare.json(["status"])).agents).toHaveLength(1);
});

test("a restored team starts neither a pending wake nor an unfinished run until it is resumed", async () => {
  const t = await teamOfCommands({ web: `${HOLD}; ${CLOSE}` });
  makeMirror(t);
  await t.json(["config", "set", "audit.mirror", MIRROR]);
  await t.operator.dispatch({ to: ["web"], subject: "running", body: "x" });
  await expect.poll(t.starts, PATIENT).toHaveLength(1);
  await t.operator.dispatch({ to: ["web"], subject: "pending", body: "x" });
  await caughtUp(t);
  await t.json(["writer", "stop"]);

  const other = teamAt(t.at("../other"));
  await other.json(["restore", MIRROR]);
  await expect.poll(() => other.commits("run-end"), PATIENT).toHaveLength(1);
  expect([other.commits("run").length, t.starts().length]).toEqual([1, 1]);
  expect(await other.json(["status"])).toMatchObject({ paused: true, agents: [{ run: null, wakes: { count: 2 } }] });
});

test("a commit made behind the writer's back is never pushed", async () => {
  const t = await mirroredTeam();
  await caughtUp(t);
  const forged = t.audit("commit-tree", "-p", "main", "-m", "by hand", "main^{tree}").trim();
  t.audit("update-ref", "refs/heads/main", forged);
  await sleep(2500);
  expect(mirrored(t)).not.toBe(forged);
  await send(t, "after");
  await caughtUp(t);
});

test("restore works after init has made a new audit, and says how an older team.json differs", async () => {
  const t = await mirroredTeam();
  const older = t.read(".aipass/team.json");
  await t.json(["agent", "add", "docs"]);
  await send(t, "kept");
  await caughtUp(t);
  await t.json(["writer", "stop"]);
  fs.rmSync(t.at(".aipass/audit"), { recursive: true });
  t.put(".aipass/team.json", older);
  await t.aipass(["init"]);
  await expect.poll(() => t.commits("mail")).not.toEqual([]);
  expect((await t.json(["restore", MIRROR])).problems[0]).toContain("differs from the mirror's in agents.docs");
  expect(t.files("web")).toHaveLength(1);
});
