// What the queue's worker does for each job. It makes commits, but moves no branch and touches no checkout of anyone's.

import { AipassError, fail } from "../../base/errors";
import { count, oneLine } from "../../base/text";
import { LANDED } from "../../team/checkout";
import { authorEnv } from "../../team/install";
import { SYSTEM } from "../../team/names";
import { commitOf, type Git, gitIn, holds, listed } from "../../team/project-git";
import type { Team } from "../../team/team";
import { isOver, shortCommit } from "../tasks/task";
import { holdCommit } from "./branch";
import type { Checker } from "./checking";
import type { BaseJob, Outcome, TaskJob } from "./job";
import { changesOf, checkNoAuthority, checkObjects, unapprovedWork } from "./refusals";

export interface Tools {
  team: Team;
  git: Git;
  checker: Checker;
}

/** A squash is looked for among so many of the base's new commits. */
const SQUASH_DEPTH = 30;

function mergeTrees(git: Git, ours: string, theirs: string): { tree: string; conflicts: string[] } {
  const { ok, stdout, stderr } = git.attempt(
    "merge-tree",
    "--write-tree",
    "--name-only",
    "--no-messages",
    "-z",
    ours,
    theirs,
  );
  const [tree = "", ...files] = listed(stdout);
  if (/^usage:|unknown rev/.test(stderr)) fail("Landing needs git 2.38 or later. Upgrade it.");
  if (!/^[0-9a-f]{40,}$/.test(tree)) fail(`git can't merge it: ${oneLine(stderr, 300)}`);
  return { tree, conflicts: ok ? [] : files.length ? files : ["a renamed folder"] };
}

function commitTree({ team, git }: Tools, author: string, tree: string, parents: string[], message: string): string {
  const { GIT_AUTHOR_NAME, GIT_AUTHOR_EMAIL } = authorEnv(team, author);
  const env = { ...git.env, ...authorEnv(team, SYSTEM), GIT_AUTHOR_NAME, GIT_AUTHOR_EMAIL };
  const args = ["commit-tree", tree, ...[...new Set(parents)].flatMap((it) => ["-p", it]), "-m", message];
  const commit = gitIn({ env }, git.dir).run(...args);
  holdCommit(git, "candidate", commit);
  return commit;
}

/** Whether merging `commit` would change nothing. */
function hasWorkOf(git: Git, into: string, commit: string): boolean {
  if (!git.ask("merge-base", into, commit)) return false;
  const { tree, conflicts } = mergeTrees(git, into, commit);
  return !conflicts.length && tree === git.run("rev-parse", `${into}^{tree}`);
}

/** The approved commits whose work the base has, by a merge, a rebase or a squash, and the last such landing. */
function mergedWork(git: Git, { base, last, landed, waiting }: BaseJob): { merged: string[]; upTo?: string } {
  const range = ["rev-list", "--first-parent", `-${SQUASH_DEPTH}`, base, `^${last?.base}`];
  const fresh = (git.ask(...range) ?? "").split("\n").filter(Boolean);
  const has = (commit: string): boolean => holds(git, base, commit) || fresh.some((it) => hasWorkOf(git, it, commit));
  // A landing holds all those before it.
  const place = landed.findLastIndex(({ commit }) => has(commit));
  const approved = [...landed.map(({ review }) => review.commit), ...waiting];
  return { merged: approved.filter((commit, i) => i <= place || has(commit)), upTo: landed[place]?.commit };
}

/** Where the base and the landed work don't go together, the branch starts anew and each task lands again. */
export async function takeInBase(tools: Tools, job: BaseJob): Promise<Outcome> {
  const { git, checker } = tools;
  const { base, last } = job;
  if (!last || !commitOf(git, last.tip)) return { kind: "base", merged: [] };
  const { merged, upTo } = mergedWork(git, job);
  const anew = { kind: "base", merged } as const;
  if (!holds(git, base, last.base)) return { ...anew, dropped: last.base };
  const author = job.landed.findLast(({ review }) => !merged.includes(review.commit))?.review.author;
  if (!author) return anew;
  if (holds(git, last.tip, base)) return { ...anew, commit: last.tip };
  // After a squash, git must be told which landing the base has, or later work on the same lines would conflict.
  const theirs = upTo ? commitTree(tools, SYSTEM, `${base}^{tree}`, [base, upTo], "The base") : base;
  const { tree, conflicts } = mergeTrees(git, last.tip, theirs);
  if (conflicts.length) return anew;
  const commit = commitTree(tools, SYSTEM, tree, [last.tip, base], `Take the base's new commits into ${LANDED}`);
  const check = await checker.check(commit, author);
  return check.exit && !(await checker.isRedWithout(base, author)) ? anew : { ...anew, commit, check };
}

/** A rebase would bring along what the work is built on. */
function builtOn(what: string, start: string, commit: string, or = ""): Outcome {
  const redo = `git reset --hard ${LANDED} && git diff --binary ${shortCommit(start)} ${shortCommit(commit)} | git apply --3way`;
  return { kind: "built-on", text: `It is built on ${what}. To keep only your own change: \`${redo}\`${or}` };
}

/** What holds up a task before anything is run. */
function objection({ git }: Tools, { kind, tip, task, others, dropped }: TaskJob): Outcome | undefined {
  const { commit } = task.review;
  if (commitOf(git, commit) !== commit) return { kind: "refused", text: "Its commit is not in the team's repository." };
  checkObjects(git, git.ask("merge-base", tip, commit), commit, "See `git fsck`.");
  const gone = dropped
    .flatMap((base) => git.ask("merge-base", base, commit) ?? [])
    .find((start) => !holds(git, tip, start) && !hasWorkOf(git, tip, start));
  if (gone) return builtOn("commits that the operator has since taken out of the base", gone, commit);
  const other = unapprovedWork(git, tip, task.id, commit, others);
  if (!other) return undefined;
  if (other.state === "review") return kind === "land" ? { kind: "waits" } : undefined;
  const wait = isOver(other.state)
    ? ""
    : `\nIf you need that work, wait for it: \`aipass task block ${task.id} --on ${other.id}\``;
  return builtOn(`work of ${other.id} that is not approved`, other.commit, commit, wait);
}

async function checkForReview({ git, checker }: Tools, { tip, task: { review } }: TaskJob): Promise<Outcome> {
  const check = await checker.check(review.commit, review.author);
  if (!check.exit) return { kind: "passed", check };
  const start = git.ask("merge-base", tip, review.commit) ?? tip;
  // Work that is in the base already has only itself to blame.
  const wasRed = start !== review.commit && (await checker.isRedWithout(start, review.author, start === tip));
  return { kind: wasRed ? "branch-red" : "red", check };
}

async function land(tools: Tools, { base, tip, task: { id, title, review } }: TaskJob): Promise<Outcome> {
  const { team, git, checker } = tools;
  if (holds(git, base, review.commit)) return { kind: "merged" };
  const { tree, conflicts } = mergeTrees(git, tip, review.commit);
  if (conflicts.length) {
    const files = `${count(conflicts.length, "file")}: ${oneLine(conflicts.join(", "), 2000)}`;
    return {
      kind: "conflict",
      text: `It conflicts with ${LANDED} in ${files}\n\nRun \`git merge ${LANDED}\`, resolve that and test again.`,
    };
  }
  checkNoAuthority(team, git, review, changesOf(git, tip, tree), "Merge it yourself, or reject it.");
  const approver = `${review.reviewer} <${authorEnv(team, review.reviewer).GIT_AUTHOR_EMAIL}>`;
  const message = `Land ${id}: ${oneLine(title, 200)}\n\nTask: ${id}\nApproved-by: ${approver}`;
  const commit = commitTree(tools, review.author, tree, [tip, review.commit], message);
  const check = await checker.check(commit, review.author);
  if (!check.exit) return { kind: "landed", commit, check };
  return { kind: (await checker.isRedWithout(tip, review.author)) ? "branch-red" : "red", check };
}

export async function workOnTask(tools: Tools, job: TaskJob): Promise<Outcome> {
  try {
    return objection(tools, job) ?? (await (job.kind === "review" ? checkForReview : land)(tools, job));
  } catch (error) {
    if (error instanceof AipassError && error.code === "refused") return { kind: "refused", text: error.message };
    throw error;
  }
}
