import { expect, test } from "vitest";
import { CREW, diligent, night } from "../support/night";

const commands = (t, kind = "stalled") => t.needs(kind).map(({ command }) => command);
const readAll = (t) => {
  for (const { data } of t.events("mail"))
    if (data.header.to.includes("operator")) t.ask("operator", "read", { id: data.header.id });
};

test("a review with no verdict is listed, whatever is read, until the command that it names is run", () => {
  let isLazy = true;
  const t = night({ script: (run) => (run.agent === "rev" && isLazy ? {} : diligent(run)) });
  t.add({ owner: "dev" });
  t.pass(120);
  readAll(t);
  expect([t.runs(), commands(t), t.needs("mail", "notice")]).toEqual([
    ["dev", "rev", "rev"],
    ['aipass task assign t1 @dev "Please give your verdict"'],
    [],
  ]);
  isLazy = false;
  t.step("operator", "assign", "t1", { to: "dev", text: "Please give your verdict" });
  expect(commands(t)).toEqual([]);
  t.pass(5);
  expect(t.show("t1").landed).toBeTruthy();
});

test("so is a task that waits for a cancelled one, and after an hour one with no owner", () => {
  const t = night();
  for (const after of [[], ["t1"], []]) t.add({ after });
  t.add({ owner: "operator" });
  t.step("operator", "cancel", "t1");
  expect(commands(t)).toEqual(["aipass task unblock t2"]);
  t.pass(61);
  expect(commands(t)).toEqual(["aipass task unblock t2", "aipass task assign t3 @NAME", "aipass task done t4"]);
});

test("an unanswered dispatch stays listed until it is woken again or dropped", () => {
  const t = night({ script: () => ({ failure: { reason: "it broke" } }) });
  const { id } = t.send("rev", { to: ["dev"], dispatch: true });
  t.pass(5);
  readAll(t);
  expect(t.needs("stalled")).toMatchObject([
    { summary: "dev hasn't answered rev: S (it broke)", command: `aipass wake ${id.slice(-8)}` },
  ]);
  expect(() => t.ask("rev", "wake-again", { id })).toThrow("Only the operator");
  expect(t.ask("operator", "wake-again", { id }).wake).toMatchObject([{ outcome: "woken" }]);
  expect(commands(t)).toEqual([]);
  t.pass(5);
  expect([t.runs(), commands(t).length]).toEqual([["dev", "dev"], 1]);
  t.ask("operator", "wake-again", { id, drop: true });
  expect(commands(t)).toEqual([]);
  expect(() => t.ask("operator", "wake-again", { id })).toThrow("no dispatch");
});

test("a limit is listed while work waits for it, and the wake goes when the window has moved on", () => {
  const t = night({
    agents: { ...CREW, dev: { limits: { wakesPerHour: 1 } } },
    script: ({ mail }) => void t.send("dev", { inReplyTo: mail[0].id }),
  });
  t.send("operator", { to: ["dev"], dispatch: true });
  t.pass(5);
  expect(t.send("operator", { to: ["dev"], dispatch: true }).wake).toMatchObject([{ outcome: "refused" }]);
  readAll(t);
  expect(commands(t, "limit")).toEqual(["aipass config set agents.dev.limits.wakesPerHour 2"]);
  t.pass(60);
  expect([t.runs(), commands(t, "limit")]).toEqual([["dev", "dev"], []]);
});
