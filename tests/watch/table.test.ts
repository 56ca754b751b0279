import { expect, test } from "vitest";
import { nextStep } from "../../src/features/watch/table";
import { checkConfig } from "../../src/team/config";

const { errors: limits } = checkConfig({ version: 1, name: "t" });
const now = new Date("2026-12-25T12:00:00Z");
const ago = (minutes) => new Date(now.getTime() - minutes * 60_000).toISOString();
const told = (minutes, more = {}) => ({
  state: "told",
  told: ago(minutes),
  reminded: ago(minutes),
  count: 100,
  ...more,
});

test.each([
  [{}, "tell"],
  [{ state: "muted" }, undefined],
  [told(29), undefined],
  [told(30), "escalate"],
  [told(30, { count: 5 }), undefined],
  [told(59, { state: "escalated" }), undefined],
  [told(60, { state: "escalated" }), "remind"],
  [told(239, { state: "escalated", reminders: 1 }), undefined],
  [told(240, { state: "escalated", reminders: 1 }), "remind"],
  [told(0, { state: "new", reopenings: 1 }), "tell"],
  [told(59, { state: "new", reopenings: 2 }), undefined],
  [told(60, { state: "new", reopenings: 2 }), "tell"],
  [told(60, { state: "new", reopenings: 3 }), undefined],
])("%j: %s", (facts, step) => {
  const error = {
    state: "new",
    count: 1,
    told: null,
    toldCount: 1,
    reminders: 0,
    reminded: null,
    reopenings: 0,
    ...facts,
  };
  expect(nextStep(error, now, limits)).toBe(step);
});
