// The writer is killed at one step of a landing after another, and the queue's worker at random.
import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { newId } from "../../src/message/id";
import { encodeRequest } from "../../src/message/request";
import { landingTeam } from "../support/landing";
import { kill, processesWith, REPO, run, sleep } from "../support/team";
import { dice, PRELOAD, SEED } from "./rig";

const CRASHES = Number(process.env.CRASHES ?? 30);
const STRIDE = Math.ceil(300 / CRASHES);

async function expectLandedOnce(t, ids) {
  for (const id of ids) await t.landed(id);
  const subjects = t.git("log", "--first-parent", "--reverse", "--format=%s", "main..aipass-landed");
  expect(subjects.match(/t\d+/g)).toEqual(ids);
  expect(t.commits("land").flatMap((it) => /^land: (t\d+) /.exec(it)?.[1] ?? [])).toEqual(ids);
  expect((await t.json(["verify"])).problems).toEqual([]);
}

test(`a task lands exactly once, at whichever step the writer dies (seed ${SEED})`, async () => {
  const t = await landingTeam({ sandbox: false });
  const ids = [];
  for (let step = dice(SEED)(STRIDE), isPast = false; !isPast; step += STRIDE) {
    const id = await t.submit({ [`lib/${step}`]: "" });
    const { review } = await t.until(id, { check: { status: "passed" } });
    ids.push(id);
    const [before, cue] = [t.commitOf("aipass-landed"), `${newId()}.req`];
    const input = { step: "approve", id, commit: review.commit };
    await t.operator.writer.stop();
    t.put(t.outbox("rev", cue), encodeRequest({ id: cue.slice(0, -4), type: "task-step", input, parts: [] }));
    const env = { ...t.env, FAULTS: JSON.stringify({ cue, step }) };
    const writer = run(process.execPath, ["--require", PRELOAD, path.join(REPO, "dist/writer.js"), t.root], { env });
    await expect.poll(() => writer.child.signalCode ?? t.commitOf("aipass-landed") !== before).toBeTruthy();
    isPast = !(await Promise.race([writer, sleep(200)]));
    writer.child.kill("SIGKILL");
    await writer;
    await t.landed(id);
  }
  expect(ids.length).toBeGreaterThan(2);
  await expectLandedOnce(t, ids);
}, 900_000);

test(`and when its worker is killed, alone or with the writer (seed ${SEED})`, async () => {
  const t = await landingTeam({ check: "sleep 0.2" });
  const roll = dice(SEED);
  const ids = [];
  for (let round = 0; round < Math.max(4, CRASHES / 20); round++) ids.push(await t.submit({ [`lib/${round}`]: "" }));
  for (const id of ids) await t.until(id, { check: { status: "passed" } });
  for (const id of ids) {
    await t.approve(id);
    await expect
      .poll(
        () =>
          fs.existsSync(t.at(".aipass/audit/.git/aipass/landing/job/claim.json")) ||
          t.boss.show(id).then((it) => it.landed),
        { interval: 5 },
      )
      .toBeTruthy();
    await sleep(roll(600));
    for (const pid of [...processesWith("landing.js", t.root), ...(roll(2) ? t.writers() : [])]) kill(pid);
  }
  await expectLandedOnce(t, ids);
}, 900_000);
