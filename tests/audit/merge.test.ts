import fs from "node:fs";
import path from "node:path";
import { expect, test, vi } from "vitest";
import { mergePacks } from "../../src/audit/merge";
import { Pace } from "../../src/audit/merge-pace";
import { smallPacks } from "../../src/audit/merge-plan";
import { MERGE_NOTE } from "../../src/audit/pack-folder";
import { makeTeam, run } from "../support/team";
import { createFixture, type Fixture, mail, pass } from "./fixture";

const PACKS = ".aipass/audit/.git/objects/pack";

/** Packs that hold deltas, and each a blob that the others hold too. */
function addPacks(f: Fixture, count: number, prefix: string): void {
  const audit = f.open();
  for (let pack = 0; pack < count; pack++) {
    for (let i = 0; i < 3; i++) {
      const name = `${prefix}${pack}-${i}.md`;
      audit.stage(f.commit(`${name}\n`, [mail("web", name, i === 1 ? "the same" : name)]));
    }
    audit.flush(pass);
  }
}

const names = (f: Fixture): string[] => [...smallPacks(f.packFolder)].map(({ name }) => name);
const mergeAll = (f: Fixture): Promise<void> => mergePacks(f.packFolder, names(f), new Pace());

test("a merge holds each object once, also of git's own packs, and spares a kept pack", async () => {
  const f = await createFixture();
  addPacks(f, 4, "a");
  f.git(["-c", "pack.writeReverseIndex=true", "repack", "-adf", "--no-write-bitmap-index"]);
  addPacks(f, 9, "b");
  f.git(["multi-pack-index", "write", "--bitmap"]);
  f.git(["commit-graph", "write", "--reachable"]);
  const before = names(f);
  addPacks(f, 1, "c");
  fs.writeFileSync(path.join(f.packFolder, `${names(f).find((name) => !before.includes(name))}.keep`), "");
  const reader = f.open();

  await mergeAll(f);
  expect(f.packFiles()).toEqual(["idx", "idx", "keep", "pack", "pack"]);
  expect(f.fsck()).toBe("");
  const merged = path.join(f.packFolder, `${names(f)[0]}.pack`);
  f.git(["verify-pack", merged]);
  f.git(["index-pack", "--strict", "-o", path.join(f.gitDir, "check.idx"), merged]);
  expect(fs.readFileSync(path.join(f.gitDir, "check.idx"))).toEqual(fs.readFileSync(merged.replace(/pack$/, "idx")));
  expect([...(reader.commitsAfter(null) ?? [])]).toHaveLength(42);
});

test("a damaged pack is not merged, and nothing is removed", async () => {
  const f = await createFixture();
  addPacks(f, 3, "a");
  const file = path.join(f.packFolder, `${names(f)[0]}.pack`);
  fs.writeFileSync(file, fs.readFileSync(file).fill(7, 100, 110));
  await expect(mergeAll(f)).rejects.toThrow(file);
  expect(f.packFiles()).toHaveLength(6);
});

test("what a killed merge leaves is cleared, and merged again", async () => {
  const f = await createFixture();
  addPacks(f, 4, "a");
  const [gone] = names(f);
  const copy = path.join(f.gitDir, "copy");
  fs.cpSync(f.packFolder, copy, { recursive: true });
  await mergeAll(f);
  fs.writeFileSync(path.join(f.packFolder, `${names(f)[0]}.keep`), MERGE_NOTE);
  fs.writeFileSync(path.join(f.packFolder, "merge-1.pack.aipass-tmp"), "half");
  fs.cpSync(copy, f.packFolder, { recursive: true });
  fs.rmSync(path.join(f.packFolder, `${gone}.pack`));

  f.open();
  await mergeAll(f);
  expect(f.packFiles()).toEqual(["idx", "pack"]);
  expect(f.fsck()).toBe("");
});

test("File count stays bounded, and doctor watches it", async () => {
  const t = await makeTeam([]);
  const operator = t.as("operator");
  await operator.agent.add("web", { runtime: "none" });
  await operator.config.set("limits.mailPerMinute", 0);
  for (let i = 0; i < 150; i++) await operator.email({ to: ["web"], subject: `n${i}`, body: "x" });
  await expect.poll(() => fs.readdirSync(t.at(PACKS)).length, { timeout: 30_000 }).toBeLessThan(44);
  expect(t.commits("mail")).toHaveLength(150);
  expect((await t.json(["doctor"])).ok).toBe(true);

  for (let i = 0; i < 2100; i++) t.put(`.aipass/audit/.git/objects/ab/${i}`, "");
  const { code, stdout } = await t.aipass(["doctor"]);
  expect([code, stdout]).toEqual([1, expect.stringContaining("too many files")]);
});

test("gc, repack and log beside deliveries and merges lose nothing", async () => {
  const t = await makeTeam([]);
  const operator = t.as("operator");
  await operator.agent.add("web", { runtime: "none" });
  await operator.config.set("limits.mailPerMinute", 0);
  const git = (...args: string[]) => run("git", ["-C", t.at(".aipass/audit"), ...args], { env: t.env });
  let sent = 0;
  let busy = true;
  const sending = (async (): Promise<void> => {
    while (busy) await operator.email({ to: ["web"], subject: `n${sent++}`, body: "x" });
  })();
  try {
    for (const args of [["repack", "-ad"], ["gc", "--prune=now"], ["repack", "-ad"], ["gc"]]) {
      for (const until = sent + 60; sent < until; ) expect((await git("log", "--raw")).code).toBe(0);
      // It may give up, as it may beside any other git.
      await git(...args);
    }
  } finally {
    busy = false;
    await sending;
  }
  await t.json(["writer", "stop"]);
  expect(t.commits("mail")).toHaveLength(sent);
  expect((await git("fsck", "--strict")).code).toBe(0);
});

test("merging that has fallen behind gets time in proportion to the commit loop's", async () => {
  let now = 0;
  const clock = vi.spyOn(performance, "now").mockImplementation(() => now);
  const sliceAfter = async (pace, pass) => {
    const rested = pace.rest();
    now += pass;
    await rested;
    const began = now;
    while (!pace.due) now++;
    return now - began - 1;
  };
  const [easy, behind] = [new Pace(), Object.assign(new Pace(), { behind: true })];
  const slices = [
    await sliceAfter(easy, 120),
    await sliceAfter(behind, 120),
    await sliceAfter(behind, 0),
    await sliceAfter(behind, 9000),
  ];
  clock.mockRestore();
  expect(slices).toEqual([2, 60, 2, 100]);
});
