import { expect, test } from "vitest";
import { rulesOf } from "../support/rules";

const COMMITS = ["a", "b"].map((digit) => digit.repeat(40));

function board(...tasks) {
  const t = rulesOf({ agents: { dev: {}, other: {}, reviewer: {} } });
  for (const task of tasks) t.ask("operator", "task-add", { title: "Work", ...task });
  return t;
}

test("a task has one owner, and only that one finishes it", () => {
  const t = board({});
  expect(t.step("dev", "claim", "t1")).toMatchObject({ state: "claimed", owner: "dev", changed: true });
  expect(t.step("dev", "claim", "t1").changed).toBe(false);
  expect(() => t.step("other", "claim", "t1")).toThrow("t1 is @dev's");
  expect(() => t.step("other", "done", "t1")).toThrow("t1");
  expect(t.step("dev", "done", "t1").state).toBe("done");
  expect(() => t.step("dev", "claim", "t1")).toThrow("already done");
  expect(t.events("task")).toHaveLength(3);
});

test("a task waits for those before it, and its owner is woken once, when the last has ended", () => {
  const t = board({}, {}, { owner: "other", after: ["t1", "t2"] });
  expect(() => t.step("other", "claim", "t3")).toThrow("t3 waits for t1");
  expect(() => t.step("operator", "block", "t1", { on: ["t3"] })).toThrow("t3");
  const wakes = ["t1", "t2"].map((id) => {
    t.step("dev", "claim", id);
    return t.step("dev", "done", id).wake.filter(({ agent }) => agent === "other");
  });
  expect(wakes).toMatchObject([[], [{ outcome: "woken" }]]);
  expect(t.subjects("other")).toHaveLength(1);
});

test("a review goes round until its reviewer approves the commit that was asked about", () => {
  const t = board({ owner: "dev" });
  t.step("dev", "claim", "t1");
  expect(() => t.step("dev", "review", "t1", { to: "dev", commit: COMMITS[0] })).toThrow();
  t.step("dev", "review", "t1", { to: "reviewer", commit: COMMITS[0] });
  expect(t.step("reviewer", "reject", "t1", { text: "It needs a test" })).toMatchObject({
    state: "claimed",
    owner: "dev",
  });
  expect(t.step("dev", "review", "t1", { commit: COMMITS[1] }).review).toMatchObject({
    round: 2,
    reviewer: "reviewer",
  });
  expect(() => t.step("other", "approve", "t1", { commit: COMMITS[1] })).toThrow("reviewer");
  expect(() => t.step("reviewer", "approve", "t1", { commit: COMMITS[0] })).toThrow(COMMITS[1].slice(0, 7));
  expect(t.step("reviewer", "approve", "t1", { commit: COMMITS[1] })).toMatchObject({ state: "approved", wake: [] });
  expect(t.subjects("reviewer")).toHaveLength(2);
});

test("an absent owner's claim and lock go to whoever asks next", () => {
  const t = board({});
  t.step("dev", "claim", "t1");
  t.ask("dev", "lock-acquire", { name: "db" });
  expect(t.ask("other", "lock-acquire", { name: "db" }).holder).toBe("dev");
  t.later(24 * 60);
  expect(t.step("other", "claim", "t1").owner).toBe("other");
  expect(t.ask("other", "lock-acquire", { name: "db" }).holder).toBe("other");
});

test("next puts a waiting teammate first, then dispatches, one's own tasks and ready ones", () => {
  const t = board({}, {});
  t.step("dev", "claim", "t2");
  t.send("other", { to: ["dev"], dispatch: true });
  t.send("reviewer", { to: ["dev"], dispatch: true, waits: 60 });
  expect(t.ask("dev", "next").items.map(({ kind }) => kind)).toEqual(["waiting", "dispatch", "own", "ready"]);
});
