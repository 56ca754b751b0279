// The part of a review that touches the project's repository. It runs as the caller, never in the writer.

import path from "node:path";
import { refuse } from "../../base/errors";
import { realPath, within } from "../../base/files";
import { oneLine } from "../../base/text";
import type { Caller } from "../../client/caller";
import { changesOf, checkNoAuthority, checkObjects, doubtfulSetting } from "../../features/landing/refusals";
import type { TaskResult } from "../../features/tasks/rules";
import { type Review, shortCommit } from "../../features/tasks/task";
import { AUTHORITY } from "../../sandbox/policy";
import { worktreeGit } from "../../sandbox/protected-files";
import { checkoutOf, inMainCheckout, LANDED } from "../../team/checkout";
import { checkNotCopy } from "../../team/place";
import { branchOf, commitOf, type Git, gitIn, holds, isProject, listed } from "../../team/project-git";
import { checkIsOnTask, readyWorktree, startingPoint } from "../landing/task-branch";
import { showTask, stepTask } from "./steps";

export interface ReviewRequest {
  /** Unless given: the last round's, or else a free agent with the role reviewer. */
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
  /** What went wrong in setting the worktree up. */
  notes?: string[];
}

/** A session stays who it is wherever it goes, and so must its git. */
function ownGit(caller: Caller): Git {
  checkNotCopy(caller.team.root);
  const agent = caller.team.agents.get(caller.name);
  const dir = agent?.dir;
  const git = agent?.worktree
    ? worktreeGit(caller, agent.dir)
    : gitIn(caller, !dir || within(dir, realPath(caller.cwd)) ? caller.cwd : dir);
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
  const notWork = dir ? [".aipass", ...AUTHORITY].map((it) => path.join(dir, it)) : [];
  const work = changed.filter((file) => !notWork.some((it) => within(it, path.join(top, file))));
  if (work.length) refuse(`There are uncommitted changes in ${oneLine(work.join(", "), 200)}. ${wayOut}`);
  return changed;
}

export async function requestReview(caller: Caller, id: string, request: ReviewRequest): Promise<TaskResult> {
  const git = ownGit(caller);
  const name = request.commit ?? "HEAD";
  const commit = commitOf(git, name) ?? refuse(`"${oneLine(name)}" is not a commit in ${git.dir}. Commit your work.`);
  if (!request.commit) {
    checkIsOnTask(git, caller.name, id);
    checkClean(caller, git, "The reviewer would not see them. Commit them, or add --commit HEAD.");
    const { team } = caller;
    const project = team.agents.get(caller.name)?.worktree && gitIn(caller, team.root);
    if (
      project &&
      ["HEAD", LANDED].some((tip) => holds(project, tip, commit)) &&
      !(await showTask(caller, id)).landed
    ) {
      refuse("The project already has all your commits. Commit your work, new files too, or add --commit HEAD.");
    }
  }
  const branch = holds(git, "HEAD", commit) ? branchOf(git) : undefined;
  return stepTask(caller, { step: "review", id, to: request.reviewer, text: request.text, commit, branch });
}

/** The operator's checkout of the repository that has the commit: the team's own, or else the author's. */
export function targetOf(caller: Caller, { commit, author }: Review): Git {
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
  const { id, review, landed } = await showTask(caller, typed);
  if (!review)
    refuse(
      `No review of ${id} has been asked for, so it has no commit. Its owner runs: aipass task review ${id} @NAME`,
    );
  const { commit } = review;
  const target = targetOf(caller, review);
  const agent = caller.team.agents.get(caller.name);
  const top = checkoutOf(ownGit(caller).dir)?.top ?? "";
  if (!agent || !within(agent.dir, top) || top === target.dir) {
    refuse(
      `${top} is not a worktree of your own, so it is left as it is. Make one: git worktree add --detach FOLDER ${shortCommit(commit)}`,
    );
  }
  const git = worktreeGit(caller, top);
  const start = isProject(caller.team, target) && (await startingPoint(caller, target));
  const base = landed
    ? target.ask("merge-base", `${landed}^`, commit)
    : target.ask("merge-base", start || "HEAD", commit);
  if (!commitOf(git, commit)) refuse(`Your repository lacks ${commit}. Fetch it from ${target.dir}.`);
  checkObjects(git, base, commit, "Write to @operator.");
  checkNoAuthority(caller.team, git, review, changesOf(git, base, commit), "Reject it, or write to @operator.");
  const stale = checkClean(caller, git, "Commit them or undo them first.");
  // Git leaves a changed file alone if the index already has it as the commit does.
  if (stale.length) git.run("--literal-pathspecs", "reset", "--quiet", commit, "--", ...stale);
  git.run("checkout", "--quiet", "--no-overwrite-ignore", "--detach", commit);
  const notes = agent.worktree ? readyWorktree(caller, agent) : [];
  return { id, commit, base: base ?? null, dir: top, ...(notes.length > 0 && { notes }) };
}
