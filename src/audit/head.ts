import fs from "node:fs";
import { join } from "node:path";
import type { Env } from "../team/find";
import { findProgram } from "../team/install";
import { MAIN } from "./mirror";
import { git, type Repository } from "./mirror-git";

/** isomorphic-git loads every index, and a whole pack to read one object. */
const MAX_LOADED = 16 * 1024 * 1024;

export interface StoredFiles {
  /** Packs with all that goes with them, and loose objects. */
  files: number;
  bytes: number;
}

export function listStored(gitDir: string): StoredFiles {
  const objects = join(gitDir, "objects");
  const stored: StoredFiles = { files: 0, bytes: 0 };
  for (const folder of fs.readdirSync(objects).filter((name) => /^(pack|[0-9a-f]{2})$/.test(name))) {
    for (const file of fs.readdirSync(join(objects, folder))) {
      stored.files++;
      stored.bytes += fs.statSync(join(objects, folder, file), { throwIfNoEntry: false })?.size ?? 0;
    }
  }
  return stored;
}

/**
 * Reads the latest commit and its tree with another implementation of git, as a second opinion. `known` must be in the
 * audit too. Undefined if the audit is large and there is no git program.
 */
export async function readHead(gitDir: string, env: Env, known?: string): Promise<string | undefined> {
  if (findProgram("git", env)) {
    const repository: Repository = { gitDir, env, silenceMs: 60_000 };
    const head = (await git(repository, "rev-parse", "--verify", `${MAIN}^{commit}`)).trim();
    await git(repository, "ls-tree", head);
    if (known) await git(repository, "cat-file", "commit", known);
    return head;
  }
  if (listStored(gitDir).bytes > MAX_LOADED) return undefined;
  // A merge may remove a pack just after it was listed.
  return readInMemory(gitDir, known).catch(() => readInMemory(gitDir, known));
}

async function readInMemory(gitdir: string, known?: string): Promise<string> {
  const library = await import("isomorphic-git");
  const repository = { fs, gitdir, cache: {} };
  const oid = await library.resolveRef({ ...repository, ref: "HEAD" });
  await library.readTree({ ...repository, oid });
  if (known) await library.readCommit({ ...repository, oid: known });
  return oid;
}
