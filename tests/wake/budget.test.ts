import { expect, test } from "vitest";
import { costText } from "../../src/base/cost";
import { priced } from "../../src/runtimes/prices";
import { diligent, night } from "../support/night";

const request = (model, more) => ({ model, input: 1e6, output: 1e5, cacheRead: 1e6, cacheWrite: 0, ...more });

test("tokens are priced by the longest name, the operator's first, and an unknown model is never free", () => {
  const text = (requests, own = {}) => costText(priced(requests, own));
  expect(text([request("us.anthropic.claude-haiku-4-5-20251001-v1:0")])).toBe("$1.60 (estimate)");
  expect(text([request("gpt-5.4-mini")])).toBe("$1.27 (estimate)");
  expect(text([request("gpt-5.4-mini")], { gpt: { input: 1, output: 10 } })).toBe("$3.00 (estimate)");
  expect(text([request("mine", { dollars: 2 })])).toBe("$2.00");
  expect(text([request("mine")])).toBe("unknown");
  expect(text([request("mine"), request("mine", { dollars: 2 })])).toBe("at least $2.00");
});

test("runs side by side share what is left of the day, and one that finds it all reserved waits", () => {
  const agents = Object.fromEntries([..."abcd"].map((name) => [name, {}]));
  const t = night({
    agents,
    minutes: () => 10,
    limits: { teamDollarsPerDay: 8, runsAtOnce: 0 },
    script: () => ({ sessionDollars: 1 }),
  });
  t.send("operator", { to: [..."abcd"], dispatch: true });
  t.pass(1);
  expect(t.events("run").map(({ data }) => data.reserved.dollars)).toEqual([2, 2, 2, 2]);

  const late = night({
    agents,
    minutes: () => 10,
    limits: { teamDollarsPerDay: 8 },
    script: () => ({ sessionDollars: 7.5 }),
  });
  late.send("operator", { to: ["a"], dispatch: true });
  late.pass(12);
  late.send("operator", { to: ["b", "c"], dispatch: true });
  late.pass(2);
  expect([late.runs(), late.events("run")[1].data.reserved.dollars]).toEqual([["a", "b"], 0.5]);
});

test("a task costs all its runs together, and shares a run that was for two", () => {
  const t = night({
    script: (run) => ({ ...(t.runs().length > 1 && diligent(run)), sessionDollars: 1, committed: true }),
  });
  for (let i = 0; i < 2; i++) t.add({ owner: "dev" });
  t.pass(20);
  const tasks = t.ask("operator", "tasks-since", { since: "" });
  expect(tasks[0].cost.dollars + tasks[1].cost.dollars).toBe(t.runs().length);
  expect(t.show("t1").cost).toMatchObject({ dollars: 1.5, tokens: 1500 });
});
