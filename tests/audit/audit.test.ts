import { randomBytes } from "node:crypto";
import fs from "node:fs";
import { join } from "node:path";
import * as isomorphicGit from "isomorphic-git";
import { expect, test } from "vitest";
import type { AuditFile } from "../../src/audit/audit";
import { createAudit } from "../../src/audit/create";
import { blobId } from "../../src/audit/object";
import { writeSigners } from "../../src/audit/signers";
import { createFixture, mail, pass } from "./fixture";

function entries(...names: string[]): AuditFile {
  return { folder: "mail/web", entries: names.map((name) => ({ name, bytes: Buffer.from("x") })) };
}

function numbered(count: number): string[] {
  return Array.from({ length: count }, (_, n) => `file-${n}`);
}

test("creating again completes the repository and keeps history and settings", async () => {
  const { gitDir, open, commit, git } = await createFixture();
  const audit = open();
  const id = audit.stage(commit("one\n"));
  audit.flush(pass);
  git(["config", "remote.mirror.url", "/elsewhere"]);
  const config = fs.readFileSync(join(gitDir, "config"), "utf8");
  fs.rmSync(join(gitDir, "HEAD"));

  await createAudit(gitDir);

  expect(fs.readFileSync(join(gitDir, "config"), "utf8")).toBe(config);
  expect(git(["rev-parse", "--is-bare-repository", "HEAD"])).toBe(`true\n${id}`);
  expect(git(["config", "gc.auto"])).toBe("0");
});

test("stock git finds signatures good with no set-up, and a tampered commit bad", async () => {
  const { gitDir, open, commit, git } = await createFixture();
  const audit = open();
  audit.stage(commit("one\n", [mail("web", "a.md")]));
  audit.stage(commit("twö\n\nEvent: {}\n"));
  audit.flush(pass);

  expect(git(["log", "--show-signature"]).match(/Good "git" signature for api@acme /g)).toHaveLength(2);
  expect(git(["log", "-1", "--format=%an %ae %cn %aI"])).toBe("api api@acme aipass 2026-01-02T03:04:05+00:00");
  const tampered = `${git(["cat-file", "commit", "HEAD"]).replace("twö", "ten")}\n`;
  const forged = git(["hash-object", "-w", "-t", "commit", "--stdin"], tampered);
  expect(git(["log", "-1", "--format=%G?", forged])).toBe("B");
  writeSigners(gitDir, []);
  expect(() => git(["verify-commit", "HEAD"])).toThrow();
});

test("a batch is one pack that git and isomorphic-git both read", async () => {
  const { gitDir, open, commit, git, fsck, packFiles } = await createFixture();
  const audit = open();
  const noise = randomBytes(300_000);
  const odd = ["a", "a.b", "a-b", "é", "😀", "\uff5e"];
  const ids = [
    audit.stage(commit("nothing\n")),
    audit.stage(commit("set\n", [{ path: "team.json", bytes: Buffer.from("1") }])),
    audit.stage(commit("replace\n", [{ path: "team.json", bytes: Buffer.alloc(0) }])),
    audit.stage(commit("noise\n", [{ path: "deep/er/noise", bytes: noise }])),
    audit.stage(
      commit(
        "all\n",
        odd.map((to) => mail(to, "same.md")),
      ),
    ),
  ];
  expect(audit.head).toBe(ids.at(-1));
  expect(audit.blob(blobId(noise)).equals(noise)).toBe(true);
  expect(packFiles()).toEqual([]);
  audit.flush(pass);
  audit.flush(pass);

  expect(packFiles()).toEqual(["idx", "pack"]);
  expect(fsck()).toBe("");
  expect(git(["rev-list", "--reverse", "HEAD"]).split("\n")).toEqual(ids);
  expect(git(["ls-tree", "-r", "--name-only", "HEAD"]).split("\n")).toHaveLength(odd.length + 2);
  expect(git(["cat-file", "--batch-all-objects", "--batch-check"]).match(/ blob /g)).toHaveLength(4);
  expect(open().blob(blobId(noise)).equals(noise)).toBe(true);

  const repository = { fs, gitdir: gitDir };
  const log = await isomorphicGit.log({ ...repository, ref: "main" });
  expect(log.map(({ oid }) => oid).reverse()).toEqual(ids);
  const { blob } = await isomorphicGit.readBlob({
    ...repository,
    oid: audit.head ?? "",
    filepath: "mail/é/00/00/00/same.md",
  });
  expect(Buffer.from(blob).toString()).toBe("Body of same.md\n");
});

test("trees are deltas no deeper than git's own, and a folder's log is its mail", async () => {
  const { packFolder, open, commit, git, fsck } = await createFixture();
  const audit = open();
  for (let n = 0; n < 120; n++) audit.stage(commit(`${n}\n`, [mail(n % 3 ? "web" : "db", `${n}.md`)]));
  audit.flush(pass);

  expect(fsck()).toBe("");
  const [index = ""] = fs.readdirSync(packFolder).sort();
  expect(git(["verify-pack", "-s", join(packFolder, index)]).match(/chain length/g)).toHaveLength(50);
  expect(git(["rev-list", "--count", "HEAD", "--", "mail/db"])).toBe("40");
  expect(git(["ls-tree", "HEAD:mail/web/00/00/02"]).split("\n")).toHaveLength(16);
});

test("entries stay together, replace nothing, and carry on after a restart", async () => {
  const { open, commit, git, fsck } = await createFixture();
  const batches = [numbered(30), ["a", "b"], ["c"], ["d"], ["c", "e"], numbered(40), [], ["f"]];
  for (const names of batches) {
    const audit = open();
    audit.stage(commit("mail\n", [entries(...names)]));
    audit.flush(pass);
  }

  const sizes = ["00", "01", "02", "03", "04"].map(
    (leaf) => git(["ls-tree", `HEAD:mail/web/00/00/${leaf}`]).split("\n").length,
  );
  expect(sizes).toEqual([32, 2, 2, 40, 1]);
  expect(fsck()).toBe("");
});

test("shards roll over at every level", async () => {
  const { open, commit, git, fsck } = await createFixture();
  // Each use of the same name takes a new leaf.
  const leaves = (count: number): AuditFile[] => Array.from({ length: count }, () => entries("same"));
  for (const count of [1023, 1, 34]) {
    const audit = open();
    audit.stage(commit("many\n", leaves(count)));
    audit.flush(pass);
  }

  const paths = git(["ls-tree", "-r", "--name-only", "HEAD:mail/web"]).split("\n");
  expect(paths).toHaveLength(1058);
  expect([paths[32], paths[1023], paths[1024], paths[1057]]).toEqual([
    "00/01/00/same",
    "00/31/31/same",
    "01/00/00/same",
    "01/01/01/same",
  ]);
  expect(fsck()).toBe("");
});

test("a commit that git would reject is refused, and leaves no trace in the batch", async () => {
  const { open, commit, git, fsck } = await createFixture();
  const audit = open();
  const bytes = Buffer.from("x");
  const first = audit.stage(commit("one\n", [mail("web", "a.md"), { path: "team.json", bytes }]));

  const names = ["", "..", ".git", ".GIT ", "git~1", ".g\u200cit", ".gitmodules", "a/b", "a\\.git", "a\0"];
  const files = [...names.map((name) => entries(name)), entries("twin", "twin")];
  for (const file of [...files, { path: "mail", bytes }, { path: "team.json/a", bytes }]) {
    expect(() => audit.stage(commit("bad\n", [mail("db", "lost.md"), file]))).toThrow();
  }
  expect(() => audit.stage(commit("a\0b\n", [mail("db", "lost.md")]))).toThrow(/NUL/);
  expect(() => audit.stage({ ...commit("bad\n"), author: { name: "a\nparent", email: "" } })).toThrow(/cannot record/);
  expect(() => audit.stage({ ...commit("bad\n"), time: new Date(Number.NaN) })).toThrow(/cannot record/);
  expect(audit.head).toBe(first);

  audit.stage(commit("two\n", [mail("web", "b.md")]));
  audit.flush(pass);
  expect(git(["ls-tree", "-r", "--name-only", "HEAD"]).split("\n")).toHaveLength(3);
  expect(fsck()).toBe("");
});

test("commitsAfter lists what follows an ancestor, and discard forgets what was staged", async () => {
  const { open, commit, git } = await createFixture();
  const audit = open();
  expect([...(audit.commitsAfter(null) ?? ["null"])]).toEqual([]);
  const one = audit.stage(commit("one\n"));
  const two = audit.stage(commit("twö\n\n\nbody"));
  audit.flush(pass);
  const dropped = audit.stage(commit("dropped\n", [mail("web", "lost.md")]));
  expect([...(audit.commitsAfter(null) ?? [])].map(({ id }) => id)).toEqual([one, two, dropped]);
  audit.discard();

  expect([...(open().commitsAfter(one) ?? [])]).toEqual([{ id: two, message: "twö\n\n\nbody" }]);
  expect([...(audit.commitsAfter(two) ?? ["null"])]).toEqual([]);
  expect(audit.commitsAfter(dropped)).toBeNull();
  audit.stage(commit("three\n"));
  audit.flush(pass);
  expect(git(["ls-tree", "HEAD"])).toBe("");
});

test("a pack holds an author's certificate once, and every commit in it can still be read and verified", async () => {
  const { open, commit, git, fsck } = await createFixture();
  const audit = open();
  // The first commit of all has no parent, so its certificate lies at another place.
  const root = audit.stage(commit("root\n"));
  audit.flush(pass);
  const messages = numbered(70).map((name) => `${name}\n`);
  const ids = messages.map((message, n) => audit.stage(commit(message, [mail("web", `${n}.md`)])));
  audit.flush(pass);
  audit.close();

  const sizes = git(["cat-file", "--batch-check=%(objectsize) %(objectsize:disk)"], ids.join("\n")).split("\n");
  for (const [whole = 0, stored = 0] of sizes.map((line) => line.split(" ").map(Number)).slice(1))
    expect(stored).toBeLessThan(whole / 2);
  expect([...(open().commitsAfter(root) ?? [])].map(({ message }) => message)).toEqual(messages);
  expect([git(["log", "-3", "--format=%G?"]), fsck()]).toEqual(["G\nG\nG", ""]);
});
