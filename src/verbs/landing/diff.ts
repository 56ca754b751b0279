import { refuse } from "../../base/errors";
import type { Caller } from "../../client/caller";
import { ask } from "../../client/link";
import type { reviewedRule } from "../../features/landing/feature";
import { changesOf } from "../../features/landing/refusals";
import { checkSeen } from "../../features/tasks/task";
import { branchOf, commitOf, type Git, isProject, listed } from "../../team/project-git";
import { targetOf } from "../tasks/review-git";
import { showTask } from "../tasks/steps";
import { startingPoint } from "./task-branch";

export interface TaskDiff {
  id: string;
  /** The change is from `base` to `commit`. Once the task has landed, that is its landing. */
  base: string | null;
  commit: string;
  commits: { commit: string; author: string; subject: string }[];
  files: string[];
  diff: string;
}

export type Change = Omit<TaskDiff, "files" | "diff"> & { git: Git };

/** It runs no program that the repository names. */
export const PLAIN_DIFF = [
  "diff-tree",
  "-r",
  "-M",
  "--no-commit-id",
  "--no-ext-diff",
  "--no-textconv",
  "--ignore-submodules=none",
];

/** Where the branch was before it got `commit`. A merge commit says so, and after a fast-forward the reflog does. */
function beforeMerge(git: Git, commit: string, tip: string): string | undefined {
  const merges = git.run("rev-list", "--merges", "--parents", "--ancestry-path", `${commit}..${tip}`).split("\n");
  const holders = new Set([commit, ...git.run("rev-list", "--ancestry-path", `${commit}..${tip}`).split("\n")]);
  const places = git.ask("rev-list", "--walk-reflogs", branchOf(git) ?? "HEAD", "--")?.split("\n") ?? [];
  const merged = merges.map((line) => line.split(" ")).findLast((it) => it[2] === commit);
  return merged?.[1] ?? places[places.findLastIndex((it) => holders.has(it)) + 1];
}

/** The other tasks whose work a merge of this one would bring in. */
export async function mergedWith(caller: Caller, typed: string): Promise<string[]> {
  const { id, review } = await showTask(caller, typed);
  if (!review) return [];
  const brought = new Set(targetOf(caller, review).run("rev-list", `HEAD..${review.commit}`, "--").split("\n"));
  const tasks = await ask<typeof reviewedRule>(caller, "reviewed", {});
  return tasks.filter((it) => it.id !== id && it.commits.some((commit) => brought.has(commit))).map((it) => it.id);
}

export async function changeOf(caller: Caller, typed: string, seen?: string): Promise<Change> {
  const { id, review, landed } = await showTask(caller, typed);
  checkSeen({ id, review }, seen);
  if (!review) refuse(`No review of ${id} has been asked for, so it has no commit. See \`aipass task show ${id}\`.`);
  const git = targetOf(caller, review);
  const commit = (landed && commitOf(git, landed)) || review.commit;
  const start = (isProject(caller.team, git) && (await startingPoint(caller, git))) || "HEAD";
  let base = commit === landed ? commitOf(git, `${commit}^`) : git.ask("merge-base", start, commit);
  if (base === commit) {
    const before = beforeMerge(git, commit, start);
    base = before ? git.ask("merge-base", before, commit) : commitOf(git, `${commit}^`);
  }
  const log = ["log", "-z", "--reverse", "--no-show-signature", "--format=%H%n%an%n%s"];
  const commits = listed(git.run(...log, review.commit, ...(base ? [`^${base}`] : []), "--")).map((entry) => {
    const [hash = "", author = "", subject = ""] = entry.split("\n");
    return { commit: hash, author, subject };
  });
  return { id, base: base ?? null, commit, commits, git };
}

export async function diffOf(caller: Caller, typed: string): Promise<TaskDiff> {
  const { git, ...change } = await changeOf(caller, typed);
  const { base, commit } = change;
  const diff = git.run(...PLAIN_DIFF, "-p", base ?? "--root", commit);
  return { ...change, files: changesOf(git, base ?? undefined, commit), diff };
}
