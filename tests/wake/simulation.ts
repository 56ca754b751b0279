// A seeded night. At every step it holds the rule: each unfinished task and open dispatch is being worked on, will be by
// itself, or is in the operator's list with a command. It judges that from the events, and from what the operator can see.
import { expect } from "vitest";
import { spent } from "../../src/features/wake/budget";
import { activeRun, hasPending, selectRuns } from "../../src/features/wake/store";
import { diligent, night } from "../support/night";

const AGENTS = {
  ...Object.fromEntries(["dev1", "dev2", "dev3"].map((name) => [name, { roleName: "developer" }])),
  rev1: { roleName: "reviewer" },
  rev2: { roleName: "reviewer", model: "opus" },
};
const LIMITS = { teamDollarsPerDay: 60, dollarsPerDay: 20, runsAtOnce: 3 };
/** The dollars of one request, by which a run can pass its share. */
const REQUEST = 0.05;

function randomOf(seed) {
  let state = seed * 7919 + 1;
  return () => {
    state = (state * 48_271) % 2_147_483_647;
    return state / 2_147_483_647;
  };
}

const spend = (dollars) => ({ requests: [{ input: 0, output: 0, cacheRead: 0, cacheWrite: 0, dollars }] });

function faultsOf(now) {
  const fail = (failure) => ({ failure: { reason: "it failed", ...failure } });
  const free = { tokens: 0, requests: [] };
  return [
    fail({ passing: true }),
    fail({}),
    { ...fail({}), cut: "silent" },
    { ...fail({}), cut: "timeout" },
    { ...fail({ cut: "turns" }), committed: true },
    fail({ cut: "turns" }),
    { ...fail({ passing: true, remote: true }), ...free },
    { ...fail({ login: true }), ...free },
    { ...fail({ limitedUntil: new Date(now.getTime() + 3_600_000).toISOString(), ofModel: true }), ...free },
    // No verdict, or no request for a review.
    {},
    {},
  ];
}

/** `before` is what the last step gave. What has only just come free is taken up in the writer's next pass. */
function expectRule(t, tasks, before) {
  const { db } = t.context;
  const needs = t.ask("operator", "needs");
  const listed = (test) => needs.some((need) => test(need) && need.command);
  const busy = Object.keys(AGENTS).filter((agent) => activeRun(db, agent) || hasPending(db, agent));
  const limited = listed(({ kind }) => kind === "limit");
  const running = selectRuns(db, "ended IS NULL");
  const promised = spent(db, t.context.now, null).dollars + running.reduce((sum, run) => sum + run.reserved.dollars, 0);
  const isFull =
    running.length >= LIMITS.runsAtOnce || (running.length > 0 && promised > LIMITS.teamDollarsPerDay - 0.001);
  const holds = ({ id, state, owner, review, check, blockedBy, landed, role, tried }) => {
    if (listed(({ task }) => task === id)) return true;
    if (state === "blocked") return blockedBy.every((it) => holds(tasks.find((task) => task.id === it)));
    if (state === "approved") return !landed;
    if (state === "review") return check?.status === "running" || busy.includes(review.reviewer);
    if (owner) return busy.includes(owner);
    const able = Object.keys(AGENTS).filter((name) => AGENTS[name].roleName === role && !tried.includes(name));
    const isHeld = (name) =>
      [...busy, ...before.busy].includes(name) || listed(({ agent, task }) => task && agent === name);
    return able.some(isHeld) || limited || before.limited || isFull || before.isFull || !before.ready.includes(id);
  };
  expect(tasks.filter((task) => !holds(task)).map(({ id, state }) => `${id} ${state}`)).toEqual([]);
  // One that has asked for a review, or sent work back, is woken by what comes of that.
  const waits = (member) => db.get("SELECT 1 FROM owing WHERE sender = ?", member);
  const open = db.all("SELECT id, member FROM dispatches WHERE task IS NULL");
  expect(
    open.filter(
      ({ id, member }) => !busy.includes(member) && !waits(member) && !listed(({ message }) => message === id),
    ),
  ).toEqual([]);
  const owners = tasks.flatMap(
    ({ state, owner, review }) => (["open", "claimed"].includes(state) && !review && owner) || [],
  );
  expect(owners).toEqual([...new Set(owners)]);
  return { needs, busy, limited, isFull, ready: tasks.filter(({ state }) => state === "open").map(({ id }) => id) };
}

export function simulate({ seed, size, faults }) {
  const random = randomOf(seed);
  const pick = (items) => items[Math.floor(random() * items.length)];
  const t = night({
    agents: AGENTS,
    limits: LIMITS,
    minutes: () => 2 + random() * 8,
    check: () => (random() < faults / 3 ? "red" : "green"),
    script(run) {
      const [cost, share] = [0.1 + random() * 0.9, run.run.reserved.dollars];
      if (cost > share && faults) return { cut: "budget", failure: { reason: "" }, ...spend(share + REQUEST) };
      if (random() < faults) return { ...spend(cost), ...pick(faultsOf(t.context.now)) };
      const [task] = run.tasks;
      if (task?.state === "review" && random() < faults / 2) run.step("reject", task.id, { text: "No" });
      else diligent(run);
      for (const { id, task } of run.mail) if (!task) t.send(run.agent, { inReplyTo: id });
      return spend(faults ? cost : cost / 5);
    },
  });
  for (let i = 1; i <= size; i++) {
    const after = i > 1 && random() < 0.4 ? [`t${1 + Math.floor(random() * (i - 1))}`] : [];
    t.add({ role: "developer", after, priority: pick(["low", "normal", "normal", "high"]) });
  }
  let seen = { busy: [], ready: [] };
  let [quiet, tasks, kills] = [0, [], 0];
  for (let step = 0; quiet < 3; step++) {
    expect(step).toBeLessThan(size * 100);
    if (faults && random() < 0.02 && step < size * 3)
      t.send("operator", { to: [pick(Object.keys(AGENTS))], dispatch: true });
    if (faults && kills < 10 && random() < 2 / size && ++kills) t.restart();
    const isHeld = seen.limited && !Object.keys(AGENTS).some((name) => activeRun(t.context.db, name));
    const minutes = isHeld ? 30 : 2;
    t.pass(minutes, minutes);
    tasks = t.ask("operator", "task-list", { limit: 0 });
    seen = expectRule(t, tasks, seen);
    const isQueued = tasks.some(
      ({ state, landed, check }) => check?.status === "running" || (state === "approved" && !landed),
    );
    quiet = seen.busy.length || seen.limited || isQueued ? 0 : quiet + 1;
  }
  const isListed = (task) =>
    seen.needs.some((need) => need.task === task.id && need.kind === "stalled") ||
    (task.blockedBy.length > 0 && task.blockedBy.every((id) => isListed(tasks.find((it) => it.id === id))));
  const [landed, left] = [tasks.filter((task) => task.landed), tasks.filter((task) => !task.landed)];
  expect(left.filter((task) => !isListed(task))).toEqual([]);
  const unanswered = t.context.db.all("SELECT id FROM dispatches WHERE task IS NULL");
  expect(unanswered.filter(({ id }) => !left.length && !seen.needs.some(({ message }) => message === id))).toEqual([]);
  const ends = t.events("run-end").map(({ at, data }) => ({ ...data, at: Date.parse(at) }));
  const dayUpTo = (at, agent) =>
    ends.reduce(
      (sum, end) =>
        sum + (end.at <= at && end.at > at - 86_400_000 && (agent ?? end.agent) === end.agent ? end.dollars : 0),
      0,
    );
  const most = Math.max(...ends.map(({ at }) => dayUpTo(at)));
  expect(most).toBeLessThanOrEqual(LIMITS.teamDollarsPerDay + LIMITS.runsAtOnce * REQUEST + 1e-6);
  expect(Math.max(...ends.map(({ at, agent }) => dayUpTo(at, agent)))).toBeLessThanOrEqual(
    LIMITS.dollarsPerDay + REQUEST + 1e-6,
  );
  return { landed: landed.length, listed: left.length, wakes: ends.length / landed.length, dollars: most, kills };
}
