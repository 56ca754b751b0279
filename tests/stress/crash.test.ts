// `npm run test:long` takes a sample. `npm run stress` makes CRASHES crashes (1,000, which covers every step), from SEED.
import { describe, expect, test } from "vitest";
import { newId } from "../../src/message/id";
import { sleep } from "../support/team";
import { dice, LOSSES, makeRig, SEED } from "./rig";

const CRASHES = Number(process.env.CRASHES ?? 30);
const KINDS = ["send", "reply", "read", "letter"];
/** Crashes at every step of each kind, with each loss, are fewer than this. */
const STRIDE = Math.ceil(900 / CRASHES);
const ROUNDS_A_TEAM = 50;

describe(`seed ${SEED}`, () => {
  let crashes = 0;

  test.each(KINDS)("a %s happens exactly once, at whichever step the writer dies", async (kind) => {
    const roll = dice(SEED + KINDS.indexOf(kind));
    const rig = await makeRig();
    for (const loss of LOSSES) {
      const places = [];
      for (let step = roll(STRIDE); places.at(-1) !== "done"; step += STRIDE) {
        places.push(await rig.crashAt(kind, step, loss));
      }
      expect(places).not.toContain(undefined);
      if (STRIDE === 1) expect(places.filter((place) => place === "rename main")).toHaveLength(1);
      crashes += places.length;
      if (process.env.CRASHES) console.log(`${kind}, losing ${loss}: ${places.length} crashes`);
    }
    await rig.finish();
  });

  test("so does everything under load, with kill -9 at random and again during recovery", async () => {
    const roll = dice(SEED);
    const goal = Math.max(CRASHES, crashes + 8);
    while (crashes < goal) {
      const rig = await makeRig();
      const unread = [];
      for (let round = 0; round < ROUNDS_A_TEAM && crashes < goal; round++, crashes++) {
        rig.start();
        await rig.check();
        const sent = [];
        for (let left = 1 + roll(30); left > 0; left--) {
          const kind = KINDS[roll(KINDS.length)];
          if (kind === "letter") rig.jobs.letter(newId());
          else if (kind === "send" || !unread.length) sent.push(rig.jobs.send(newId()));
          else rig.jobs[kind](newId(), unread.splice(roll(unread.length), 1)[0]);
          await sleep(roll(8));
        }
        unread.push(...sent);
        // A clean stop flushes the maildirs, after which recovery trusts them.
        if (round % 5 === 4) await rig.crash("bytes", "SIGTERM");
        else await rig.crash(LOSSES[roll(3)], "SIGKILL");
        if (roll(3)) continue;
        rig.start({ cue: "", step: roll(60) });
        await sleep(roll(500));
        await rig.crash(LOSSES[roll(3)], "SIGKILL");
        crashes++;
      }
      await rig.finish();
    }
    if (process.env.CRASHES) console.log(`${crashes} crashes in all`);
  });
});

test("a commit that a killed writer never flushed is flushed before the next one acknowledges it", async () => {
  const rig = await makeRig();
  const id = newId();
  rig.start({ cue: `${id}.req`, step: "fsync heads" });
  rig.jobs.send(id);
  expect(await rig.crash("nothing")).toBe("fsync heads");
  rig.start({ cue: `${id}.req` });
  expect(await rig.crash("names")).toBe("done");
  await rig.finish();
});

test("a hand-written file that is seen again after its commit is not sent again", async () => {
  const rig = await makeRig();
  const id = newId();
  rig.start({ cue: `${id}.md`, step: `unlink ${id}.md` });
  rig.jobs.letter(id);
  expect(await rig.crash("nothing")).toBe(`unlink ${id}.md`);
  expect(rig.t.commits("mail")).toHaveLength(1);
  await rig.finish();
});

test.each([
  ["packs", "\\.pack", "bytes", /bad object/],
  ["the branch's folder", "heads$", "names", /lost at done/],
])("the test fails if fsync does nothing for %s", async (_, skipSync, loss, failure) => {
  const rig = await makeRig({ skipSync });
  await expect(rig.crashAt("send", undefined, loss)).rejects.toThrow(failure);
});
