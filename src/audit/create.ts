import fs from "node:fs";
import { dirname, join } from "node:path";
import { readIfExists, syncPath, writeAtomic } from "../base/files";

const SETTINGS: [path: string, value: string | boolean][] = [
  // The tree is not the maildir, so with a work tree `git status` would show every file as deleted.
  ["core.bare", true],
  ["gc.auto", "0"],
  ["include.path", "aipass/config"],
];

/** Makes the audit repository, or completes one that is partly there. Never touches its history. */
export async function createAudit(gitDir: string): Promise<void> {
  const git = await import("isomorphic-git");
  const repository = { fs, gitdir: gitDir };
  await git.init({ ...repository, bare: true, defaultBranch: "main" });

  // init does nothing once a config exists, even if a crash kept it from writing the rest.
  for (const folder of ["objects/pack", "refs/heads"]) fs.mkdirSync(join(gitDir, folder), { recursive: true });
  const head = join(gitDir, "HEAD");
  if (!readIfExists(head)?.length) writeAtomic(head, "ref: refs/heads/main\n");

  for (const [path, value] of SETTINGS) {
    const values: unknown[] = await git.getConfigAll({ ...repository, path });
    if (!values.includes(value)) await git.setConfig({ ...repository, path, value, append: path === "include.path" });
  }

  for (const path of ["HEAD", "config", "objects", "refs", ".", ".."]) syncPath(join(gitDir, path));
  syncPath(dirname(dirname(gitDir)));
}
