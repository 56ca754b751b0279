import { expect, test } from "vitest";
import { rulesOf } from "../support/rules";

const team = (limits = {}, web = {}) => rulesOf({ agents: { api: {}, db: {}, web }, limits });
const outcomes = ({ wake = [] }) => wake.map(({ agent, outcome }) => `${agent} ${outcome}`);

test("email wakes nobody; a dispatch wakes its recipient, and only the closing reply wakes its sender", () => {
  const t = team();
  expect(outcomes(t.send("api", { to: ["web"] }))).toEqual([]);
  const sent = t.send("api", { to: ["web"], dispatch: true });
  expect(outcomes(sent)).toEqual(["web woken"]);
  expect(outcomes(t.send("web", { inReplyTo: sent.id, keepOpen: true }))).toEqual([]);
  expect(outcomes(t.send("web", { inReplyTo: sent.id }))).toEqual(["api woken"]);
  expect(outcomes(t.send("web", { inReplyTo: sent.id }))).toEqual([]);
  expect(t.events("wake")).toHaveLength(2);
});

test("agents that dispatch each other come to rest at wakeDepth, and the operator is told once", () => {
  const t = team({ wakeDepth: 3 });
  const chain = [t.send("api", { to: ["web"], dispatch: true })];
  for (const from of ["web", "api", "web"]) chain.push(t.send(from, { inReplyTo: chain.at(-1).id, dispatch: true }));
  expect(chain.flatMap(outcomes)).toEqual(["web woken", "api woken", "web woken", "api refused"]);
  expect(t.subjects("operator")).toEqual(["api was not woken"]);
});

test("a pause and a full house put a wake off", () => {
  const t = team({ runsAtOnce: 1 });
  expect(outcomes(t.send("api", { to: ["web", "db"], dispatch: true }))).toEqual(["web woken", "db queued"]);
  t.ask("operator", "pause", { paused: true });
  expect(outcomes(t.send("db", { to: ["api"], dispatch: true }))).toEqual(["api queued"]);
  expect(t.ask("operator", "pause", { paused: false }).waiting.sort()).toEqual(["api", "db", "web"]);
  expect(() => t.ask("api", "pause", { paused: true })).toThrow("Only the operator");
});

test("a manager is woken by the operator alone", () => {
  const t = team({}, { manager: true });
  const sent = ["api", "operator"].map((from) => t.send(from, { to: ["web"], dispatch: true }));
  expect(sent.flatMap(outcomes)).toEqual(["web skipped", "web woken"]);
});

test("a held dispatch wakes its recipient when the operator approves it", () => {
  const t = team({}, { trust: "bypass" });
  const sent = t.send("api", { to: ["web"], dispatch: true });
  expect(outcomes(sent)).toEqual(["web held"]);
  expect(outcomes(t.ask("operator", "approve", { id: sent.id }))).toEqual(["web woken"]);
});
