// The messages that the benchmarks send, and two plain ways to store them. Each gives messages a second.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";

// About 1 KB of words, a few common and most rare, as in prose.
let seed = 1;
function word() {
  seed = (seed * 48_271) % 2_147_483_647;
  return `w${Math.floor(30_000 ** (seed / 2_147_483_647)).toString(36)}`;
}
const BODIES = Array.from({ length: 5000 }, () => Array.from({ length: 230 }, word).join(" "));
export const bodyOf = (n) => `${BODIES[n % BODIES.length]} item${n}x`;

/** Write, fsync, rename, fsync the folder: one at a time, with no audit. */
export function bareMaildir(team, count) {
  const dir = fs.mkdtempSync(path.join(team.root, "bare-"));
  const began = performance.now();
  for (let n = 0; n < count; n++) {
    fs.writeFileSync(path.join(dir, "tmp"), Buffer.from(bodyOf(n)), { flush: true });
    fs.renameSync(path.join(dir, "tmp"), path.join(dir, `${n}.md`));
    const fd = fs.openSync(dir, "r");
    fs.fsyncSync(fd);
    fs.closeSync(fd);
  }
  return count / ((performance.now() - began) / 1000);
}

/** With 10,000 messages stored, in 50 folders. */
export function gitAddCommit(team) {
  const cwd = fs.mkdtempSync(path.join(team.root, "git-"));
  const env = { PATH: process.env.PATH, HOME: team.root };
  const git = (...args) =>
    execFileSync("git", ["-c", "user.name=b", "-c", "user.email=b@b", "-c", "gc.auto=0", ...args], { cwd, env });
  const put = (n) => {
    fs.mkdirSync(path.join(cwd, `a${n % 50}`), { recursive: true });
    fs.writeFileSync(path.join(cwd, `a${n % 50}`, `${n}.md`), bodyOf(n));
    return `a${n % 50}/${n}.md`;
  };
  git("init", "-q");
  for (let n = 0; n < 10_000; n++) put(n);
  git("add", "-A");
  git("commit", "-qm", "stored");
  const began = performance.now();
  for (let n = 10_000; n < 10_020; n++) {
    git("add", put(n));
    git("commit", "-qm", "mail");
  }
  return 20 / ((performance.now() - began) / 1000);
}
