import { expect, test } from "vitest";
import { bodyOf } from "../../src/features/mail/store";
import { COMMIT, CREW, diligent, night } from "../support/night";

const OUT_OF_TURNS = { failure: { reason: "", cut: "turns" }, session: "s" };
const stuck = (t) => t.needs("stalled").map(({ summary }) => summary);
const lastBodyTo = (t, who) =>
  bodyOf(t.context, t.events("mail").findLast(({ data }) => data.header.to.includes(who) && data.header.dispatch).data);

test("a run at its limit is continued in its session while it commits, however long the chain may be", () => {
  const t = night({
    limits: { wakeDepth: 2 },
    script: (run) => (t.runs().length < 6 ? { ...OUT_OF_TURNS, committed: true } : diligent(run)),
  });
  t.add({ owner: "dev" });
  t.pass(30);
  expect([t.runs(), t.show("t1").landed, t.subjects("operator")]).toEqual([
    [...Array(6).fill("dev"), "rev"],
    COMMIT,
    ["Approved t1: Work"],
  ]);
  expect(
    t
      .events("run")
      .map(({ data }) => data.resumes)
      .slice(0, 3),
  ).toEqual([undefined, "s", "s"]);
});

test("a dispatch that is no task is continued only with progress", () => {
  const t = night({ script: () => ({ ...OUT_OF_TURNS, committed: t.runs().length < 3 }) });
  t.send("operator", { to: ["dev"], dispatch: true });
  t.pass(30);
  expect([t.runs().length, t.subjects("operator")]).toEqual([3, ["No answer from dev: S"]]);
});

test.each([
  ["runs out of turns", OUT_OF_TURNS],
  ["fails", { failure: { reason: "exit 9" } }],
  ["only comments", {}],
])(
  "a task whose run %s goes to another of the role after two runs, then to its lead, then to the operator",
  (_, exit) => {
    const t = night({
      agents: { ...CREW, dev3: CREW.dev, lead: {} },
      script({ step }) {
        step("claim", "t1");
        if (!exit.failure) step("comment", "t1", { text: "Hm" });
        return exit;
      },
    });
    t.add({ owner: "dev" }, "lead");
    t.pass(180);
    expect(t.runs()).toEqual(["dev", "dev", "dev2", "dev2", "lead", "lead"]);
    expect(lastBodyTo(t, "dev2")).toContain(
      "@dev had it before, and did not finish. Its last words:\n> Last words of dev",
    );
    expect([t.show("t1").owner, stuck(t)]).toEqual([
      null,
      [expect.stringContaining("t1 got nowhere with dev and dev2 and lead")],
    ]);
  },
);

test("a review goes to another reviewer, and never to the author", () => {
  const t = night({ agents: { ...CREW, rev2: CREW.rev }, script: (run) => (run.agent === "rev" ? {} : diligent(run)) });
  t.add({ owner: "dev" });
  t.pass(30);
  expect([t.runs(), t.show("t1").review.reviewer, t.show("t1").landed]).toEqual([
    ["dev", "rev", "rev", "rev2"],
    "rev2",
    COMMIT,
  ]);
});

test("a task is continued also if its dispatch was closed, and tasks that only waited their turn lose nothing", () => {
  const t = night({
    script(run) {
      if (t.runs().length > 1)
        return diligent({ ...run, tasks: run.agent === "dev" ? run.tasks.slice(0, 1) : run.tasks });
      run.step("claim", "t1");
      t.ask("dev", "close", { ids: [run.mail[0].id] });
      return { committed: true };
    },
  });
  for (let i = 0; i < 4; i++) t.add({ owner: "dev" });
  t.pass(30);
  expect(["t1", "t2", "t3", "t4"].map((id) => [t.show(id).landed, t.steps(id).includes("stall")])).toEqual(
    Array(4).fill([COMMIT, false]),
  );
});

test("one that waits for an answer or a time is left alone, and keeps its claim", () => {
  const t = night({
    script(run) {
      if (t.runs().length > 1) return diligent({ ...run, tasks: [t.show("t1")] });
      run.step("claim", "t1");
      t.ask("dev", "schedule-add", { to: "dev", subject: "Again", at: "2026-01-01T05:00:00.000Z" });
    },
  });
  t.add({ owner: "dev" });
  t.pass(290, 10);
  expect([t.runs(), t.show("t1").state, stuck(t)]).toEqual([["dev"], "claimed", []]);
  t.pass(20);
  expect([t.show("t1").landed, t.show("t1").cost.runs.length]).toEqual([COMMIT, 3]);
});

test("what the operator has stopped stays stopped and listed, also once its lease has run out", () => {
  const t = night({ minutes: () => 20 });
  t.add({ role: "developer" });
  t.pass(2);
  t.step("dev", "claim", "t1");
  t.ask("operator", "stop", { agent: "dev" });
  t.pass(2);
  expect(stuck(t)).toEqual([expect.stringContaining("t1 is dev's, who has stopped")]);
  t.pass(180, 10);
  expect([t.runs(), stuck(t)]).toEqual([["dev"], ["t1 lost its owner: Work"]]);
});

test.each([
  [CREW, ["dev2", "rev"]],
  [{ dev: {}, rev: CREW.rev }, ["dev", "rev"]],
])("when a lease runs out, someone is woken to go on", (agents, runs) => {
  const t = night({ agents });
  t.step("dev", "claim", t.add({}).id);
  t.pass(70);
  expect([t.runs(), t.show("t1").landed]).toEqual([runs, COMMIT]);
});

test.each([
  [{ login: true }, "claude is not logged in"],
  [{ passing: true, remote: true }, "claude (default) can't reach its model"],
])("a login or a network that is out burns no task, is told once, and is made up", (failure, subject) => {
  let isOut = true;
  const t = night({ script: (run) => (isOut ? { failure: { reason: "No", ...failure }, tokens: 0 } : diligent(run)) });
  for (let i = 0; i < 4; i++) t.add({ role: "developer" });
  t.pass(300, 2);
  expect([t.subjects("operator"), t.needs("limit", "stalled").length]).toEqual([[subject], 1]);
  isOut = false;
  t.pass(40);
  expect([t.ask("operator", "task-list").map(({ landed }) => landed), t.needs("limit")]).toEqual([
    Array(4).fill(COMMIT),
    [],
  ]);
});

test("a usage limit on one model holds only the agents on it", () => {
  const failure = { reason: "Opus limit", limitedUntil: "2026-01-03T00:00:00.000Z", ofModel: true };
  const agents = { a: { model: "opus" }, b: { model: "opus" }, c: { model: "haiku" } };
  const t = night({ agents, script: () => ({ failure }) });
  t.send("operator", { to: ["a"], dispatch: true });
  t.pass(5);
  const { wake } = t.send("operator", { to: ["b", "c"], dispatch: true });
  expect([wake.map(({ outcome }) => outcome), t.subjects("operator")]).toEqual([
    ["queued", "woken"],
    ["claude (opus) has reached its usage limit"],
  ]);
});

test("work that lands starts a new chain, and a loop of tasks still ends", () => {
  const t = night({ limits: { wakeDepth: 2 } });
  for (let i = 0; i < 5; i++) t.add({ role: "developer", after: i ? [`t${i}`] : [] });
  t.pass(60);
  expect(t.show("t5").landed).toBe(COMMIT);
  const loop = night({
    limits: { wakeDepth: 4 },
    script({ agent, tasks, step }) {
      loop.add({ role: "developer", after: [tasks[0].id] }, agent);
      step("done", tasks[0].id);
    },
  });
  loop.add({ role: "developer" });
  loop.pass(60);
  expect([loop.runs().length, stuck(loop).length]).toEqual([4, 1]);
});

test.each([
  ["files a task that waits for its own", (t) => t.add({ role: "developer", after: ["t1"] }, "dev"), 2],
  ["files a task that only it could take", (t) => t.runs().length < 2 && t.add({ role: "developer" }, "dev"), 2],
  ["files other tasks", (t) => t.add({}, "dev"), 2],
  ["only ever commits", () => ({ committed: true }), 5],
])("an agent that %s and stops is not waited for", (_, act, runs) => {
  const t = night({
    agents: { dev: CREW.dev, rev: CREW.rev },
    script: (run) => (run.tasks[0].id === "t1" ? { committed: act(t).committed } : diligent(run)),
  });
  t.ask("dev", "schedule-add", { to: "dev", subject: "Unrelated", at: "2026-06-01T00:00:00.000Z" });
  t.pass(1);
  t.add({ owner: "dev" });
  t.pass(30);
  expect([t.show("t1").cost.runs.length, stuck(t)]).toEqual([runs, [expect.stringContaining("t1 got nowhere")]]);
});

test("last words don't get round the hold on mail", () => {
  const t = night({ agents: { dev: { accepts: ["lead"] }, lead: { trust: "bypass" } }, script: () => ({}) });
  t.add({ owner: "dev" }, "lead");
  t.pass(30);
  const bodies = (who) =>
    t.events("mail").flatMap(({ data }) => (data.header.to.includes(who) ? bodyOf(t.context, data) : []));
  expect([bodies("lead"), bodies("operator")]).toEqual([
    ["See `aipass task show t1`.\n"],
    [expect.stringContaining("Last words")],
  ]);
});
