import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { trackedIn } from "../../src/team/tracked";
import { emptyFolder } from "../support/team";

test.each(["sha1", "sha256"])("what git tracks is read from each kind of %s index", (format) => {
  const t = emptyFolder();
  t.git("init", "-q", `--object-format=${format}`);
  const names = ["a.md", "ab.req", "é.md", `${"long".repeat(50)}.md`, "z.md"];
  for (const file of ["a", "dev/outbo", "dev/outbox2/mine.md", ...names.map((it) => `dev/outbox/${it}`)])
    t.put(file, "");
  t.git("add", ".");
  t.put("dev/outbox/mine.md", "");
  t.git("init", "-q", "dev");
  execFileSync("mkfifo", [t.at("dev/.git/commondir"), t.at("dev/.git/index")]);
  for (const change of ["--refresh", "--skip-worktree a", "--index-version 4", "--split-index"]) {
    t.git("update-index", ...change.split(" "));
    expect([...names, "mine.md"].filter(trackedIn(t.at("dev/outbox")).has)).toEqual(names);
  }
  expect(trackedIn(t.at("dev/outbox")).busy).toBe(false);
  t.put(".git/index.lock", "");
  t.put(".git/index", Buffer.alloc(200, 255));
  expect(trackedIn(t.at("dev/outbox")).busy).toBe(true);
});
