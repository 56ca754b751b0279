import { expect, test } from "vitest";
import { judgeFor } from "../../src/features/wake/deciding";
import { endDrafts } from "../../src/features/wake/ending";
import { runEvent } from "../../src/features/wake/events";
import { activeRun, PENDING, selectWakes } from "../../src/features/wake/store";
import { newId } from "../../src/message/id";
import { rulesOf } from "../support/rules";

function team(limits = {}) {
  const t = rulesOf({ agents: { dev: {}, rev: {} }, limits });
  const pending = (agent) => selectWakes(t.context.db, `${PENDING} AND agent = ?`, agent);
  /** A run of an agent, in which `work` happens. */
  const runOf = (agent, work = () => {}) => {
    const messages = pending(agent).map(({ message }) => message);
    t.record([
      runEvent.draft("aipass", { id: newId(), agent, runtime: "claude", messages, depth: 1, trust: "sandbox" }),
    ]);
    work();
    t.record(endDrafts(t.context, activeRun(t.context.db, agent), { lastWords: "", tokens: 1, turns: 1 }));
  };
  const stuck = () => t.ask("operator", "needs").flatMap(({ kind, command }) => (kind === "stalled" ? command : []));
  return { ...t, pending, runOf, stuck };
}

test("a task that its owner or reviewer has left is listed once, until the command that it names is run", () => {
  const t = team();
  t.ask("operator", "task-add", { title: "Work", owner: "dev" });
  expect(t.stuck()).toEqual([]);
  t.runOf("dev", () => t.step("dev", "claim", "t1"));
  expect(t.stuck()).toEqual(['aipass task assign t1 @dev "Carry on"']);
  expect(t.step("operator", "assign", "t1", { to: "dev", text: "Carry on" })).toMatchObject({
    changed: true,
    state: "claimed",
  });
  expect([t.pending("dev").length, t.stuck().filter((it) => it.includes("assign"))]).toEqual([1, []]);

  t.runOf("dev", () => t.step("dev", "review", "t1", { to: "rev", commit: "a".repeat(40) }));
  t.runOf("rev");
  expect(t.stuck()).toEqual(['aipass task assign t1 @dev "Please give your verdict"']);
  t.step("operator", "assign", "t1", { to: "dev", text: "Please give your verdict" });
  expect(["dev", "rev"].map((name) => t.pending(name).length)).toEqual([0, 1]);
});

test("so is one that waits for a cancelled task, and after an hour one with no owner", () => {
  const t = team();
  for (const after of [[], ["t1"], []]) t.ask("operator", "task-add", { title: "Work", after });
  t.step("operator", "cancel", "t1");
  expect(t.stuck()).toEqual(["aipass task unblock t2"]);
  t.later(61);
  expect(t.stuck()).toEqual(["aipass task unblock t2", "aipass task assign t3 @NAME"]);
});

test("a wake that a limit refuses stays pending, and starts once the window has moved on", () => {
  const t = team({ wakesPerHour: 1 });
  t.send("operator", { to: ["dev"], dispatch: true });
  t.runOf("dev");
  expect(t.send("operator", { to: ["dev"], dispatch: true }).wake).toMatchObject([{ outcome: "refused" }]);
  t.later(61);
  expect(t.pending("dev").map((wake) => judgeFor(t.context, "dev")(wake).action)).toEqual(["start"]);
});
