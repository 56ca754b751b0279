// From a commit to its merge. The writer never opens the project's repository: to these rules a commit is a name.

import { refuse } from "../../base/errors";
import { oneLine } from "../../base/text";
import { LANDED } from "../../team/checkout";
import { OPERATOR } from "../../team/names";
import { memberNamed, members } from "../../team/team";
import { freeReviewer, hasWorkedOn, REVIEWER } from "./roles";
import { type Move, news, type Plan, requireClaimable, reviewMail, type Step, titled } from "./steps";
import { FREED, type StoredTask } from "./store";
import { approvedReview, type Review, runningCheck, shortCommit } from "./task";

function refuseAuthor({ context, task }: Move, name: string, asks: boolean): void {
  if (asks || hasWorkedOn(context, task.id, name)) {
    refuse(`@${name} worked on ${task.id}, and nobody reviews their own work. It needs another reviewer.`);
  }
}

/** With a check, the queue wakes the reviewer once that has passed. */
export const review: Step = (move) => {
  const { context, task, from, text, commit = "", branch = null } = move;
  const { id, review: last } = task;
  requireClaimable(move);
  if (!/^([0-9a-f]{40}|[0-9a-f]{64})$/.test(commit)) refuse("A review needs the whole id of a commit.");
  const isThere = (name = ""): boolean => name !== from && members(context.team).includes(name);
  const named =
    move.to ??
    (isThere(last?.reviewer) ? last?.reviewer : freeReviewer(context, id, from, REVIEWER)?.name) ??
    refuse(`Name the reviewer: aipass task review ${id} @NAME`);
  const reviewer = memberNamed(context.team, named);
  refuseAuthor(move, reviewer, reviewer === from);
  // With new words it asks again, as it must after a reviewer's run has failed.
  const pending = task.state === "approved" || (task.state === "review" && !text);
  if (pending && last?.commit === commit && last.reviewer === reviewer) return undefined;
  const review = { commit, branch, author: from, reviewer, round: (last?.round ?? 0) + 1, verdict: null };
  const command = context.team.config.landing.check;
  return {
    set: { state: "review", owner: from, review, check: command ? runningCheck(commit, command, context.now) : null },
    detail: `at ${shortCommit(commit)} by @${reviewer}`,
    tell: command ? [] : [reviewMail(task, review, text)],
  };
};

/** An approval can be taken back until the merge. */
function underReview(move: Move): Review {
  const { task, from } = move;
  const { id, state, review } = task;
  if (!review || (state !== "review" && state !== "approved"))
    refuse(`${id} is ${state}, not under review. See \`aipass task show ${id}\`.`);
  refuseAuthor(move, from, false);
  if (from !== review.reviewer && from !== OPERATOR)
    refuse(`${id} is for @${review.reviewer} to review. To add a note: aipass task comment ${id} "TEXT"`);
  return review;
}

export const approve: Step = (move) => {
  const { context, task, from, text, commit = "" } = move;
  const review = underReview(move);
  const short = shortCommit(review.commit);
  // The author may have asked again since the reviewer looked.
  if (commit.length < 7 || !review.commit.startsWith(commit.toLowerCase())) {
    refuse(
      `${task.id} is up for review at ${short}, not "${oneLine(commit, 64)}". Test that commit, then name it by 7 characters or more.`,
    );
  }
  if (task.state === "approved") return undefined;
  const next = context.team.config.landing.check
    ? `It lands on ${LANDED} once the check passes there.`
    : `The operator merges it: \`aipass task merge ${task.id}\``;
  const body = `${text}\n\nCommit ${review.commit} is approved. ${next}`;
  return {
    set: { state: "approved", review: { ...review, reviewer: from, verdict: "approved" } },
    detail: `at ${short}`,
    tell: [{ to: [OPERATOR, task.owner, task.lead], subject: titled("Approved", task), body }],
  };
};

export function sendBack(
  { context, task, text }: Pick<Move, "context" | "text"> & { task: StoredTask },
  subject: string,
  review: Review,
): Plan {
  // Its owner may have gone on to another task's branch since.
  const where = review.branch ? ` on ${review.branch}` : "";
  const body = `${text}\n\nTake it up with \`aipass task claim ${task.id}\`. Commit the change${where}, then ask again: \`aipass task review ${task.id}\``;
  const present = task.owner === OPERATOR || context.team.agents.has(task.owner ?? "");
  return {
    set: { ...(present ? { state: "claimed" } : FREED), review },
    detail: `at ${shortCommit(review.commit)}`,
    tell: [
      present
        ? { to: [task.owner], subject, body, dispatch: true, answers: true }
        : { to: [task.lead], subject, body: `${text}\n\nIts owner has left: \`aipass task assign ${task.id} @NAME\`` },
    ],
  };
}

export const reject: Step = (move) => {
  const review = underReview(move);
  if (!move.text) refuse("Say what must change.");
  return sendBack(move, titled("Changes needed in", move.task), {
    ...review,
    reviewer: move.from,
    verdict: "rejected",
  });
};

/** The operator's client does the merging, and these two steps record how it went. */
function mergedReview({ task, from, commit }: Move): Review {
  if (from !== OPERATOR) refuse("Only the operator may do that. Write to @operator.");
  const review = approvedReview(task);
  return review.commit === commit
    ? review
    : refuse(`${task.id}'s approved commit has changed. See \`aipass task show ${task.id}\`, then merge again.`);
}

export const merge: Step = (move) => {
  const detail = `${shortCommit(mergedReview(move).commit)} into ${move.branch}`;
  return { set: { state: "done" }, detail, tell: [news({ ...move, text: `Merged ${detail}.` }, "Merged")] };
};

export const conflict: Step = (move) => sendBack(move, titled("Conflict in", move.task), mergedReview(move));
