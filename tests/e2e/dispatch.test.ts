import fs from "node:fs";
import { expect, test } from "vitest";
import { teamWithClients } from "../support/clients";
import { bash } from "../support/model";
import { kill, processesWith, run, sleep } from "../support/team";
import { atRest } from "../support/waking";

const write = (file_path, content = "fixed") => ({ tool: "Write", input: { file_path, content } });
const latestId = (seen) => [...seen.matchAll(/- (\w{8}) from @\w+: /g)].at(-1)[1];
const answer = (seen) => bash(`aipass reply ${latestId(seen)} Done`);

test("refused a peer's file, an agent dispatches its owner, who fixes it and replies; the first is woken once", async () => {
  const { t, model } = await teamWithClients();
  const file = t.at("agents/web/stem.js");
  const task = await t
    .as("operator")
    .pause()
    .then(() => t.as("operator").dispatch({ to: "api", subject: "Ship it" }));
  model.scripts.api = [
    write(file),
    bash("aipass dispatch @web 'stem() is wrong' 'Please fix it'"),
    { text: "Waiting for web" },
    (seen) => bash(`aipass close ${latestId(seen)} && aipass reply ${task.id} Shipped`),
  ];
  const apiStopped = () =>
    expect.poll(async () => (await t.as("operator").runs({ agent: "api" }))[0].ended).toBeTruthy();
  model.scripts.web = [() => apiStopped().then(() => write(file)), answer];
  await t.json(["agent", "set", "web", "--model", "claude-haiku-4-5"]);
  await t.json(["resume"]);
  await atRest(t);

  expect(t.read(file)).toBe("fixed");
  const runs = (await t.json(["runs"])).reverse();
  expect(runs.map(({ agent, outcome, trust, resumed }) => `${agent} ${outcome} ${trust} ${resumed}`)).toEqual([
    "api done sandbox false",
    "web done sandbox false",
    "api done sandbox true",
  ]);
  expect(runs.map(({ tokens }) => tokens)).toEqual([3300, 3300, 2200]);
  expect(runs[2].dollars / runs[0].dollars).toBeCloseTo(2 / 3);
  expect(model.turnsOf("api").at(-1).seen).toContain("Waiting for web");
  expect(model.turnsOf("web")[0].body.model).toContain("haiku");
  expect([t.commits("guard").length, (await t.json(["inbox"])).map(({ subject }) => subject)]).toEqual([
    1,
    ["Re: Ship it"],
  ]);
});

test("an idle session in tmux is woken by a dispatch, also after a cd, and not by an email", async () => {
  const { t, model } = await teamWithClients();
  const tmux = (...args) => run("tmux", ["-S", t.at("../tmux"), ...args], { cwd: t.root, env: t.env });
  const state = async () => (await t.as("operator").status()).agents[0].state;
  await tmux("new-session", "-d", "aipass run @api -- --permission-mode acceptEdits");
  await expect.poll(state).toBe("idle");
  await t.as("web").email({ to: "api", subject: "Only news" });
  await sleep(4000);
  // A briefing that is still being made would list the dispatch too.
  await expect.poll(() => processesWith("aipass.js hook", t.root)).toEqual([]);
  expect(model.turnsOf("api")).toEqual([]);

  fs.mkdirSync(t.at("agents/api/src"));
  model.scripts.api = [bash("cd src")];
  for (const [subject, turns] of [
    ["First job", 2],
    ["Second job", 3],
  ]) {
    expect((await t.as("web").dispatch({ to: "api", subject })).wake[0].outcome).toBe("woken");
    await atRest(t);
    expect(model.turnsOf("api")).toHaveLength(turns);
    expect(model.turnsOf("api").at(-1).seen.split(subject)).toHaveLength(2);
  }
  expect([await state(), t.commits("ring").length, t.commits("run")]).toEqual(["idle", 2, []]);
  await tmux("kill-server");
  await expect.poll(state).toBe("stopped");
});

test("only a session recorded for the thread is resumed: not the human's, not for new work, not with --fresh", async () => {
  const { t, model, claude } = await teamWithClients();
  await claude("api", [bash("echo the humans own talk")]);
  const operator = t.as("operator");
  const round = async (send, words) => {
    model.scripts.api = [answer, { text: words }];
    const sent = await send();
    await atRest(t);
    return {
      id: sent.id,
      recalls: model
        .turnsOf("api")
        .at(-1)
        .seen.match(/humans own|words-\d/g),
    };
  };
  const first = await round(() => operator.dispatch({ to: "api", subject: "A" }), "words-1");
  const other = await round(() => operator.dispatch({ to: "api", subject: "B" }), "words-2");
  const follow = await round(() => operator.reply(first.id, { body: "More", dispatch: true }), "words-3");
  const fresh = await round(() => operator.reply(first.id, { body: "Anew", dispatch: true, fresh: true }), "words-4");
  expect([first, other, follow, fresh].map(({ recalls }) => recalls)).toEqual([null, null, ["words-1"], null]);
});

test("a run is guarded whatever its local settings say; listed allows only what is listed; a dispatch mid-run is heard", async () => {
  const { t, model } = await teamWithClients();
  await t.json(["agent", "set", "api", "--trust", "listed", "--commands", "node --version"]);
  const local = { disableAllHooks: true, permissions: { allow: ["Bash"], deny: ["not a (rule", ""] } };
  t.put("agents/api/.claude/settings.local.json", JSON.stringify(local));
  model.scripts.api = [
    write(t.at("agents/web/x")),
    write(t.at("agents/api/x")),
    bash("node --version"),
    bash("node -e 1"),
    answer,
    () =>
      t
        .as("web")
        .dispatch({ to: "api", subject: "One more" })
        .then(() => ({ text: "Finished" })),
    { text: "Seen, but no" },
  ];
  await t.json(["dispatch", "@api", "Go"]);
  await atRest(t);
  const results = model.results("api");
  expect(results.map(({ failed }) => failed)).toEqual([true, false, false, true, false]);
  expect(results[0].text).toContain("belongs to @web");
  expect(await t.json(["runs"])).toMatchObject([{ outcome: "unanswered", trust: "listed" }]);
  expect((await t.as("web").wait({ timeout: 0 })).body).toContain("> Seen, but no");
});

test("an overload is retried, and turns and dollars are limited", async () => {
  const { t, model } = await teamWithClients(["api"]);
  await t.json(["config", "set", "limits", '{"retrySeconds": 0, "turnsPerRun": 2}']);
  const outcomes = async (steps) => {
    model.scripts.api = steps;
    const before = (await t.json(["runs"])).length;
    await t.json(["dispatch", "@api", "Go"]);
    await atRest(t);
    return (await t.json(["runs"]))
      .reverse()
      .slice(before)
      .map(({ outcome, reason }) => `${outcome} ${reason ?? ""}`);
  };
  expect(await outcomes([{ status: 529 }, answer])).toEqual([expect.stringContaining("failed"), "done "]);
  expect(await outcomes([{ status: 401 }, answer])).toEqual([expect.stringMatching(/^failed .*401/), "done "]);
  expect(await outcomes(Array(9).fill(bash("true")))).toEqual([expect.stringContaining("turnsPerRun")]);
  await t.json(["config", "set", "agents.api.limits.dollarsPerDay", "0.001"]);
  expect((await t.json(["dispatch", "@api", "Go"])).wake).toMatchObject([{ outcome: "refused" }]);
  expect(t.commits("wake").at(-1)).toContain("dollarsPerDay");
});

test("a usage limit puts off the runtime's wakes, tells the operator once, and loses nothing", async () => {
  const { t, model } = await teamWithClients();
  const resets = Math.floor(Date.now() / 1000) + 7200;
  model.scripts.api = [{ status: 429, message: `Claude AI usage limit reached|${resets}` }, answer];
  model.scripts.web = [answer];
  await t.json(["dispatch", "@api", "Go"]);
  await expect
    .poll(async () => (await t.as("operator").status()).limited)
    .toEqual({ claude: new Date(resets * 1000).toISOString() });
  expect((await t.json(["dispatch", "@web", "Go"])).wake).toMatchObject([{ outcome: "queued" }]);
  expect(await t.json(["inbox"])).toMatchObject([{ subject: "claude has reached its usage limit" }]);
  expect(await t.as("operator").monitor.needs()).toMatchObject([{ kind: "limit" }]);
  await t.json(["resume"]);
  await atRest(t);
  expect((await t.json(["runs"])).map(({ outcome }) => outcome)).toEqual(["done", "done", "limited"]);
});

test("a run that hangs is ended and tried again, and one whose command is only slow is not", async () => {
  const { t, model } = await teamWithClients(["api"]);
  await t.json(["config", "set", "limits", '{"retrySeconds": 0, "silentMinutes": 0.1}']);
  model.scripts.api = [() => new Promise(() => {}), bash("sleep 8"), answer];
  await t.json(["dispatch", "@api", "Go"]);
  await atRest(t);
  expect(await t.json(["runs"])).toMatchObject([
    { outcome: "done" },
    { outcome: "timeout", reason: expect.stringContaining("silentMinutes") },
  ]);
});

test("a run that is killed counts its tokens' price, as an estimate", async () => {
  const { t, model } = await teamWithClients(["api"]);
  await t.json(["config", "set", "limits.retries", "0"]);
  model.scripts.api = [bash("true"), () => new Promise(() => {})];
  await t.json(["dispatch", "@api", "Go"]);
  await expect.poll(() => model.turnsOf("api")).toHaveLength(2);
  for (const pid of processesWith("--output-format", t.root)) kill(pid);
  await atRest(t);
  expect(await t.json(["runs"])).toMatchObject([{ tokens: 1100, dollars: 0.006, estimated: true }]);
  expect((await t.aipass(["digest"])).stdout).toContain("1 run: $0.01 (estimate)");
});

test("a task's run at its limit on turns goes on in its session while it commits", async () => {
  const { t, model } = await teamWithClients(["api"], { "a.txt": "" });
  await t.json(["config", "set", "limits.turnsPerRun", "2"]);
  const commit = (name) => [bash(`touch ${name} && git add ${name} && git commit -qm ${name} ${name}`), bash("true")];
  model.scripts.api = [...commit("one"), ...commit("two"), ...commit("three"), bash("aipass task done t1")];
  await t.json(["task", "add", "Long", "--owner", "@api"]);
  await atRest(t);
  const { state, cost, history } = await t.json(["task", "show", "t1"]);
  expect([state, cost.runs.length, history.map(({ step }) => step)]).toEqual([
    "done",
    4,
    ["continue", "continue", "continue", "done"],
  ]);
  expect([cost.dollars.toFixed(3), model.turnsOf("api").at(-1).seen]).toEqual([
    "0.048",
    expect.stringContaining("touch one"),
  ]);
});
