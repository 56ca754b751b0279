import fs from "node:fs";
import { expect, test } from "vitest";
import { needsOf } from "../../src/features/monitor/needs";
import { wavOf } from "../../src/features/monitor/sounder";
import { loadTeam } from "../../src/team/team";
import { TABLES } from "../../src/writer/features";
import { State } from "../../src/writer/state";
import { worldOf } from "../../src/writer/world";
import { fire, write } from "../support/session";
import { emptyFolder, library, makeTeam } from "../support/team";
import { ANSWER, atRest, HOLD, teamOfCommands } from "../support/waking";

const linesOf = (t, file) => (fs.existsSync(t.at(file)) ? t.read(file).split("\n").slice(0, -1) : []);
const told = (t) => linesOf(t, "../told").map((line) => JSON.parse(line));

test("the digest has what waits, then each run with its commits; each thing alerts once, also after a rebuild", async () => {
  const commit = "echo x > f; git add f; git commit -qm Draft; git commit -q --amend -m 'Fix the parser'";
  const t = await teamOfCommands({
    api: `${commit}; ${ANSWER}`,
    search: "exit 3",
    docs: "",
    deploy: { trust: "bypass" },
  });
  t.git("init", "-q");
  for (const key of ["user.name", "user.email"]) t.git("config", key, "t");
  t.git("commit", "-q", "--allow-empty", "-m", "Not a run's");
  await t.operator.config.set("limits.wakesPerHour", 1);
  await t.operator.config.set("notify.command", "cat >> ../told");
  await t.operator.agent.add("web");
  expect((await t.aipass(["digest"])).stdout).toMatch(/^Since .* 0 stuck. No runs.\n\nNothing waits for you/);

  const docs = t.as("docs");
  await docs.dispatch({ to: "api", subject: "Dotted names" });
  await atRest(t);
  await docs.dispatch({ to: "api", subject: "One too many" });
  await t.operator.dispatch({ to: "search", subject: "Reindex" });
  // The wake that api was refused stays pending.
  await expect.poll(() => t.commits("run-end")).toHaveLength(2);
  const question = await docs.dispatch({ to: "operator", subject: "Drop v1?" });
  const held = await docs.email({ to: "deploy", subject: "Unseen words" });
  await t.operator.task.add("Translate");
  await docs.task.claim("t1");
  await docs.task.block("t1", { text: "No glossary" });
  await docs.email({ to: "operator", subject: "For your eyes" });
  await expect.poll(() => told(t).length).toBe(6);
  await fire(t, "web", "PermissionRequest");
  await t.operator.view(question.id);

  const digest = await t.json(["digest", "--since", "1h"]);
  expect(digest.needs.map(({ kind, summary }) => `${kind} ${summary}`)).toEqual([
    "prompt web's session waits at a permission prompt",
    "question docs: Drop v1?",
    "held Mail from docs to deploy is held",
    "limit api is not woken: it has been woken too often this hour (limits.wakesPerHour is 1)",
    "stalled search hasn't answered operator: Reindex (its command ended with exit 3)",
    "stalled t1 is blocked: Translate (No glossary)",
    "mail docs: For your eyes",
  ]);
  await fire(t, "web", "SessionEnd");
  expect(digest.runs).toMatchObject([
    {
      agent: "api",
      outcome: "done",
      commits: [{ commit: t.git("rev-parse", "HEAD").trim(), subject: "Fix the parser" }],
    },
    { agent: "search", outcome: "failed", commits: [] },
  ]);
  expect((await t.aipass(["digest"])).stdout).toMatch(
    /^Since .*3 stuck. 2 runs: cost unknown[\s\S]*Waiting for you \(3\)[\s\S]*Fix the parser[\s\S]*exit 3/,
  );
  expect((await t.operator.digest({ since: "2999-01-01" })).runs).toEqual([]);
  expect((await t.aipass(["digest", "--since", "dawn"])).code).toBe(2);
  expect(told(t)).toEqual(expect.arrayContaining(digest.needs.slice(1).map((need) => ({ team: "shop", ...need }))));

  await t.json(["writer", "stop"]);
  fs.rmSync(t.at(".aipass/run"), { recursive: true });
  await t.operator.reply(question.id, { body: "Yes" });
  await t.operator.approve(held.id);
  await t.operator.task.unblock("t1");
  await docs.email({ to: "operator", subject: "Last" });
  await expect.poll(() => told(t).at(-1).summary).toBe("docs: Last");
  expect(told(t)).toHaveLength(7);
  expect((await t.operator.monitor.needs()).map(({ kind }) => kind)).toEqual(["limit", "stalled", "mail", "mail"]);
});

test("a pulled notify.command waits; a hung one delays no mail; a failed one shows; a forgotten dispatch stalls", async () => {
  const t = await makeTeam();
  const operator = t.as("operator");
  t.editConfig((config) => {
    config.notify = { command: `cat >> ../told; ${HOLD.replaceAll("$AIPASS_TEAM", t.root)}; exit 4` };
  });
  await t.as("api").email({ to: "operator", subject: "First" });
  expect((await operator.status()).pending.map(({ key }) => key.join("."))).toEqual(["notify.command"]);
  expect(told(t)).toEqual([]);
  await t.json(["config", "accept"]);
  await expect.poll(() => told(t).length).toBe(1);
  expect((await t.as("api").email({ to: "operator", subject: "Second" })).status).toBe("delivered");
  t.put("../released", "");
  await expect.poll(() => told(t).map(({ summary }) => summary)).toEqual(["api: First", "api: Second"]);
  await expect.poll(async () => (await operator.status()).problems.join()).toContain("ended with exit code 4");

  await fire(t, "web", "UserPromptSubmit");
  await t.as("api").dispatch({ to: "web", subject: "Never answered" });
  await fire(t, "web", "PostToolBatch");
  await fire(t, "web", "Stop");
  await atRest(t);
  await t.json(["writer", "stop"]);
  const team = loadTeam(t.root);
  const db = State.open(team.paths.state, TABLES);
  const stalledAfter = (minutes) =>
    needsOf({ db, team, world: worldOf(team), now: new Date(Date.now() + minutes * 60_000) })
      .filter(({ kind }) => kind === "stalled")
      .map(({ summary }) => summary);
  expect([stalledAfter(50), stalledAfter(70)]).toEqual([[], ["web hasn't answered api: Never answered"]]);
  db.close();
});

test("sound is off until asked for, goes to the first player that works, and with none is only a note", async () => {
  const t = emptyFolder();
  // None of this machine's own players.
  t.env.PATH = t.at("../players");
  fs.mkdirSync(t.env.PATH);
  for (const name of ["sh", "cat"]) fs.symlinkSync(`/bin/${name}`, `${t.env.PATH}/${name}`);
  await library().initTeam({ cwd: t.root, env: t.env });
  await t.as("operator").agent.add("web", { sandbox: false });
  const player = (name, script) => {
    t.put(`../players/${name}`, `#!/bin/sh\n${script}\n`);
    fs.chmodSync(t.at(`../players/${name}`), 0o755);
  };
  const played = () => linesOf(t, "../played").map((file) => file.match(/(\w+)\.wav$/)[1]);
  player("paplay", "exit 1");
  player("aplay", 'echo "$2" >> ../played');
  await t.as("web").email({ to: "operator", subject: "In silence" });
  expect(await t.json(["sound"])).toMatchObject({ on: false });

  expect((await t.aipass(["sound", "on"])).stdout).toMatch(/^Sound is on, through .*paplay/);
  await write(t, "web", "agents/web/own.ts");
  await expect.poll(played).toEqual(["tool"]);
  await t.as("web").email({ to: "operator", subject: "Heard" });
  await expect.poll(played).toEqual(["tool", "mail"]);
  await write(t, "web", "elsewhere.ts");
  await expect.poll(played).toEqual(["tool", "mail", "refusal"]);
  const wav = fs.readFileSync(linesOf(t, "../played")[1]);
  expect(wav).toEqual(wavOf("mail"));
  expect([wav.toString("latin1", 8, 16), wav.readUInt32LE(24), wav.readUInt32LE(40)]).toEqual([
    "WAVEfmt ",
    22_050,
    wav.length - 44,
  ]);

  for (const name of ["paplay", "aplay"]) fs.rmSync(t.at("../players", name));
  const { ok, checks } = await t.json(["doctor"]);
  expect([ok, checks.find(({ name }) => name === "sound").result]).toEqual([true, "note"]);
  expect(await t.as("operator").sound(false)).toEqual({ on: false, player: null });
  expect((await t.aipass(["sound", "loud"])).code).toBe(2);
});
