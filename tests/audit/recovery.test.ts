import fs from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import type { Audit } from "../../src/audit/audit";
import { createFixture, type Fixture, mail, pass } from "./fixture";

function deliver(audit: Audit, { commit }: Fixture, name: string, fence: () => void = pass): string {
  const id = audit.stage(commit(`${name}\n`, [mail("web", name)]));
  audit.flush(fence);
  return id;
}

function deposed(): void {
  throw new Error("deposed");
}

/** Leaves the repository as it is just before the branch moves. */
function dieInFlush(fixture: Fixture, name: string): void {
  const snapshot = `${fixture.gitDir}.snapshot`;
  deliver(fixture.open(), fixture, name, () => fs.cpSync(fixture.gitDir, snapshot, { recursive: true }));
  fs.rmSync(fixture.gitDir, { recursive: true });
  fs.renameSync(snapshot, fixture.gitDir);
  fs.utimesSync(`${fixture.ref}.lock`, 0, 0);
}

test("a fence that throws undoes the flush, the first or a later one", async () => {
  const fixture = await createFixture();
  const audit = fixture.open();
  expect(() => deliver(audit, fixture, "lost", deposed)).toThrow("deposed");
  expect(audit.head).toBeNull();
  const first = deliver(audit, fixture, "one");
  expect(() => deliver(audit, fixture, "lost", deposed)).toThrow("deposed");

  expect(audit.head).toBe(first);
  expect(fixture.packFiles()).toEqual(["idx", "pack"]);
  expect(fs.readdirSync(join(fixture.ref, ".."))).toEqual(["main"]);
  deliver(audit, fixture, "two");
  expect(fixture.git(["ls-tree", "--name-only", "HEAD:mail/web/00/00/00"])).toBe("one\ntwo");
  expect(fixture.fsck()).toBe("");
});

test.each([1, 2, 3, 4, 5])("a flush whose fsync number %i fails leaves a sound history", async (failing) => {
  const fixture = await createFixture();
  const audit = fixture.open();
  deliver(audit, fixture, "one");
  let calls = 0;
  const fsync = vi.spyOn(fs, "fsyncSync").mockImplementation(() => {
    if (++calls === failing) throw new Error("EIO");
  });
  onTestFinished(() => fsync.mockRestore());

  expect(() => deliver(audit, fixture, "two")).toThrow("EIO");

  expect(audit.head).toBe(fixture.git(["rev-parse", "HEAD"]));
  // Only the last fsync comes after the branch has moved.
  expect(fixture.git(["rev-list", "--count", "HEAD"])).toBe(failing === 5 ? "2" : "1");
  deliver(audit, fixture, "three");
  expect(fixture.fsck()).toBe("");
});

test.each(["loose", "packed"])("a %s branch that someone else moved is not overwritten", async (kind) => {
  const fixture = await createFixture();
  const audit = fixture.open();
  deliver(audit, fixture, "one");
  const rival = fixture.open();
  // The rival's first pack is the very one that the loser will try to install, and must survive that.
  deliver(rival, fixture, "two");
  const theirs = deliver(rival, fixture, "three");
  if (kind === "packed") fixture.git(["pack-refs", "--all"]);

  expect(() => deliver(audit, fixture, "two")).toThrow(/moved the branch/);
  expect(audit.head).toBe(theirs);
  deliver(audit, fixture, "four");
  expect(fixture.git(["rev-list", "--count", "HEAD"])).toBe("4");
  expect(fixture.fsck()).toBe("");
});

test("a writer that stalls after its fence cannot move the branch once another has started", async () => {
  const fixture = await createFixture();
  const stalled = fixture.open();
  deliver(stalled, fixture, "one");
  let theirs = "";
  const takeOver = (): void => {
    fs.utimesSync(`${fixture.ref}.lock`, 0, 0);
    theirs = deliver(fixture.open(), fixture, "theirs");
  };

  expect(() => deliver(stalled, fixture, "late", takeOver)).toThrow();
  expect(fixture.git(["rev-parse", "HEAD"])).toBe(theirs);
  expect(fixture.fsck()).toBe("");
});

test("git's lock is waited for and respected", async () => {
  const fixture = await createFixture();
  const audit = fixture.open();
  const lock = `${fixture.ref}.lock`;
  fs.writeFileSync(lock, "");
  expect(() => deliver(audit, fixture, "one")).toThrow(lock);
  expect(fs.existsSync(lock)).toBe(true);

  const wait = vi.spyOn(Atomics, "wait").mockImplementation(() => {
    fs.rmSync(lock);
    return "timed-out";
  });
  onTestFinished(() => wait.mockRestore());
  expect(deliver(audit, fixture, "one")).toBe(fixture.git(["rev-parse", "HEAD"]));
  expect(wait).toHaveBeenCalledTimes(1);
});

test("a repack in the middle of a flush loses nothing", async () => {
  const fixture = await createFixture();
  const audit = fixture.open();
  deliver(audit, fixture, "one");
  deliver(audit, fixture, "two", () => fixture.git(["repack", "-ad"]));
  expect(fixture.git(["rev-list", "--count", "HEAD"])).toBe("2");
  expect(fixture.fsck()).toBe("");
});

test("a crash in the very first flush leaves an empty history, however often it is opened", async () => {
  const fixture = await createFixture();
  dieInFlush(fixture, "lost");
  expect(fixture.open().head).toBeNull();
  dieInFlush(fixture, "lost again");
  const id = deliver(fixture.open(), fixture, "one");

  expect(fixture.open().head).toBe(id);
  expect(fixture.packFiles()).not.toContain("keep");
  expect(fixture.git(["rev-list", "--count", "HEAD"])).toBe("1");
});

test("a dead writer's leftovers are cleared, and a user's files are not", async () => {
  const fixture = await createFixture();
  const id = deliver(fixture.open(), fixture, "one");
  const before = fs.readdirSync(fixture.packFolder);
  dieInFlush(fixture, "lost");
  const index = fs.readdirSync(fixture.packFolder).find((file) => file.endsWith(".idx") && !before.includes(file));
  fs.renameSync(join(fixture.packFolder, `${index}`), join(fixture.packFolder, `${index}.aipass-tmp`));
  const users = [`${before[0]?.split(".")[0]}.keep`, `pack-${"0".repeat(40)}.pack`, "tmp_pack_abc"];
  for (const file of users) fs.writeFileSync(join(fixture.packFolder, file), "");

  expect(fixture.open().head).toBe(id);
  expect(fs.readdirSync(fixture.packFolder).sort()).toEqual([...before, ...users].sort());
  expect(fs.readdirSync(join(fixture.ref, ".."))).toEqual(["main"]);
});

test("a lost or damaged branch is an error, never a new history", async () => {
  const fixture = await createFixture();
  const audit = fixture.open();
  deliver(audit, fixture, "one");

  fs.writeFileSync(fixture.ref, "");
  expect(fixture.open).toThrow(/is empty/);
  fs.writeFileSync(fixture.ref, "\0".repeat(41));
  expect(fixture.open).toThrow(/is damaged/);
  fs.writeFileSync(fixture.ref, `${"1".repeat(40)}\n`);
  expect(fixture.open).toThrow(/Cannot read object 1{40}/);
  fs.rmSync(fixture.ref);
  expect(fixture.open).toThrow(/is missing/);
  expect(() => deliver(audit, fixture, "two")).toThrow(/moved the branch/);
  expect(() => deliver(audit, fixture, "two")).toThrow(/is missing/);
  expect(fixture.packFiles()).toEqual(["idx", "pack"]);
});
