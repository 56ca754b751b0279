import { expect, test } from "vitest";
import { night } from "../support/night";

const answer =
  (t) =>
  ({ agent, mail }) =>
    void t().send(agent, { inReplyTo: mail[0].id });
const add = (t, timing, from = "operator") => t.ask(from, "schedule-add", { to: "dev", subject: "Look", ...timing });
const sent = (t) =>
  t.events("mail").flatMap(({ actor, at, data }) => (data.header.dispatch ? `${actor} ${at.slice(5, 16)}` : []));

test("--at dispatches once in its maker's name, and --every keeps its step and makes up what was missed once", () => {
  const t = night({ script: answer(() => t) });
  add(t, { at: "2026-01-01T00:30:00.000Z" }, "rev");
  add(t, { every: 7200 });
  t.pass(130);
  t.later(600);
  t.restart();
  t.pass(120, 10);
  expect(sent(t)).toEqual(["rev 01-01T00:30", "operator 01-01T02:00", "operator 01-01T12:20", "operator 01-01T14:00"]);
  expect(t.ask("operator", "schedule-list")).toMatchObject([{ next: "2026-01-01T16:00:00.000Z" }]);
});

test("none piles on one that is still open", () => {
  const t = night({ script: () => ({}) });
  add(t, { every: 600 });
  t.pass(60);
  expect([sent(t).length, t.ask("dev", "schedule-list")[0].last.outcome]).toEqual([1, "the last one is still open"]);
  t.ask("operator", "wake-again", { id: t.needs("stalled")[0].message, drop: true });
  t.pass(10);
  expect(sent(t)).toHaveLength(2);
});

test("a cron line follows its zone over a change of the clocks", () => {
  const t = night({ script: answer(() => t) });
  t.context.now = new Date("2026-03-28T00:00Z");
  add(t, { cron: "0 9 * * *", zone: "Europe/Paris" });
  t.pass(48 * 60, 60);
  expect(sent(t)).toEqual(["operator 03-28T08:00", "operator 03-29T07:00"]);
});

test("an agent's schedule is a loop like any other, and ends at wakeDepth", () => {
  const t = night({ limits: { wakeDepth: 3 }, script: answer(() => t) });
  add(t, { every: 600 }, "dev");
  t.pass(120);
  expect([t.runs().length, t.needs("stalled").length]).toEqual([3, 1]);
});

test("bad input is refused, and only its maker or the operator removes one", () => {
  const t = night();
  for (const [timing, words] of [
    [{}, "Give one of"],
    [{ every: 60, cron: "* * * * *" }, "Give one of"],
    [{ every: 0 }, "a second or more"],
    [{ cron: "61 * * * *" }, "five fields"],
    [{ cron: "0 0 31 2 *" }, "never comes"],
    [{ cron: "0 9 * * *", zone: "Mars/Base" }, "Mars/Base"],
    [{ every: 60, if: "true" }, "Only the operator"],
    [{ every: 60, to: "nobody" }, "no agent"],
  ])
    expect(() => add(t, timing, "rev")).toThrow(words);
  const { id } = add(t, { every: 60 }, "rev");
  expect(() => t.ask("dev", "schedule-remove", { id })).toThrow("Only @rev");
  expect(t.ask("dev2", "schedule-list")).toEqual([]);
  t.ask("rev", "schedule-remove", { id: id.slice(-8) });
  t.pass(5);
  expect(sent(t)).toEqual([]);
});
