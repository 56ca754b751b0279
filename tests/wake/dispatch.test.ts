import fs from "node:fs";
import { expect, test } from "vitest";
import { ANSWER, atRest, CLOSE, HOLD, teamOfCommands } from "../support/waking";

const api = { as: "api" };

test("email wakes nobody; dispatch starts the owner, whose reply wakes the dispatcher once", async () => {
  const t = await teamOfCommands({ api: CLOSE, web: `pwd > where; env > env; ${ANSWER}` });
  await t.json(["email", "@web", "Only news"], api);
  await atRest(t);
  expect(t.starts()).toEqual([]);

  await t.json(["writer", "stop"]);
  const sent = await t.json(["dispatch", "@web", "SUBJECT $(touch x)", "BODY"], {
    ...api,
    env: { CLAUDECODE: "1", MINE: "1" },
  });
  expect(sent).toMatchObject({ status: "delivered", wake: [{ agent: "web", outcome: "woken" }] });
  await atRest(t);
  expect(t.starts()).toEqual(["web", "api"]);
  expect(t.read("agents/web/where").trim()).toBe(t.dirOf("web"));
  expect(t.read("agents/web/env")).toContain(`AIPASS_TEAM=${t.root}\n`);
  expect(t.read("agents/web/env")).not.toMatch(/SUBJECT|BODY|CLAUDECODE|MINE/);
  expect(await t.json(["runs"])).toMatchObject([
    { agent: "api", outcome: "done", cause: [{ from: "web" }] },
    { agent: "web", outcome: "done", cause: [{ id: sent.id }] },
  ]);
  expect(["wake", "run", "run-end"].map((type) => t.commits(type).length)).toEqual([2, 2, 2]);
});

test("a hand-written dispatch wakes too, and a hand-written reply counts as the run's answer", async () => {
  const reply = 'printf -- "---\\nin_reply_to: $AIPASS_MESSAGES\\n---\\nok" > .aipass/outbox/r.md';
  const t = await teamOfCommands({ api: {}, web: reply });
  t.put(t.outbox("api", "d.md"), "---\nto: web\nsubject: Work\ndispatch: yes\n---\n");
  await atRest(t);
  expect([t.starts(), await t.subjects("api")]).toEqual([["web"], ["Re: Work"]]);
});

test("a burst makes one wake, and fifty dispatches on a busy agent make one more", async () => {
  const t = await teamOfCommands({ api: {}, web: `${HOLD}; ${CLOSE}` });
  const burst = (n) => Promise.all(Array.from({ length: n }, () => t.as("api").dispatch({ to: "web", subject: "S" })));
  await burst(5);
  await expect.poll(t.starts).toEqual(["web"]);
  expect(new Set((await burst(50)).map(({ wake }) => wake[0].outcome))).toEqual(new Set(["queued"]));
  t.release();
  await atRest(t);
  expect((await t.operator.runs()).map(({ cause }) => cause.length)).toEqual([50, 5]);
  expect(t.starts()).toHaveLength(2);
});

test("a queued wake for mail that was dealt with is dropped", async () => {
  const t = await teamOfCommands({ web: `${HOLD}; ${CLOSE}` });
  await t.operator.dispatch({ to: "web", subject: "First" });
  await expect.poll(t.starts).toEqual(["web"]);
  await t.as("web").close((await t.operator.dispatch({ to: "web", subject: "Second" })).id);
  t.release();
  await atRest(t);
  expect(t.starts()).toEqual(["web"]);
});

test("100 dispatches that race with the end of a run strand none", async () => {
  const names = Array.from({ length: 20 }, (_, i) => `a${i}`);
  // The run leaves word as its last act, and the next dispatch is sent at that moment.
  const line = "echo $AIPASS_MESSAGES >> seen";
  const t = await teamOfCommands(Object.fromEntries(names.map((name) => [name, line])), { runsAtOnce: 0 });
  const seen = (name) =>
    fs.existsSync(t.at("agents", name, "seen")) ? t.read(`agents/${name}/seen`).trim().split(/\s+/) : [];
  const sent = await Promise.all(
    names.map(async (to) => {
      const ids = [];
      while (ids.length < 6) {
        ids.push((await t.operator.dispatch({ to, subject: "S" })).id);
        await expect.poll(() => seen(to), { interval: 5 }).toContain(ids.at(-1));
      }
      return ids;
    }),
  );
  await atRest(t);
  expect(names.map(seen)).toEqual(sent);
});

test("a manager is woken only by the operator, and not by an answer while it has no session", async () => {
  const t = await teamOfCommands({ boss: { line: CLOSE, manager: true }, web: ANSWER });
  expect((await t.as("web").dispatch({ to: "boss", subject: "S" })).wake).toMatchObject([{ outcome: "skipped" }]);
  await t.as("boss").dispatch({ to: "web", subject: "S" });
  await atRest(t);
  expect(t.starts()).toEqual(["web"]);
  await t.operator.dispatch({ to: "boss", subject: "S" });
  await atRest(t);
  expect(t.starts()).toEqual(["web", "boss"]);
});

test("--keep-open neither closes nor wakes; --dispatch asks for another round", async () => {
  const t = await teamOfCommands({ api: ANSWER, web: {} });
  const { id } = await t.json(["dispatch", "@web", "Review"], api);
  expect((await t.json(["reply", id, "On it", "--keep-open"], { as: "web" })).wake).toBeUndefined();
  await atRest(t);
  expect([t.starts(), t.files("web").length]).toEqual([[], 1]);
  await t.json(["reply", id, "Change this", "--dispatch"], { as: "web" });
  await atRest(t);
  expect([t.starts(), t.commits("wake").at(-1)]).toEqual([["api"], expect.stringContaining("web skipped")]);
});

test("two agents that always answer come to rest, by reply and by dispatch", async () => {
  const polite = await teamOfCommands({ api: ANSWER, web: ANSWER });
  await polite.as("api").dispatch({ to: "web", subject: "Thanks" });
  await atRest(polite);
  expect(polite.starts()).toEqual(["web", "api"]);

  const again = (to) => `${CLOSE}; aipass dispatch @${to} again`;
  const eager = await teamOfCommands({ api: again("web"), web: again("api") }, { wakeDepth: 3 });
  await eager.operator.dispatch({ to: "web", subject: "Go" });
  await atRest(eager);
  expect(eager.starts()).toEqual(["web", "api", "web"]);
  expect(await eager.subjects("operator")).toEqual(["api was not woken"]);
  expect((await eager.subjects("web")).at(-1)).toBe("api was not woken");
});

test("an agent that passes work on is not reported as silent, and answers when it is woken", async () => {
  const middle = `if [ -e first ]; then ${CLOSE}; aipass reply $(cat first) relayed; else echo $AIPASS_MESSAGES > first; aipass dispatch @db Help; fi`;
  const t = await teamOfCommands({ web: middle, db: ANSWER });
  await t.operator.dispatch({ to: "web", subject: "Work" });
  await atRest(t);
  expect([t.starts(), await t.subjects("operator")]).toEqual([["web", "db", "web"], ["Re: Work"]]);
});

test("ask prints the answer without waking the asker, honours more time, and exits 3 otherwise", async () => {
  const slow = `aipass reply $AIPASS_MESSAGES wait --more-time 60; sleep 6; ${ANSWER}`;
  const t = await teamOfCommands({
    api: CLOSE,
    web: `echo "$AIPASS_PROMPT" > prompt; ${slow}`,
    mute: {},
    gone: "exit 1",
  });
  const ask = (to, timeout) => t.aipass(["ask", to, "Why?", "--timeout", timeout, "--json"], api);
  const [answered, silent, failed] = await Promise.all([ask("@web", "6"), ask("@mute", "1"), ask("@gone", "80")]);
  expect(JSON.parse(answered.stdout)).toMatchObject({ from: "web", body: "done by web" });
  expect(t.read("agents/web/prompt")).toContain("waiting for your answer");
  expect([silent.code, failed.code, failed.stderr]).toEqual([3, 3, expect.stringContaining("exit 1")]);
  await atRest(t);
  expect(t.starts().sort()).toEqual(["gone", "web"]);
});

test("two agents that ask each other don't hang, even with one place to run in", async () => {
  const t = await teamOfCommands(
    {
      api: `aipass ask @web Mine? --timeout 80; echo $? >> code; aipass reply $(ls $AIPASS_TEAM/.aipass/mail/api/new/*web*) yes; ${CLOSE}`,
      web: `aipass ask @api Yours? --timeout 80; echo $? > code; ${ANSWER}`,
    },
    { runsAtOnce: 1, wakeDepth: 3 },
  );
  await t.operator.dispatch({ to: "api", subject: "Go" });
  await expect.poll(() => fs.existsSync(t.at("agents/web/code")) && t.read("agents/web/code")).toBe("0\n");
  expect(t.read("agents/api/code")).toMatch(/^3\n/);
  // Or the runs would still write while their folder is removed.
  await t.operator.uninstall();
});

test("with the writer dead for good, the sender's output and doctor both say that nobody is woken", async () => {
  const t = await teamOfCommands({ web: CLOSE });
  await t.withoutWriter(async () => {
    expect((await t.aipass(["dispatch", "@web", "S"])).stdout).toContain("nobody is woken");
    expect(await t.aipass(["doctor"])).toMatchObject({ code: 1, stdout: expect.stringContaining("Nobody is woken") });
  });
  await t.json(["writer", "start"]);
  await atRest(t);
  expect(t.starts()).toEqual(["web"]);
});

test("a runtime that can't be started is no false success", async () => {
  const t = await teamOfCommands({ web: { runtime: "claude" } });
  const { id, wake } = await t.json(["dispatch", "@web", "S"]);
  expect(wake).toEqual([
    { agent: "web", outcome: "refused", reason: expect.stringMatching(/claude is not on the PATH.*install it/) },
  ]);
  const second = await t.operator.dispatch({ to: "web", subject: "T" });
  await t.as("web").close(id);
  expect((await t.aipass(["digest"])).stdout).toContain("claude is not on the PATH");
  await t.as("web").close(second.id);
  expect((await t.aipass(["digest"])).stdout).not.toContain("claude is not on the PATH");
  expect((await t.aipass(["next"])).stdout).toContain("aipass digest");
  await expect(t.operator.view("t1")).rejects.toThrow("aipass task show t1");
  expect((await t.aipass(["agent", "add", "job", "--command", "true"])).stderr).toContain(
    "A command runs in the sandbox",
  );
});

test("aipass run opens the runtime here, and no run starts beside it", async () => {
  const t = await teamOfCommands({ web: `${HOLD}; exit 7` });
  const opened = t.aipass(["run", "@web"]);
  await expect.poll(t.starts).toEqual(["web"]);
  const { id, wake } = await t.operator.dispatch({ to: "web", subject: "S" });
  expect(wake[0].outcome).toBe("queued");
  await t.as("web").close(id);
  t.release();
  expect((await opened).code).toBe(7);
  await atRest(t);
  expect(t.starts()).toEqual(["web"]);
});

const PASS_ON = "if [ -e first ]; then aipass close $AIPASS_MESSAGES; else touch first; aipass dispatch @db Help; fi";

test.each(["true", CLOSE])("a chain whose second hop does `%s` doesn't stall in silence", async (db) => {
  const t = await teamOfCommands({ web: PASS_ON, db });
  await t.operator.dispatch({ to: "web", subject: "Work" });
  await atRest(t);
  expect([t.starts(), await t.subjects("operator")]).toEqual([["web", "db", "web"], ["No answer from web: Work"]]);
});

test.each([{ manager: true }, { trust: "bypass" }])(
  "a run that waits for a teammate with %j is not reported",
  async (db) => {
    const t = await teamOfCommands({ web: PASS_ON, db: { line: "true", ...db } });
    await t.operator.dispatch({ to: "web", subject: "Work" });
    await atRest(t);
    expect([t.starts(), (await t.subjects("operator")).join()]).toEqual([
      ["web"],
      expect.not.stringContaining("No answer"),
    ]);
  },
);

test("ask ends at once if its question is closed, or its wake refused", async () => {
  const t = await teamOfCommands({ web: CLOSE }, { wakesPerHour: 1 });
  for (const why of ["without a reply", "wakesPerHour", "wakesPerHour"]) {
    await expect(t.operator.ask("web", "Why?", { timeout: 3600 })).rejects.toThrow(why);
    if (why === "wakesPerHour") await t.operator.stop("web");
    await atRest(t);
  }
});
