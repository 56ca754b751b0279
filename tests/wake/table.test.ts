import fc from "fast-check";
import { expect, test } from "vitest";
import { wakeVerdict } from "../../src/features/wake/table";
import { checkConfig } from "../../src/team/config";

const { limits } = checkConfig({ version: 1, name: "t" });
const none = { dollars: 0, tokens: 0 };
const manager = { manager: true, runtime: "claude" };
const BASE = {
  cause: "dispatch",
  wakesManager: false,
  agent: { manager: false, runtime: "claude" },
  session: "stopped",
  running: false,
  rung: false,
  paused: false,
  depth: 1,
  wakesThisHour: 0,
  runsNow: 0,
  spent: none,
  teamSpent: none,
  limits,
};

test.each([
  [{}, "woken start"],
  [{ cause: "answer" }, "woken start"],
  [{ session: "idle" }, "woken ring"],
  [{ session: "idle", rung: true, wakesThisHour: 20 }, "woken tell"],
  [{ session: "working" }, "queued tell"],
  [{ session: "waiting" }, "queued tell"],
  [{ running: true }, "queued tell"],
  [{ running: true, session: "idle" }, "queued tell"],
  [{ agent: undefined }, "skipped"],
  [{ agent: { manager: false, runtime: "none" } }, "skipped"],
  [{ agent: manager }, "skipped"],
  [{ agent: manager, session: "idle" }, "skipped"],
  [{ agent: manager, wakesManager: true }, "woken start"],
  [{ agent: manager, cause: "answer" }, "skipped"],
  [{ agent: manager, cause: "answer", wakesManager: true }, "skipped"],
  [{ agent: manager, cause: "answer", session: "idle" }, "woken ring"],
  [{ depth: 10 }, "woken start"],
  [{ depth: 11 }, "refused"],
  [{ depth: 11, session: "working" }, "refused"],
  [{ depth: 11, limits: { ...limits, wakeDepth: 0 } }, "woken start"],
  [{ wakesThisHour: 19 }, "woken start"],
  [{ wakesThisHour: 20 }, "refused"],
  [{ wakesThisHour: 20, session: "idle" }, "refused"],
  [{ spent: { ...none, dollars: 10 } }, "refused"],
  [{ spent: { ...none, tokens: 2_000_000 } }, "refused"],
  [{ teamSpent: { ...none, dollars: 25 } }, "refused"],
  [{ teamSpent: { ...none, tokens: 5_000_000 } }, "refused"],
  [{ runsNow: 3 }, "queued"],
  [{ runsNow: 3, session: "idle" }, "woken ring"],
  [{ outage: "later" }, "queued"],
  [{ delay: "back-off" }, "queued"],
  [{ obstacle: "no client" }, "refused"],
])("%j: %s", (facts, expected) => {
  const { outcome, action = "" } = wakeVerdict({ ...BASE, ...facts });
  expect(`${outcome} ${action}`.trim()).toBe(expected);
});

test("nothing happens while paused, and no run starts beside a run or a session", () => {
  const facts = fc.record({
    cause: fc.constantFrom("dispatch", "answer"),
    agent: fc.constantFrom(BASE.agent, manager),
    session: fc.constantFrom("stopped", "idle", "working", "waiting"),
    ...Object.fromEntries(["wakesManager", "running", "rung", "paused"].map((name) => [name, fc.boolean()])),
  });
  const holds = (it) => {
    const { action } = wakeVerdict({ ...BASE, ...it });
    if (it.paused) expect(action).toBeUndefined();
    if (it.running || it.session !== "stopped") expect(action).not.toBe("start");
  };
  fc.assert(fc.property(facts, holds), { seed: 4, numRuns: 1000 });
});
