// The branch. It is moved under git's own lock, so that a user's `git gc` and the writer take turns.
import { randomUUID } from "node:crypto";
import { readdirSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { errorCode, listIfExists, readIfExists, syncPath, writeMakingDirs } from "../base/files";
import { isObjectId } from "./object";

const BRANCH = "refs/heads/main";
const SET_ASIDE = "refs/aipass/set-aside";
const LOCK_PATIENCE_MS = 1000;
/** Git takes no file that ends in `.lock` for a ref. */
const TEMP = ".aipass.lock";

export function refFolder(gitDir: string): string {
  return join(gitDir, "refs", "heads");
}

export function lostRefError(gitDir: string, problem: string): Error {
  return new Error(
    `The audit's branch ${join(gitDir, BRANCH)} ${problem}. No new history was started. To mend it, remove that ` +
      `file if it is there, find the newest commit with \`git fsck\` in ${gitDir}, and run \`git update-ref ${BRANCH} ID\`.`,
  );
}

export function readRef(gitDir: string): string | null {
  // Loose first: `git pack-refs` writes the packed copy before it removes the loose one.
  const id = readIfExists(join(gitDir, BRANCH))?.toString().trim() ?? readPackedRef(gitDir);
  if (id === undefined) return null;
  if (!isObjectId(id)) throw lostRefError(gitDir, id === "" ? "is empty" : "is damaged");
  return id;
}

function readPackedRef(gitDir: string): string | undefined {
  const lines = readIfExists(join(gitDir, "packed-refs"))?.toString().split("\n");
  return lines?.find((line) => line.endsWith(` ${BRANCH}`))?.split(" ")[0];
}

/** Durably moves the branch, if it is still at `from` and `fence` does not throw. */
export function moveRef(gitDir: string, from: string | null, to: string, fence: () => void): void {
  const ref = join(gitDir, BRANCH);
  // Git renames the lock itself. We rename a file of our own, which the next writer removes as it starts, so a
  // writer that stalls just after its fence cannot wake up and move the branch.
  const temp = `${ref}.${randomUUID()}${TEMP}`;
  try {
    writeFileSync(temp, Buffer.from(`${to}\n`), { flush: true });
    takeLock(`${ref}.lock`);
    try {
      const found = readRef(gitDir);
      if (found !== from) {
        throw new Error(
          `Something else moved the branch of ${gitDir} from ${from ?? "nothing"} to ${found ?? "nothing"}. ` +
            "Nothing was committed.",
        );
      }
      fence();
      renameSync(temp, ref);
    } finally {
      rmSync(`${ref}.lock`, { force: true });
    }
  } catch (error) {
    rmSync(temp, { force: true });
    throw error;
  }
  syncPath(refFolder(gitDir));
}

export function clearRefLeftovers(gitDir: string): void {
  const folder = refFolder(gitDir);
  for (const file of readdirSync(folder)) if (file.endsWith(TEMP)) rmSync(join(folder, file), { force: true });
  // A young lock may belong to a git that is still running.
  const lock = join(gitDir, `${BRANCH}.lock`);
  const age = (): number => Date.now() - (statSync(lock, { throwIfNoEntry: false })?.mtimeMs ?? 0);
  waitUntil(() => age() > LOCK_PATIENCE_MS);
  rmSync(lock, { force: true });
}

function takeLock(lock: string): void {
  const taken = waitUntil((): boolean => {
    try {
      writeFileSync(lock, "", { flag: "wx" });
      return true;
    } catch (error) {
      if (errorCode(error) !== "EEXIST") throw error;
      return false;
    }
  });
  if (!taken) throw new Error(`Git holds ${lock}, so nothing was committed. If no git is running, remove that file.`);
}

function waitUntil(done: () => boolean): boolean {
  const deadline = performance.now() + LOCK_PATIENCE_MS;
  while (!done()) {
    if (performance.now() > deadline) return false;
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 5);
  }
  return true;
}

/** Keeps a commit that is about to leave the branch. */
export function keepAside(gitDir: string, id: string): void {
  writeMakingDirs(join(gitDir, SET_ASIDE, `${Date.now()}-${id}`), `${id}\n`, { durable: true, tempDir: gitDir });
}

/** The refs that `keepAside` made, until git packs them. */
export function keptAside(gitDir: string): string[] {
  const names = listIfExists(join(gitDir, SET_ASIDE)).filter((name) => /^\d+-[0-9a-f]{40}$/.test(name));
  return names.map((name) => `${SET_ASIDE}/${name}`);
}
