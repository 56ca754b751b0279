// The part of a review that touches the project's repository. It runs as the caller, never in the writer.

import path from "node:path";
import { messageOf, refuse } from "../../base/errors";
import { realPath, within } from "../../base/files";
import { count, oneLine } from "../../base/text";
import type { Caller } from "../../client/caller";
import type { TaskResult } from "../../features/tasks/rules";
import { approvedReview, type Review, shortCommit, type Task } from "../../features/tasks/task";
import { AUTHORITY } from "../../sandbox/policy";
import { checkoutOf, inMainCheckout } from "../../team/checkout";
import { checkNotCopy } from "../../team/place";
import { branchOf, commitOf, type Git, gitIn, holds, listed } from "../../team/project-git";
import { changesOf, checkNoAuthority, checkNoLoss, checkObjects, doubtfulSetting } from "./review-checks";
import { listTasks, showTask, stepTask } from "./steps";

export interface ReviewRequest {
  /** The last round's, unless given. */
  reviewer?: string;
  text?: string;
  /** Anything that git takes for a commit; HEAD unless given. */
  commit?: string;
}

export interface CheckedOut {
  id: string;
  commit: string;
  /** Where the work began, for `git diff`. */
  base: string | null;
  dir: string;
}

export interface Merged extends TaskResult {
  commit: string;
  /** The branch, and the checkout that holds it. */
  into: string;
  dir: string;
  /** How many commits the author's branch has that weren't merged. */
  leftOut: number;
}

/** A session stays who it is wherever it goes, and so must its git. */
function ownGit(caller: Caller): Git {
  checkNotCopy(caller.team.root);
  const dir = caller.team.agents.get(caller.name)?.dir;
  const git = gitIn(caller, !dir || within(dir, realPath(caller.cwd)) ? caller.cwd : dir);
  return checkoutOf(git.dir)
    ? git
    : refuse(`A review names a commit, and ${git.dir} is in no git repository. Run it where you committed.`);
}

/**
 * In all that is the caller's, from whichever of its folders it asks. Returns the changes that are none of its work:
 * its notes, and its instructions, which fall behind since a checkout in the sandbox can't write them.
 */
function checkClean({ team, name }: Caller, git: Git, wayOut: string): string[] {
  // Comparing files runs a repository's filters, also a submodule's, and an MCP server is in no sandbox.
  if (doubtfulSetting(team, git)) return [];
  const [dir, top = ""] = [team.agents.get(name)?.dir, checkoutOf(git.dir)?.top];
  const diff = ["diff", "--name-only", "--no-relative", "--ignore-submodules=dirty", "-z"];
  const changed = listed(git.run(...diff, "HEAD", "--", dir && !within(dir, top) ? `:(literal)${dir}` : ":/"));
  const fixtures = dir ? [".aipass", ...AUTHORITY].map((it) => path.join(dir, it)) : [];
  const work = changed.filter((file) => !fixtures.some((it) => within(it, path.join(top, file))));
  if (work.length) refuse(`There are uncommitted changes in ${oneLine(work.join(", "), 200)}. ${wayOut}`);
  return changed;
}

export async function requestReview(caller: Caller, id: string, request: ReviewRequest = {}): Promise<TaskResult> {
  const git = ownGit(caller);
  const name = request.commit ?? "HEAD";
  const commit = commitOf(git, name) ?? refuse(`"${oneLine(name)}" is not a commit in ${git.dir}. Commit your work.`);
  if (!request.commit) {
    checkClean(caller, git, "The reviewer would not see them. Commit them, or add --commit HEAD.");
    const { team } = caller;
    if (team.agents.get(caller.name)?.worktree && holds(gitIn(caller, team.root), "HEAD", commit)) {
      refuse("The project already has all your commits. Commit your work, new files too, or add --commit HEAD.");
    }
  }
  const branch = holds(git, "HEAD", commit) ? branchOf(git) : undefined;
  return stepTask(caller, { step: "review", id, to: request.reviewer, text: request.text, commit, branch });
}

/** The operator's checkout of the repository that has the commit: the team's own, or else the author's. */
function targetOf(caller: Caller, { commit, author }: Review): Git {
  const dir = caller.team.agents.get(author)?.dir;
  const gits = [caller.team.root, dir && (inMainCheckout(dir) ?? dir)].flatMap((it) => {
    const top = it && checkoutOf(it)?.top;
    return top ? gitIn(caller, top) : [];
  });
  const found = gits.find((git) => commitOf(git, commit) === commit);
  return found ?? refuse(`Commit ${commit} is in neither the team's repository nor @${author}'s. Fetch it first.`);
}

/** Puts the commit under review in the caller's own worktree, on no branch. */
export async function checkOut(caller: Caller, typed: string): Promise<CheckedOut> {
  const { id, review } = await showTask(caller, typed);
  if (!review)
    refuse(
      `No review of ${id} has been asked for, so it has no commit. Its owner runs: aipass task review ${id} @NAME`,
    );
  const { commit } = review;
  const target = targetOf(caller, review);
  const own = caller.team.agents.get(caller.name)?.dir;
  const top = checkoutOf(ownGit(caller).dir)?.top ?? "";
  if (!own || !within(own, top) || top === target.dir) {
    refuse(
      `${top} is not a worktree of your own, so it is left as it is. Make one: git worktree add --detach FOLDER ${shortCommit(commit)}`,
    );
  }
  const git = gitIn(caller, top);
  const base = target.ask("merge-base", "HEAD", commit);
  if (!commitOf(git, commit)) refuse(`Your repository lacks ${commit}. Fetch it from ${target.dir}.`);
  checkObjects(git, base, commit, "Write to @operator.");
  checkNoAuthority(caller.team, git, review, changesOf(git, base, commit), "Reject it, or write to @operator.");
  const stale = checkClean(caller, git, "Commit them or undo them first.");
  // Git leaves a changed file alone if the index already has it as the commit does.
  if (stale.length) git.run("--literal-pathspecs", "reset", "--quiet", commit, "--", ...stale);
  git.run("checkout", "--quiet", "--no-overwrite-ignore", "--detach", commit);
  return { id, commit, base: base ?? null, dir: top };
}

/** A commit brings its ancestors along, and one of those may be another task's work that nobody has approved. */
async function checkNoUnapprovedWork(operator: Caller, git: Git, { id }: Task, commit: string): Promise<void> {
  for (const { id: other, state, review } of await listTasks(operator, { all: true, limit: 0 })) {
    if (!review || other === id || (review.verdict === "approved" && state !== "cancelled")) continue;
    if (!holds(git, commit, review.commit) || holds(git, "HEAD", review.commit)) continue;
    const [why, wayOut] =
      state === "cancelled" ? ["was cancelled", "Send it back"] : ["is not approved", `Merge ${other} first, or`];
    refuse(
      `${id}'s commit is built on ${shortCommit(review.commit)} of ${other}, which ${why}. Nothing was merged. ${wayOut}: aipass task reject ${id} "Redo it on a new branch, without ${other}'s commits"`,
    );
  }
}

async function checkMergeable(operator: Caller, git: Git, task: Task, review: Review): Promise<void> {
  const { commit } = review;
  const byHand = `Nothing was merged. If you want that, run \`git merge ${shortCommit(commit)}\`, then this again.`;
  const setting = doubtfulSetting(operator.team, git);
  if (setting)
    refuse(`The repository in ${git.dir} sets ${oneLine(setting)}, which might run a program as you. ${byHand}`);
  if (commitOf(git, "MERGE_HEAD") || git.run("ls-files", "--unmerged")) {
    refuse(`Another merge is under way in ${git.dir}. Finish it or abort it first.`);
  }
  const base = git.ask("merge-base", "HEAD", commit);
  checkObjects(git, base, commit, "Nothing was merged. See `git fsck`.");
  const changes = changesOf(git, base, commit);
  checkNoAuthority(operator.team, git, review, changes, byHand);
  checkNoLoss(git, changes, "Nothing was merged. Move that away, or reject the task.");
  await checkNoUnapprovedWork(operator, git, task, commit);
}

/** Returns the files in conflict. Unless it succeeds, the checkout is as it was. */
function tryMerge(git: Git, { id, title }: Task, { commit, author, reviewer }: Review): string[] {
  const message = `Merge ${id}: ${oneLine(title, 200)}\n\nBy ${author}; approved by ${reviewer}.`;
  const plain = ["--ff", "--commit", "--no-squash", "--no-edit", "--no-overwrite-ignore"];
  try {
    git.run("-c", "merge.autoStash=false", "merge", ...plain, "-m", message, commit);
    return [];
  } catch (error) {
    const conflicts = listed(git.ask("diff", "--name-only", "-z", "--diff-filter=U"));
    if (commitOf(git, "MERGE_HEAD")) git.run("merge", "--abort");
    return conflicts.length ? conflicts : refuse(`Nothing was merged, and ${id} stays approved. ${messageOf(error)}`);
  }
}

/** Safe to repeat: a commit that is already in the branch is only recorded. */
export async function mergeTask(operator: Caller, typed: string): Promise<Merged> {
  checkNotCopy(operator.team.root);
  const task = await showTask(operator, typed);
  const { id } = task;
  const review = approvedReview(task);
  const { commit } = review;
  const git = targetOf(operator, review);
  const into = branchOf(git) ?? refuse(`${git.dir} is on no branch. Switch to the one that ${id} should go into.`);
  if (!holds(git, "HEAD", commit)) {
    await checkMergeable(operator, git, task, review);
    const conflicts = tryMerge(git, task, review);
    if (conflicts.length) {
      const files = `${count(conflicts.length, "file")} (${oneLine(conflicts.join(", "), 300)})`;
      const text = `It conflicts with ${into} in ${files}. Merge ${into} into your branch, resolve that and test again.`;
      const { owner } = await stepTask(operator, { step: "conflict", id, commit, text });
      refuse(
        `${id} conflicts with ${into} in ${files}. Nothing was merged; it has gone back to ${owner ? `@${owner}` : "the open tasks"}, and needs another review.`,
      );
    }
  }
  const ended = await stepTask(operator, { step: "merge", id, commit, branch: into }).catch((error) =>
    refuse(`${shortCommit(commit)} is merged into ${into}, but ${id} doesn't say so yet. ${messageOf(error)}`),
  );
  const later = review.branch && git.ask("rev-list", "--count", `HEAD..refs/heads/${review.branch}`, "--");
  return { ...ended, commit, into, dir: git.dir, leftOut: Number(later ?? 0) };
}
