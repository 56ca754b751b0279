// A task's branch in its owner's worktree. It runs as the caller, and so as a rule in the sandbox.

import { spawnSync } from "node:child_process";
import { messageOf, refuse } from "../../base/errors";
import { oneLine } from "../../base/text";
import { readUntrusted } from "../../base/untrusted";
import type { Caller } from "../../client/caller";
import { ask } from "../../client/link";
import type { landedRule } from "../../features/landing/feature";
import { fillSubmodules } from "../../features/landing/submodules";
import type { TaskResult } from "../../features/tasks/rules";
import { shortCommit, taskId } from "../../features/tasks/task";
import { setUpArgs } from "../../sandbox/machine";
import { PROTECTED, worktreeGit } from "../../sandbox/protected-files";
import { branchPrefix, checkoutOf, HELD_REFS } from "../../team/checkout";
import { authorEnv, requireSetUp } from "../../team/install";
import { baseOf, branchOf, commitOf, type Git, holds, listed, projectGit } from "../../team/project-git";
import type { Agent } from "../../team/team";
import { showTask } from "../tasks/steps";

const SET_ASIDE = "Unfinished work, set aside by aipass";
/** These are the operator's, and stay out of whatever is set aside or copied. */
const NOT_WORK = [".aipass", ...PROTECTED];
/** As pathspecs. */
const WORK = [".", ...NOT_WORK.map((name) => `:(exclude)${name}`)];

export interface Claimed extends TaskResult {
  /** In a worktree, the branch that it is now on. */
  branch?: string;
  /** What else was done there, or went wrong. */
  notes?: string[];
}

function gitOf({ team, env }: Caller, { name, dir }: Agent): Git | undefined {
  return checkoutOf(dir)?.top === dir ? worktreeGit({ env: { ...env, ...authorEnv(team, name) } }, dir) : undefined;
}

function changedFiles(git: Git): string[] {
  const status = ["status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules=dirty"];
  return listed(git.run(...status, "--", ...WORK)).map((line) => line.slice(3));
}

const isTaskBranch = (branch: string): boolean => /\/t\d+$/.test(branch);

/** The newest landed commit, or the base's. */
export async function startingPoint(caller: Caller, git: Git): Promise<string | undefined> {
  const { tip } = await ask<typeof landedRule>(caller, "landed", {});
  const project = projectGit(caller, caller.team);
  const base = project && commitOf(git, `refs/heads/${baseOf(caller.team, project)}`);
  return tip && commitOf(git, tip) && !(base && holds(git, base, tip)) ? tip : base;
}

/** Commits what is uncommitted, and gives a branch to commits that have none. Returns where the work now is. */
function setAside(git: Git, agent: string): string | undefined {
  const isChanged = changedFiles(git).length > 0;
  const isLoose = (): string => git.run("rev-list", "-1", "HEAD", "--not", "--branches", `--glob=${HELD_REFS}`, "--");
  const own = branchOf(git);
  if (!isChanged && (own || !isLoose())) return undefined;
  if (isChanged) git.run("add", "--all", "--", ":/");
  if (isChanged) git.run("reset", "--quiet", "HEAD", "--", ...NOT_WORK);
  const commit = isChanged
    ? git.run("commit-tree", git.run("write-tree"), "-p", "HEAD", "-m", SET_ASIDE)
    : git.run("rev-parse", "HEAD");
  const branch = own?.startsWith(branchPrefix(agent)) ? own : `${branchPrefix(agent)}saved-${shortCommit(commit)}`;
  git.run("update-ref", "-m", SET_ASIDE, `refs/heads/${branch}`, commit);
  git.run("symbolic-ref", "HEAD", `refs/heads/${branch}`);
  return branch;
}

/** After a move to another commit. Returns what went wrong. */
export function readyWorktree(caller: Caller, agent: Agent): string[] {
  const { team } = caller;
  const problems: string[] = [];
  const [git, project] = [gitOf(caller, agent), projectGit(caller, team)];
  try {
    if (git && project) fillSubmodules(team, git, project.dir, "move");
  } catch (error) {
    problems.push(`A submodule is not at its commit. ${messageOf(error)}`);
  }
  const install = requireSetUp(team.paths);
  const args = setUpArgs({ team, agent, install });
  const said = args && spawnSync(install.node, args, { env: caller.env, encoding: "utf8" }).stdout?.trim();
  return said ? [...problems, said] : problems;
}

/** The branch that already has the task's work, if one has. */
function branchInUse(
  git: Git,
  { history, review, changed }: TaskResult,
  agent: string,
  own: string,
): string | undefined {
  const exists = (branch: string): boolean => commitOf(git, `refs/heads/${branch}`) !== undefined;
  const named = review?.branch?.startsWith(branchPrefix(agent)) && exists(review.branch) ? review.branch : undefined;
  const known = named ?? (exists(own) ? own : undefined);
  // Its owner may have begun on a branch of its own naming.
  const current = branchOf(git);
  const wasClaimed = history.filter(({ step, by }) => step === "claim" && by === agent).length > (changed ? 1 : 0);
  const goesOn = current && !isTaskBranch(current) && wasClaimed && (!known || holds(git, "HEAD", known));
  return goesOn ? current : known;
}

/** Every agent's branch for a task, as refs. */
function branchesFor(git: Git, id: string): string[] {
  return git
    .run("for-each-ref", "--sort=-committerdate", "--format=%(refname)", `refs/heads/aipass/*/${id}`)
    .split("\n")
    .filter(Boolean);
}

/** Goes forward where that loses nothing. Returns what else the task's work may need. */
function catchUp(git: Git, { id, after }: TaskResult, start: string): string[] {
  const isIdle = holds(git, start, "HEAD") && !changedFiles(git).length;
  if (isIdle) git.run("merge", "--quiet", "--ff-only", start);
  const lacks = after.length > 0 && !holds(git, "HEAD", start);
  const workOn = (ref: string): string =>
    git.run("log", "-1", "--format=%s", ref, "--") === SET_ASIDE ? `${ref}~` : ref;
  const others = branchesFor(git, id).filter((ref) => !holds(git, "HEAD", workOn(ref)) && !holds(git, start, ref));
  return [
    ...(lacks ? [`To get the work that it waited for: git merge ${shortCommit(start)}`] : []),
    ...others.map(
      (ref) => `An earlier owner has begun it. To go on from there: git merge ${ref.slice("refs/heads/".length)}`,
    ),
  ];
}

/** The newest branch on which someone else began the task. */
function earlierBranch(git: Git, id: string, start: string): string | undefined {
  const branches = branchesFor(git, id);
  return (branches.find((ref) => !holds(git, start, ref)) ?? branches[0])?.slice("refs/heads/".length);
}

/** Copies what an earlier owner has left uncommitted. This worktree is clean, and at that one's commit. */
function takeUncommitted({ team }: Caller, git: Git, branch: string): boolean {
  const dir = [...team.agents.values()].find(
    ({ name, worktree }) => worktree && branch.startsWith(branchPrefix(name)),
  )?.dir;
  const theirs = dir && checkoutOf(dir);
  if (!theirs || String(readUntrusted(theirs.gitDir, "HEAD", 1000)).trim() !== `ref: refs/heads/${branch}`)
    return false;
  // With this worktree's index and settings, so that nothing of theirs is written or run.
  const places = [`--git-dir=${checkoutOf(git.dir)?.gitDir}`, `--work-tree=${dir}`, "-C", dir];
  git.attempt(...places, "add", "--all", "--ignore-errors", "--", ":/");
  git.run("reset", "--quiet", "HEAD", "--", ...NOT_WORK);
  const tree = git.run("write-tree");
  git.run("reset", "--quiet", "--refresh");
  git.run("read-tree", "-m", "-u", "HEAD", tree);
  git.run("reset", "--quiet");
  return changedFiles(git).length > 0;
}

async function moveTo(caller: Caller, git: Git, task: TaskResult): Promise<{ branch: string; notes: string[] }> {
  const own = branchPrefix(caller.name) + task.id;
  const known = branchInUse(git, task, caller.name, own);
  const [branch, left] = [known ?? own, branchOf(git)];
  const start = (await startingPoint(caller, git)) ?? known ?? refuse("There is no base branch. Tell @operator.");
  if (branch === left) return { branch, notes: catchUp(git, task, start) };
  if (["MERGE_HEAD", "CHERRY_PICK_HEAD"].some((name) => commitOf(git, name)) || git.run("ls-files", "--unmerged"))
    refuse("A merge is under way. Commit it or abort it.");
  const kept = setAside(git, caller.name);
  const earlier = known ? undefined : earlierBranch(git, task.id, start);
  git.run(
    "switch",
    "--quiet",
    "--no-guess",
    ...(known ? [known] : ["--no-track", "--create", own, earlier ? `refs/heads/${earlier}` : start]),
  );
  const wasSetAside = (known || earlier) && git.run("log", "-1", "--format=%s") === SET_ASIDE;
  if (wasSetAside) git.run("reset", "--quiet", "HEAD~");
  const goesOn = earlier && (wasSetAside || takeUncommitted(caller, git, earlier) || !holds(git, start, "HEAD"));
  const isLeftBehind = left && !isTaskBranch(left) && !holds(git, "HEAD", left);
  const where = kept ?? (isLeftBehind ? left : undefined);
  return {
    branch,
    notes: [
      ...(where ? [`The work that was here is kept on ${where}.`] : []),
      ...(goesOn ? [`It goes on from ${earlier}, with what was not yet committed. See git status and git log.`] : []),
      ...catchUp(git, task, start),
    ],
  };
}

/** Refuses if HEAD is another task's work. */
export function checkIsOnTask(git: Git, agent: string, typed: string): void {
  const [own, current = ""] = [branchPrefix(agent) + taskId(typed), branchOf(git)];
  if (current !== own && isTaskBranch(current) && commitOf(git, `refs/heads/${own}`))
    refuse(
      `The worktree is on ${current}, another task's branch. Run \`aipass task claim ${taskId(typed)}\` first, or add --commit HEAD.`,
    );
}

export async function goToTaskBranch(caller: Caller, agent: Agent, task: TaskResult): Promise<Claimed> {
  const git = gitOf(caller, agent);
  if (!git) return task;
  const { branch, notes } = await moveTo(caller, git, task).catch((error) =>
    refuse(`${task.id} is yours, but the worktree is not on its branch. ${messageOf(error)} Then claim it again.`),
  );
  return Object.assign(task, { branch, notes: [...notes, ...readyWorktree(caller, agent)] });
}

/** `task done` must not free a task's dependents while its work is only in its owner's worktree. */
export async function checkNothingStranded(caller: Caller, typed: string): Promise<void> {
  const id = taskId(typed);
  const { owner, review, state } = await showTask(caller, id);
  const agent = caller.team.agents.get(owner ?? caller.name);
  const git = agent?.worktree && !review && (state === "claimed" || state === "open") && gitOf(caller, agent);
  if (!git) return;
  const [own, current] = [branchPrefix(agent.name) + id, branchOf(git)];
  const isHere = current === own || !current || !isTaskBranch(current);
  const start = await startingPoint(caller, git);
  const tips = [...branchesFor(git, id), ...(isHere ? ["HEAD"] : [])];
  const elsewhere = [
    start ?? [],
    projectGit(caller, caller.team)?.ask("rev-parse", "HEAD") ?? [],
    `--glob=${HELD_REFS}`,
  ].flat();
  const files = isHere ? changedFiles(git) : [];
  const hasCommits = tips.length > 0 && git.run("rev-list", "-1", ...tips, "--not", ...elsewhere, "--") !== "";
  if (!files.length && !hasCommits) return;
  const what = files.length ? `uncommitted changes (${oneLine(files.join(", "), 200)})` : "commits";
  refuse(
    `${id} has ${what} that are only in a worktree or on its branch. Commit them and run \`aipass task review ${id} @REVIEWER\`, or undo them if they are not wanted.`,
  );
}
