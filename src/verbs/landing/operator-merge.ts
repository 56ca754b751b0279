// The operator's merge, in the operator's checkout. It runs no hook, since a hook could run an agent's files.

import { messageOf, refuse } from "../../base/errors";
import { count, oneLine, shellWord } from "../../base/text";
import type { Caller } from "../../client/caller";
import { ask } from "../../client/link";
import { queueObstacle } from "../../features/landing/branch";
import type { LandedWork, landedRule, reviewedRule } from "../../features/landing/feature";
import {
  changesOf,
  checkNoAuthority,
  checkNoLoss,
  checkObjects,
  doubtfulSetting,
  unapprovedWork,
} from "../../features/landing/refusals";
import type { TaskResult } from "../../features/tasks/rules";
import type { Task } from "../../features/tasks/task";
import { approvedReview, checkSeen, type Review, shortCommit } from "../../features/tasks/task";
import { LANDED } from "../../team/checkout";
import { checkNotCopy } from "../../team/place";
import { baseOf, branchOf, commitOf, type Git, holds, isProject, listed, projectGit } from "../../team/project-git";
import { targetOf } from "../tasks/review-git";
import { listTasks, showTask, stepTask } from "../tasks/steps";

export interface Merged extends TaskResult {
  commit: string;
  /** The branch, and the checkout that holds it. */
  into: string;
  dir: string;
  /** How many commits the author's branch has that weren't merged. */
  leftOut: number;
}

export interface MergedAll {
  /** The tasks that are now done. */
  merged: string[];
  /** Those that are approved, but have not landed. */
  left: string[];
  into: string | null;
}

function branchToMergeInto({ team }: Caller, git: Git, named: string | undefined): string {
  const current =
    branchOf(git) ?? refuse(`${git.dir} is on no branch. Switch to the one that the work should go into.`);
  if (current === LANDED) refuse(`Only the queue moves ${LANDED}. Switch to the branch that the work should go into.`);
  const wanted = named ?? (isProject(team, git) ? baseOf(team, git) : undefined) ?? current;
  if (wanted === current) return current;
  const other = named ? "" : `, or add --into ${shellWord(current)}`;
  return refuse(
    `${git.dir} is on ${current}, not on ${oneLine(wanted)}. Nothing was merged. Run \`git switch ${oneLine(shellWord(wanted))}\`${other}.`,
  );
}

const byHand = (commit: string): string =>
  `Nothing was merged. If you want that, run \`git merge ${shortCommit(commit)}\`, then this again.`;

/** Returns the files that it changes. */
function checkMergeable({ team }: Caller, git: Git, commit: string): string[] {
  const setting = doubtfulSetting(team, git);
  if (setting)
    refuse(
      `The repository in ${git.dir} sets ${oneLine(setting)}, which might run a program as you. ${byHand(commit)}`,
    );
  if (commitOf(git, "MERGE_HEAD") || git.run("ls-files", "--unmerged"))
    refuse(`Another merge is under way in ${git.dir}. Finish it or abort it first.`);
  const base = git.ask("merge-base", "HEAD", commit);
  checkObjects(git, base, commit, "Nothing was merged. See `git fsck`.");
  return changesOf(git, base, commit);
}

const MOVE_AWAY = "Nothing was merged. Move that away, or reject the task.";

async function checkTask(operator: Caller, git: Git, id: string, review: Review): Promise<void> {
  const changes = checkMergeable(operator, git, review.commit);
  checkNoAuthority(operator.team, git, review, changes, byHand(review.commit));
  checkNoLoss(git, changes, MOVE_AWAY);
  const reviewed = await ask<typeof reviewedRule>(operator, "reviewed", {});
  const other = unapprovedWork(git, "HEAD", id, review.commit, reviewed);
  if (!other) return;
  const [why, wayOut] =
    other.state === "cancelled"
      ? ["was cancelled", "Send it back"]
      : ["is not approved", `Merge ${other.id} first, or`];
  refuse(
    `${id}'s commit is built on ${shortCommit(other.commit)} of ${other.id}, which ${why}. Nothing was merged. ${wayOut}: aipass task reject ${id} "Redo it on a new branch, without ${other.id}'s commits"`,
  );
}

/** Returns the files in conflict, as words. Unless it succeeds, the checkout is as it was. */
function tryMerge(git: Git, commit: string, message: string, stays: string): string | undefined {
  const plain = ["--ff", "--commit", "--no-squash", "--no-edit", "--no-overwrite-ignore"];
  try {
    git.run("-c", "merge.autoStash=false", "merge", ...plain, "-m", message, commit);
    return undefined;
  } catch (error) {
    const conflicts = listed(git.ask("diff", "--name-only", "-z", "--diff-filter=U"));
    if (commitOf(git, "MERGE_HEAD")) git.run("merge", "--abort");
    if (!conflicts.length) refuse(`Nothing was merged, and ${stays}. ${messageOf(error)}`);
    return `${count(conflicts.length, "file")} (${oneLine(conflicts.join(", "), 300)})`;
  }
}

function recordMerge(operator: Caller, id: string, commit: string, into: string): Promise<TaskResult> {
  return stepTask(operator, { step: "merge", id, commit, branch: into }).catch(async (error) => {
    // The queue may have seen the base move first.
    const task = await showTask(operator, id).catch(() => undefined);
    if (task?.state === "done") return { ...task, changed: true, dependents: [], wake: [] };
    return refuse(`${shortCommit(commit)} is merged into ${into}, but ${id} doesn't say so yet. ${messageOf(error)}`);
  });
}

/** Safe to repeat: a commit that is already in the branch is only recorded. */
export async function mergeTask(operator: Caller, typed: string, named?: string, seen?: string): Promise<Merged> {
  checkNotCopy(operator.team.root);
  const task = await showTask(operator, typed);
  const { id, title } = task;
  checkSeen(task, seen);
  const review = approvedReview(task);
  const { commit, author, reviewer } = review;
  const git = targetOf(operator, review);
  const into = branchToMergeInto(operator, git, named);
  if (!holds(git, "HEAD", commit)) {
    await checkTask(operator, git, id, review);
    const message = `Merge ${id}: ${oneLine(title, 200)}\n\nBy ${author}; approved by ${reviewer}.`;
    const files = tryMerge(git, commit, message, `${id} stays approved`);
    if (files) {
      const text = `It conflicts with ${into} in ${files}. Merge ${into} into your branch, resolve that and test again.`;
      const { owner } = await stepTask(operator, { step: "conflict", id, commit, text });
      refuse(
        `${id} conflicts with ${into} in ${files}. Nothing was merged; it has gone back to ${owner ? `@${owner}` : "the open tasks"}, and needs another review.`,
      );
    }
  }
  const ended = await recordMerge(operator, id, commit, into);
  const later = review.branch && git.ask("rev-list", "--count", `HEAD..refs/heads/${review.branch}`, "--");
  return { ...ended, commit, into, dir: git.dir, leftOut: Number(later ?? 0) };
}

/** Refuses while the team's branch still has commits that the operator has taken out of the base. */
export async function landedWork(operator: Caller, seen?: string[]): Promise<LandedWork> {
  const work = await ask<typeof landedRule>(operator, "landed", {});
  if (seen && work.tip && !seen.includes(work.tip))
    refuse(`${LANDED} has moved since you saw it. Nothing was changed. Look at it again.`);
  const git = projectGit(operator, operator.team);
  if (git && work.base && !holds(git, `refs/heads/${baseOf(operator.team, git)}`, work.base))
    refuse(
      `The base was rewritten, and ${LANDED} is not rebuilt on it yet. Try again in a moment, or see \`aipass status\`.`,
    );
  return work;
}

/** Merges the commit that the audit has for the team's branch, wherever the ref is. With no queue, each approved task. */
export async function mergeAll(operator: Caller, named?: string, seen?: string[]): Promise<MergedAll> {
  const { team } = operator;
  checkNotCopy(team.root);
  const { tip, tasks } = await landedWork(operator, seen);
  const all: MergedAll = { merged: [], left: [], into: null };
  const git = tip && projectGit(operator, team);
  if (git) {
    const into = branchToMergeInto(operator, git, named);
    if (!holds(git, "HEAD", tip)) {
      checkNoLoss(git, checkMergeable(operator, git, tip), MOVE_AWAY);
      const message = `Merge ${LANDED}: ${oneLine(tasks.map(({ id }) => id).join(", "), 500)}`;
      const files = tryMerge(git, tip, message, "the tasks stay landed");
      if (files)
        refuse(
          `${LANDED} conflicts with ${into} in ${files}. Nothing was merged. Once the base has your commits, the queue sends back the tasks that conflict with them: see \`aipass task list\`.`,
        );
    }
    for (const { id, review } of tasks)
      all.merged.push((await recordMerge(operator, id, review?.commit ?? "", into)).id);
    all.into = into;
  }
  const approved = await listTasks(operator, { state: "approved", limit: 0 });
  approved.sort((a, b) => a.updated.localeCompare(b.updated));
  if (!queueObstacle(team)) return { ...all, left: approved.map(({ id }) => id) };
  const isUnseen = ({ review }: Task): boolean => seen !== undefined && !seen.includes(review?.commit ?? "");
  if (approved.some(isUnseen))
    refuse("More has been approved since you saw the list, and that was not merged. Look at it again.");
  for (const { id, review } of approved) {
    const before = all.merged.length ? `Merged ${oneLine(all.merged.join(", "), 500)}, and stopped at ${id}. ` : "";
    all.into = (
      await mergeTask(operator, id, named, review?.commit).catch((error) => refuse(before + messageOf(error)))
    ).into;
    all.merged.push(id);
  }
  return all;
}
