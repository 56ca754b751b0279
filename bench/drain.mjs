// A backlog of 10,000 hand-written files, from the moment that the writer can see them until the last is delivered.
import fs from "node:fs";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { bareMaildir, bodyOf, gitAddCommit } from "./baselines.mjs";
import { cpuOf, median, row, withTeam } from "./support.mjs";

const AGENTS = Array.from({ length: 50 }, (_, i) => `a${i}`);
const FILES = 10_000;
const ROUNDS = Number(process.env.BENCH_ROUNDS ?? 3);

function isEmpty(dir) {
  const listing = fs.opendirSync(dir, { bufferSize: 1 });
  try {
    let entry = listing.readSync();
    while (entry && !entry.name.endsWith(".md")) entry = listing.readSync();
    return !entry;
  } finally {
    listing.closeSync();
  }
}

/** The writer is suspended while the files are written. The second for which a new file must lie still is counted. */
async function drain(team, senders) {
  const outboxes = AGENTS.slice(0, senders).map((name) => path.join(team.dirOf(name), ".aipass/outbox"));
  const pid = await team.pid();
  process.kill(pid, "SIGSTOP");
  try {
    for (let n = 0; n < FILES; n++) {
      const letter = `---\nto: ${AGENTS[n % AGENTS.length]}\nsubject: Message ${n}\n---\n${bodyOf(n)}\n`;
      fs.writeFileSync(path.join(outboxes[n % senders], `${n}.md`), letter);
    }
  } finally {
    process.kill(pid, "SIGCONT");
  }
  const [began, cpu] = [performance.now(), cpuOf(pid)];
  while (!outboxes.every(isEmpty)) await sleep(50);
  const result = { ours: FILES / ((performance.now() - began) / 1000), cpu: (cpuOf(pid) - cpu) / FILES };
  const inboxes = AGENTS.map((name) => fs.readdirSync(path.join(team.root, ".aipass/mail", name, "new")));
  if (inboxes.flat().length !== FILES) throw new Error(`${inboxes.flat().length} of ${FILES} were delivered`);
  return result;
}

/** Each round has a new team and a new writer. The baselines run once that has stopped. */
function round(senders) {
  return withTeam(AGENTS, async (team) => {
    const result = await drain(team, senders);
    await team.as("operator").writer.stop();
    return { ...result, bare: bareMaildir(team, FILES), git: gitAddCommit(team) };
  });
}

export default async function backlogs() {
  for (const senders of [1, 16]) {
    const rounds = [];
    for (let i = 0; i < ROUNDS; i++) rounds.push(await round(senders));
    const middle = (pick) => median(rounds.map(pick));
    const versus = (name, key, what, target) => {
      const ratio = middle((it) => it.ours / it[key]);
      const rates = `${middle((it) => it.ours).toFixed(0)}/s, ${middle((it) => it[key]).toFixed(1)}/s`;
      row(name, `${ratio.toFixed(2)} x ${what} (${rates})`, `at least ${target}`, ratio >= target);
    };
    versus(`10,000 hand-written files, ${senders} sending`, "bare", "a bare maildir", 1);
    versus("", "git", "git add + commit", 100);
    row("", `${middle((it) => it.cpu).toFixed(2)} ms of processor time a message`);
  }
}
