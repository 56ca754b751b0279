import { expect, test } from "vitest";
import { COMMIT, CREW, diligent, night } from "../support/night";

const given = (t) =>
  t.events("task").flatMap(({ data }) => (data.step === "give" ? `${data.task} ${data.set.owner}` : []));

test("ready tasks go to free agents of the role, one at a time each, by priority", () => {
  const t = night();
  expect(t.add({ role: "Developer" })).toMatchObject({ owner: "dev", wake: [{ agent: "dev", outcome: "woken" }] });
  for (const more of [{}, { priority: "low" }, { priority: "urgent", after: ["t3"] }, { priority: "high" }])
    t.add({ role: "developer", ...more });
  expect(given(t)).toEqual(["t1 dev", "t2 dev2"]);
  t.pass(30);
  expect([given(t).map((it) => it.split(" ")[0]), t.show("t4").landed]).toEqual([
    ["t1", "t2", "t5", "t3", "t4"],
    COMMIT,
  ]);
  expect(() => t.add({ role: "tester" })).toThrow("The team has: developer, reviewer");
  expect(() => t.add({ role: "developer", owner: "dev" })).toThrow("not both");
});

test("a task that is released goes to another, and not round and round", () => {
  const t = night({ script: ({ step }) => void step("release", "t1", { text: "Not for me" }) });
  t.add({ role: "developer" });
  t.pass(30);
  expect([t.runs(), t.needs("stalled").length]).toEqual([["dev", "dev2"], 1]);
});

test("no task is handed to an agent across the hold on mail", () => {
  const t = night({ agents: { ...CREW, dev: { ...CREW.dev, trust: "bypass" } } });
  expect(t.add({ role: "developer" }, "rev").owner).toBe("dev2");
});

test("a review with no name goes to the reviewer with the least to do, who is not the author", () => {
  const t = night({ agents: { dev: {}, rev: CREW.rev, rev2: CREW.rev } });
  const reviewerFor = (author) => t.step(author, "review", t.add({}).id, { commit: COMMIT }).review.reviewer;
  expect(["rev", "dev", "dev", "rev", "rev"].map(reviewerFor)).toEqual(["rev2", "rev", "rev", "rev2", "rev2"]);
});

/** A crew whose manager makes a plan when the operator asks, and calls `atEnd` when it hears how that went. */
function managed(atEnd, work = diligent, limits = {}) {
  const t = night({
    agents: { ...CREW, boss: { manager: true } },
    limits,
    script(run) {
      if (run.agent !== "boss") return work(run);
      const news = run.mail.find(({ header }) => header.kind === "plan");
      if (news) return void atEnd(t, news);
      t.add({ role: "developer" }, "boss");
      t.add({ owner: "dev2", after: ["t1"] }, "boss");
      t.send("boss", { inReplyTo: run.mail[0].id, keepOpen: true, subject: "Plan" });
    },
  });
  t.send("operator", { to: ["boss"], dispatch: true, subject: "Ship" });
  return t;
}
const report = (t, { id }) => t.send("boss", { inReplyTo: id, subject: "Report" });
const bossRuns = (t) => t.runs().filter((agent) => agent === "boss").length;

test("a manager is woken once when its tasks have landed, and its report closes the request", () => {
  const t = managed(report);
  expect(t.send("dev", { to: ["boss"], dispatch: true }).wake).toMatchObject([{ outcome: "skipped" }]);
  t.pass(30);
  t.step("operator", "merge", "t1", { commit: COMMIT, branch: "main" });
  t.pass(10);
  expect(t.runs()).toEqual(["boss", "dev", "rev", "dev2", "rev", "boss"]);
  expect(t.subjects("operator").filter((it) => !/^(Approved|Merged)/.test(it))).toEqual(["Plan", "Report"]);
  expect(t.context.db.all("SELECT * FROM owing WHERE sender != 'dev' AND member = 'boss'")).toEqual([]);
});

test("and when none can move; a new plan wakes it again, until the chain is too long", () => {
  const block = ({ step, tasks }) => void step("block", tasks[0].id, { text: "No key" });
  const once = managed(report, block);
  once.pass(60);
  expect([bossRuns(once), once.subjects("boss").at(-1)]).toEqual([2, "Stuck: Ship"]);
  const again = managed((t) => t.step("boss", "unblock", "t1"), block, { wakeDepth: 5 });
  again.pass(120);
  expect([bossRuns(again), again.needs("stalled").length > 0]).toEqual([5, true]);
});

test("agents whose runs all fail get no more of the backlog, until one run goes well", () => {
  let isBroken = true;
  const t = night({ script: (run) => (isBroken ? { failure: { reason: "No such model" } } : diligent(run)) });
  for (let i = 0; i < 10; i++) t.add({ role: "developer" });
  t.pass(120);
  expect([t.runs().length, t.needs("stalled").length]).toEqual([16, 10]);
  isBroken = false;
  t.step("operator", "assign", "t10", { to: "dev" });
  t.pass(60);
  expect(t.show("t9").landed).toBe(COMMIT);
});
