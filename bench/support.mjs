// A scratch team for a benchmark, in an environment built from nothing.
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import { createRequire } from "node:module";
import os from "node:os";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";

export const bin = fileURLToPath(new URL("../bin/aipass.js", import.meta.url));
const { initTeam, openTeam } = createRequire(import.meta.url)("../dist/index.js");

export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

export function row(name, figure, target, met) {
  console.log(
    `${name.padEnd(44)} ${figure.padEnd(52)} ${target ? `${target}: ${met ? "met" : "MISSED"}` : ""}`.trimEnd(),
  );
}

/** The writer's memory in MB, now and at its peak. Linux only. */
export function memoryOf(pid) {
  const status = fs.readFileSync(`/proc/${pid}/status`, "utf8");
  const [now, peak] = ["VmRSS", "VmHWM"].map((name) =>
    Math.round(new RegExp(`${name}:\\s+(\\d+)`).exec(status)[1] / 1024),
  );
  return { now, peak };
}

/** The writer's processor time, in milliseconds. */
export function cpuOf(pid) {
  const nanoseconds = (thread) => Number.parseInt(fs.readFileSync(`/proc/${pid}/task/${thread}/schedstat`, "utf8"), 10);
  return fs.readdirSync(`/proc/${pid}/task`).reduce((sum, thread) => sum + nanoseconds(thread), 0) / 1e6;
}

/** Until the writer has done what it puts off: indexing, syncing and merging. */
export async function settle(team) {
  const pid = await team.pid();
  for (let calm = 0; calm < 2; ) {
    const before = cpuOf(pid);
    await sleep(1500);
    calm = cpuOf(pid) - before < 45 ? calm + 1 : 0;
  }
}

export async function withTeam(agents, work) {
  const root = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "aipass-bench-")));
  const env = { PATH: "/nonexistent", HOME: root };
  const dirOf = (who) => (who === "operator" ? root : path.join(root, "agents", who));
  const as = (who) => openTeam({ cwd: dirOf(who), env });
  /** Milliseconds that a whole Node process takes. */
  const time = (args, options = {}) => {
    const began = performance.now();
    const { status, stderr } = spawnSync(process.execPath, args, { cwd: root, env, ...options });
    if (status !== 0) throw new Error(`${args.join(" ")}: ${stderr}`);
    return performance.now() - began;
  };
  const config = {
    version: 1,
    name: "bench",
    agents: Object.fromEntries(agents.map((name) => [name, { runtime: "none" }])),
    limits: { mailPerMinute: 0 },
  };
  fs.mkdirSync(path.join(root, ".aipass"));
  fs.writeFileSync(path.join(root, ".aipass/team.json"), `${JSON.stringify(config, null, 2)}\n`);
  await initTeam({ cwd: root, env });
  try {
    return await work({ root, env, dirOf, as, time, pid: async () => (await as("operator").writer.start()).pid });
  } finally {
    await as("operator").writer.stop();
    fs.rmSync(root, { recursive: true, force: true });
  }
}

/** Runs each case in turn, round after round, and gives its median time and its median ratio to `node -e 0`. */
export function againstNode(team, cases, rounds = 101) {
  const times = Array.from({ length: rounds }, () => [team.time(["-e", "0"]), ...cases.map(({ run }) => run())]);
  const base = median(times.map(([first]) => first));
  for (const [i, { name, target }] of cases.entries()) {
    const ratio = median(times.map((round) => round[i + 1] / round[0]));
    const ms = median(times.map((round) => round[i + 1]));
    row(
      name,
      `${ratio.toFixed(2)} x node -e 0 (${ms.toFixed(1)} ms, ${base.toFixed(1)} ms)`,
      target && `at most ${target}`,
      ratio <= target,
    );
  }
}
