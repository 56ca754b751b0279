// What one more email, dispatch or comment costs the writer, with few and with many of its kind before it.
import fs from "node:fs";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { cpuOf, median, row, settle, withTeam } from "./support.mjs";

const MANY = 2000;
const ROUND = 40;
const WORKERS = Array.from({ length: 20 }, (_, i) => `w${i}`);

async function repeat(times, step, lanes = 1) {
  let next = 0;
  const lane = async () => {
    while (next < times) await step(next++);
  };
  await Promise.all(Array.from({ length: lanes }, lane));
}

/** Wakes are paused, so no worker ever runs. */
function withWorkers(work) {
  return withTeam(["api", "web"], async (team) => {
    const operator = team.as("operator");
    await operator.pause();
    for (const name of WORKERS) await operator.agent.add(name, { command: "true" });
    await operator.agent.add("root", { runtime: "none", trust: "bypass" });
    await operator.task.add("Talk", { owner: "web" });
    const api = team.as("api");
    const { id: thread } = await api.email({ to: "web", subject: "Thread" });
    // Both teams' writers are past their slow first calls.
    await repeat(MANY, () => api.email({ to: "web", subject: "S" }), 64);
    return work({ ...team, operator, api, thread });
  });
}

const email = ({ api }) => api.email({ to: "web", subject: "S" });
const dispatch = ({ api }, n) => api.dispatch({ to: n % 2 ? "w0" : WORKERS[(n >> 1) % WORKERS.length], subject: "S" });
const comment = ({ api }, n) => api.task.comment("t1", `Comment ${n}`);
const reply = ({ api, thread }) => api.reply(thread, { body: "More" });
const hold = ({ api }) => api.email({ to: "root", subject: "S" });
const lease = async ({ api }, n) => {
  await api.lock.acquire(`lock-${n}`);
  await api.task.claim((await api.task.add("Open")).id);
};

const CASES = [
  { name: "dispatches waiting", fill: dispatch, steps: { email, dispatch }, idle: true },
  { name: "comments on its task", fill: comment, steps: { comment }, rebuild: true },
  { name: "replies in its thread", fill: reply, steps: { reply } },
  { name: "messages held", fill: hold, steps: { email } },
  { name: "claims and locks", fill: lease, steps: { email }, idle: true },
];

/** The writer's processor time for one step, in milliseconds. */
async function costOf(team, step) {
  const pid = await team.pid();
  const before = cpuOf(pid);
  await repeat(ROUND, (n) => step(team, n));
  return (cpuOf(pid) - before) / ROUND;
}

async function idleShare(team) {
  const pid = await team.pid();
  const before = cpuOf(pid);
  await sleep(10_000);
  return (cpuOf(pid) - before) / 100;
}

/** The processor time of a writer that starts with no state, for each commit. */
async function rebuildCost(team) {
  const commits = (await team.operator.log({ limit: 0 })).length;
  await team.operator.writer.stop();
  fs.rmSync(path.join(team.root, ".aipass/run"), { recursive: true });
  return cpuOf(await team.pid()) / commits;
}

function compare(name, few, many) {
  const figure = `${(many / few).toFixed(2)} x none (${many.toFixed(2)} ms, ${few.toFixed(2)} ms)`;
  row(name, figure, "at most 1.5", many <= 1.5 * few);
}

async function measure({ name, fill, steps, idle, rebuild }, few, many) {
  await repeat(MANY, (n) => fill(many, n), 64);
  await Promise.all([settle(few), settle(many)]);
  for (const [noun, step] of Object.entries(steps)) {
    const pairs = [];
    for (let i = 0; i < 5; i++) pairs.push([await costOf(few, step), await costOf(many, step)]);
    compare(`One ${noun}, 2,000 ${name}`, ...[0, 1].map((i) => median(pairs.map((pair) => pair[i]))));
  }
  if (idle) {
    await Promise.all([settle(few), settle(many)]);
    const [none, share] = await Promise.all([idleShare(few), idleShare(many)]);
    row(`Idle writer, 2,000 ${name}`, `${share.toFixed(2)}% of a core (${none.toFixed(2)}%)`, "under 1%", share < 1);
  }
  if (rebuild) compare("Rebuild, a commit, with those comments", await rebuildCost(few), await rebuildCost(many));
}

export default async () => {
  for (const it of CASES) await withWorkers((few) => withWorkers((many) => measure(it, few, many)));
};
