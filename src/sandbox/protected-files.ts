// A sandbox closes files such as CLAUDE.md and .vscode/, so git can't change them there. In a worktree, git is told to
// leave them alone, as a sparse checkout does, and they follow the operator's commits from outside.

import fs from "node:fs";
import path from "node:path";
import { quietly } from "../base/errors";
import { lstatIfExists, readJson, realPath, removeFile, writeMakingDirs } from "../base/files";
import { readUntrusted } from "../base/untrusted";
import { checkoutOf } from "../team/checkout";
import type { Env } from "../team/find";
import { baseOf, type Git, gitIn, listed, projectGit } from "../team/project-git";
import { type AgentSetup, AUTHORITY } from "./policy";

/** While a command runs, each of these that doesn't exist has a placeholder, and `git add .` would fail on it. */
export const PROTECTED = [
  ...".bash_profile .bashrc .gitconfig .gitmodules .idea .profile .ripgreprc .vscode .zprofile .zshrc".split(" "),
  ...AUTHORITY,
];

const PATTERNS = ["/*", ...PROTECTED.map((name) => `!/${name}`), ""].join("\n");
const SETTINGS = [
  "core.sparseCheckout=true",
  "core.sparseCheckoutCone=false",
  "sparse.expectFilesOutsideOfPatterns=true",
];

/** The same settings, as a file that git can include. */
export const SPARSE_CONFIG = SETTINGS.map((it) => `[${it.replace(".", "]\n")}\n`).join("");

/** Git in a worktree, as it is in that worktree's sandbox. */
export function worktreeGit(place: { env: Env }, dir: string): Git {
  const patterns = readUntrusted(path.join(checkoutOf(dir)?.gitDir ?? dir, "info"), "sparse-checkout", 4096);
  return gitIn(place, dir, patterns?.toString() === PATTERNS ? SETTINGS : []);
}

/** A file that someone has edited in place is left as it is. */
function renew({ team, agent: { name, dir, worktree }, install }: AgentSetup): void {
  const checkout = worktree ? checkoutOf(dir) : undefined;
  const project = checkout && projectGit(install, team);
  const patterns = path.join(checkout?.gitDir ?? dir, "info", "sparse-checkout");
  if (!project || checkout.top !== dir || realPath(patterns) !== patterns) return;
  writeMakingDirs(patterns, PATTERNS);
  const git = worktreeGit(install, dir);
  const tracked = listed(git.run("ls-files", "-z", "--", ...PROTECTED));
  if (tracked.length) git.run("update-index", "--skip-worktree", "--", ...tracked);

  const base = `refs/heads/${baseOf(team, project)}`;
  const listing = git.ask("ls-tree", "-r", "-z", base, "--", ...PROTECTED);
  if (listing === undefined) return;
  const wanted = new Map(listed(listing).map((line) => [line.slice(line.indexOf("\t") + 1), line.split(/[ \t]/)[2]]));
  const record = path.join(team.paths.run, "sandbox", `${name}.protected`);
  const files = [...new Set([...wanted.keys(), ...tracked, ...(readJson<string[]>(record) ?? [])])];
  const isPlain = (file: string): boolean =>
    realPath(file, dir) === path.join(dir, file) && lstatIfExists(path.join(dir, file))?.isFile() === true;
  const present = files.filter(isPlain);
  const blobs = present.length ? git.run("hash-object", "--", ...present).split("\n") : [];
  const stale = files.filter((file) => {
    const blob = blobs[present.indexOf(file)];
    if (blob) return blob !== wanted.get(file) && git.ask("cat-file", "-e", blob) !== undefined;
    quietly(() => fs.rmdirSync(path.join(dir, file)));
    return wanted.has(file) && !lstatIfExists(path.join(dir, file));
  });
  for (const file of stale) if (!wanted.has(file)) removeFile(path.join(dir, file));
  const renewed = stale.filter((file) => wanted.has(file));
  if (renewed.length)
    git.run("--literal-pathspecs", "restore", "--source", base, "--ignore-skip-worktree-bits", "--", ...renewed);
  writeMakingDirs(record, JSON.stringify([...wanted.keys()]));
}

/** Outside the sandbox, before it starts. Where git can't work, as after a killed run, the agent must still start to mend that. */
export function renewProtectedFiles(setup: AgentSetup): void {
  quietly(() => renew(setup));
}
