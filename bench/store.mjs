// Delivery, listing, search, restart and idling as the store grows. BENCH_STORED sets the largest size.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { bareMaildir, bodyOf, gitAddCommit } from "./baselines.mjs";
import { againstNode, bin, cpuOf, median, memoryOf, row, settle, withTeam } from "./support.mjs";

const LARGEST = Number(process.env.BENCH_STORED ?? 100_000);
const AGENTS = Array.from({ length: 200 }, (_, i) => `a${i}`);
const SENDERS = 16;
const IN_FLIGHT = 256;
const ROUND = 1000;

/** Sends through the library, and gives deliveries a second. */
async function send(team, count, to = (n) => AGENTS[n % 50]) {
  const senders = AGENTS.slice(0, SENDERS).map(team.as);
  const end = team.stored + count;
  const began = performance.now();
  const lane = async (_, i) => {
    while (team.stored < end) {
      const n = team.stored++;
      const { status } = await senders[i % SENDERS].email({ to: to(n), subject: `Message ${n}`, body: bodyOf(n) });
      // While filling on a busy machine, a sender may stop waiting. The message still arrives.
      if (status !== "delivered" && count <= ROUND) throw new Error(`A message was ${status}`);
    }
  };
  await Promise.all(Array.from({ length: IN_FLIGHT }, lane));
  return count / ((performance.now() - began) / 1000);
}

/** Rounds of ours and of the bare maildir in turn. */
async function rates(team, rounds = 5) {
  const results = [];
  for (let i = 0; i < rounds; i++) results.push({ ours: await send(team, ROUND), bare: bareMaildir(team, ROUND) });
  return { ours: median(results.map(({ ours }) => ours)), bare: median(results.map(({ bare }) => bare)) };
}

/** Rounds in turn with a second team that starts from 1,000. The other's writer is suspended meanwhile. */
function againstSmall(large) {
  return withTeam(AGENTS, async (small) => {
    small.stored = 0;
    await send(small, 1000);
    const pids = [await small.pid(), await large.pid()];
    const round = async (team, other) => {
      process.kill(other, "SIGSTOP");
      return send(team, ROUND).finally(() => process.kill(other, "SIGCONT"));
    };
    const pairs = [];
    for (let i = 0; i < 9; i++) pairs.push([await round(small, pids[1]), await round(large, pids[0])]);
    const [few, many] = [0, 1].map((i) => median(pairs.map((pair) => pair[i])));
    return { few, many, cost: median(pairs.map(([a, b]) => a / b)) };
  });
}

async function restart(team) {
  const times = [];
  for (let i = 0; i < 5; i++) {
    await team.as("operator").writer.stop();
    times.push(team.time([bin, "writer", "start"]));
  }
  return median(times);
}

async function searchAndIdle(team, emptyRestart) {
  const stored = team.stored.toLocaleString("en-US");
  const rare = `item${team.stored >> 1}x`;
  const grep = () => {
    const began = performance.now();
    execFileSync("grep", ["-rl", rare, ".aipass/mail"], { cwd: team.root });
    return performance.now() - began;
  };
  const pairs = Array.from({ length: 5 }, () => [team.time([bin, "search", rare]), grep()]);
  const [ours, theirs] = [0, 1].map((i) => median(pairs.map((pair) => pair[i])));
  row(
    `aipass search in ${stored}`,
    `${(theirs / ours).toFixed(1)} x grep -r (${ours.toFixed(0)} ms, ${theirs.toFixed(0)} ms)`,
    "at least 10",
    theirs / ours >= 10,
  );

  const pid = await team.pid();
  const before = cpuOf(pid);
  await sleep(20_000);
  const [share, { now, peak }] = [(cpuOf(pid) - before) / 200, memoryOf(pid)];
  row(
    `Idle writer, 200 agents, ${stored}`,
    `${now} MB (${peak} MB at its busiest), ${share.toFixed(2)}% of a core`,
    "under 200 MB and 1%",
    now < 200 && share < 1,
  );

  const full = await restart(team);
  row(
    `Clean restart with ${stored}`,
    `${(full / emptyRestart).toFixed(2)} x empty (${full.toFixed(0)} ms, ${emptyRestart.toFixed(0)} ms)`,
    "at most 2",
    full <= 2 * emptyRestart,
  );
}

export default () =>
  withTeam(AGENTS, async (team) => {
    team.stored = 0;
    const emptyRestart = await restart(team);
    await send(team, 1000);
    const small = await rates(team);
    const versus = `${(small.ours / small.bare).toFixed(2)} x a bare maildir (${small.ours.toFixed(0)}/s, ${small.bare.toFixed(0)}/s)`;
    row("Deliveries a second, from 1,000 stored", versus, "at least 1", small.ours >= small.bare);

    await send(team, 10_000, () => "a199");
    await settle(team);
    const { ours } = await rates(team, 3);
    const git = gitAddCommit(team);
    row(
      "Deliveries a second, over 10,000 stored",
      `${(ours / git).toFixed(0)} x git add + commit (${ours.toFixed(0)}/s, ${git.toFixed(1)}/s)`,
      "at least 100",
      ours >= 100 * git,
    );
    await settle(team);
    againstNode(
      team,
      [{ name: "aipass inbox, newest 20 of 10,000", target: 1.7, run: () => team.time([bin, "inbox", "@a199"]) }],
      41,
    );

    for (const size of [100_000, 1_000_000].filter((it) => it <= LARGEST)) {
      await send(team, size - team.stored);
      const files = fs.readdirSync(path.join(team.root, ".aipass/audit/.git/objects/pack")).length;
      row(`Pack files on reaching ${size.toLocaleString("en-US")}`, `${files}, with no pause in the load`);
      // Indexing a million takes many minutes, so that size is measured with the work still put off.
      if (size === 100_000) await settle(team).then(() => searchAndIdle(team, emptyRestart));
      await send(team, ROUND);
      const { few, many, cost } = await againstSmall(team);
      row(
        `Cost of a delivery with ${size.toLocaleString("en-US")}`,
        `${cost.toFixed(2)} x that with 1,000 (${many.toFixed(0)}/s, ${few.toFixed(0)}/s); ${memoryOf(await team.pid()).now} MB`,
        "at most 1.25",
        cost <= 1.25,
      );
    }
  });
