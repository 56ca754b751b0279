import fs from "node:fs";

/** Reads the latest commit and its tree with isomorphic-git, as a second opinion. `known` must be in the audit too. */
export async function readHead(gitdir: string, known?: string): Promise<string> {
  const git = await import("isomorphic-git");
  const repository = { fs, gitdir, cache: {} };
  const oid = await git.resolveRef({ ...repository, ref: "HEAD" });
  await git.readTree({ ...repository, oid });
  if (known) await git.readCommit({ ...repository, oid: known });
  return oid;
}
