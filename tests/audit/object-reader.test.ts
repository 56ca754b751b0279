import fs from "node:fs";
import { extname, join } from "node:path";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import type { Audit } from "../../src/audit/audit";
import { applyDelta, encodeDelta } from "../../src/audit/delta";
import { blobId } from "../../src/audit/object";
import { PackSet } from "../../src/audit/pack-set";
import { createFixture, type Fixture, mail, pass } from "./fixture";

/** Alike enough that git stores them as deltas of each other. */
const BODIES = Array.from({ length: 40 }, (_, n) => `${"A line that every message has.\n".repeat(40)}${n}\n`);

function fill({ open, commit }: Fixture, perPack: number): void {
  const audit = open();
  BODIES.forEach((body, n) => {
    audit.stage(commit(`${n}\n`, [mail("web", `${n}.md`, body)]));
    if ((n + 1) % perPack === 0) audit.flush(pass);
  });
  audit.close();
}

function expectEverything(audit: Audit): void {
  expect([...(audit.commitsAfter(null) ?? [])].map(({ message }) => message)).toEqual(BODIES.map((_, n) => `${n}\n`));
  expect(BODIES.map((body) => audit.blob(blobId(Buffer.from(body))).toString())).toEqual(BODIES);
}

function onlyPack({ packFolder }: Fixture): string {
  return join(packFolder, fs.readdirSync(packFolder).find((file) => file.endsWith(".pack")) ?? "");
}

test.each([
  ["gc", ["gc", "--prune=now"]],
  ["a repack with offset deltas", ["repack", "-adf"]],
  ["a repack with id deltas", ["-c", "repack.useDeltaBaseOffset=false", "repack", "-adf"]],
])("an audit, open or reopened, carries on after %s", async (_, command) => {
  const fixture = await createFixture();
  fill(fixture, 4);
  const audit = fixture.open();
  fixture.git(command);

  expectEverything(audit);
  expectEverything(fixture.open());
  audit.stage(fixture.commit("more\n", [mail("web", "more.md")]));
  fixture.git(command);
  audit.flush(pass);
  expect(fixture.git(["ls-tree", "HEAD:mail/web/00/00/01"]).split("\n")).toHaveLength(9);
  expect(fixture.fsck()).toBe("");
});

test.each([[[".pack"]], [[".pack", ".idx"]]])(
  "packs that lose their %s after the listing are passed over",
  async (lost) => {
    const fixture = await createFixture();
    fill(fixture, 4);
    const inputs = fs.readdirSync(fixture.packFolder).map((file) => join(fixture.packFolder, file));
    fixture.git(["repack", "-a"]);
    // The newest are tried first.
    const later = new Date(Date.now() + 60_000);
    for (const file of inputs) fs.utimesSync(file, later, later);

    const packs = new PackSet(fixture.packFolder);
    onTestFinished(() => packs.close());
    for (const file of inputs) if (lost.includes(extname(file))) fs.rmSync(file);
    const read = (body) => packs.get(Buffer.from(blobId(Buffer.from(body)), "hex"))?.bytes.toString();
    expect(BODIES.map(read)).toEqual(BODIES);
  },
);

test("reads 64-bit offsets and loose objects", async () => {
  const fixture = await createFixture();
  fill(fixture, 40);
  const pack = onlyPack(fixture);
  fs.rmSync(pack.replace(/pack$/, "idx"));
  // Every offset above 100 goes into the 64-bit column.
  fixture.git(["index-pack", "--index-version=2,100", pack]);
  expectEverything(fixture.open());

  const id = fixture.git(["hash-object", "-w", "--stdin"], "loose");
  expect(fixture.open().blob(id).toString()).toBe("loose");
});

test("finds every object of a pack too large for the table", async () => {
  const { open, commit } = await createFixture();
  const audit = open();
  const blobs = Array.from({ length: 20_100 }, (_, n) => Buffer.from(`${n}`));
  const files = blobs.map((bytes) => ({ folder: "mail/web", entries: [{ name: `${bytes}`, bytes }] }));
  audit.stage(commit("large\n", files));
  audit.flush(pass);
  audit.stage(commit("small\n"));
  audit.flush(pass);

  const reopened = open();
  const sample = blobs.filter((_, n) => n % 20 === 0);
  expect(sample.filter((bytes) => reopened.blob(blobId(bytes)).equals(bytes))).toHaveLength(1005);
  expect([...(reopened.commitsAfter(null) ?? [])]).toHaveLength(2);
});

test.runIf(process.platform === "linux")("holds a few descriptors for many packs, and none once closed", async () => {
  const fixture = await createFixture();
  const descriptors = (): number =>
    fs
      .readdirSync("/proc/self/fd")
      .map((fd) => `/proc/self/fd/${fd}`)
      .filter((link) => fs.existsSync(link) && fs.readlinkSync(link).startsWith(fixture.gitDir)).length;
  fill(fixture, 1);
  const audit = fixture.open();
  expectEverything(audit);
  expect(descriptors()).toBe(16);
  audit.close();
  expect(descriptors()).toBe(0);
});

test("an object that is missing, damaged or of another type is an error", async () => {
  const fixture = await createFixture();
  fill(fixture, 40);
  const audit = fixture.open();
  expect(() => audit.blob("f".repeat(40))).toThrow(/it is missing/);
  expect(() => audit.blob("../../HEAD")).toThrow(/not a git object id/);
  expect(() => audit.blob(audit.head ?? "")).toThrow(/is a commit/);

  const pack = fs.readFileSync(onlyPack(fixture));
  fs.writeFileSync(onlyPack(fixture), pack.fill("x", pack.lastIndexOf("author"), pack.lastIndexOf("committer")));
  expect(fixture.open).toThrow(/Cannot read object/);
});

test("a delta turns any base into any target", () => {
  const part = fc.uint8Array({ maxLength: 300, size: "max" });
  const shared = fc.constantFrom(0, 1, 0xffff, 0x10000, 70_000).map((size) => Buffer.alloc(size, "abc"));
  fc.assert(
    fc.property(shared, part, part, shared, (head, before, after, tail) => {
      const base = Buffer.concat([head, before, tail]);
      const target = Buffer.concat([head, after, tail]);
      const edited = Buffer.from(base.map((byte, at) => (after.includes(at % 256) ? byte ^ 1 : byte)));
      return [target, edited].every((it) => applyDelta(base, encodeDelta(base, it)).equals(it));
    }),
  );
});
