// From what the worker found to events and mail. A job's events are committed together, so a task lands exactly once.

import { readIfExists } from "../../base/files";
import { count, endOf, oneLine, quoted } from "../../base/text";
import type { Committed, Draft } from "../../events/event";
import type { Context } from "../../events/feature";
import { LANDED } from "../../team/checkout";
import { OPERATOR, SYSTEM } from "../../team/names";
import { checkLog } from "../../team/paths";
import { CHECKS_FOLDER, worktreePlace } from "../../team/worktrees";
import { noticeDraft } from "../mail/events";
import { lastDispatch, stepDrafts, tellDrafts } from "../tasks/mail";
import { sendBack } from "../tasks/reviews";
import { reviewMail } from "../tasks/steps";
import { findTask, type StoredTask, selectSteps, selectTasks, type TaskData, taskEvent } from "../tasks/store";
import { type Check, shortCommit } from "../tasks/task";
import { parseLog } from "../watch/parse";
import { isForeign } from "../watch/places";
import { headlineOf } from "../watch/tally";
import type { BaseJob, Outcome, TaskJob } from "./job";
import { type CheckData, checkEvent, type Landing, landEvent, landedTasks, lastLanding } from "./store";

const BRANCH_IS_RED = `The check fails on ${LANDED} without this work too.`;
const FAILURES_LISTED = 10;
const LOG_END = 3000;

function shown({ commit, command, exit, digest, date, seconds, flaky }: CheckData, of = commit): Check {
  return { status: exit ? "failed" : "passed", commit: of, command, date, seconds, flaky, digest };
}

/** The failures in a check's log, each once, with its places in the project, which its author has in another folder. */
function failuresIn(log: Buffer, checkout: string): string[] {
  const { errors } = parseLog(Buffer.from(`${log}\n`.replaceAll(`${checkout}/`, "").replaceAll(checkout, ".")), true);
  const lines = errors.flatMap((error) => {
    const own = error.frames.filter(({ file }) => !isForeign(file)).slice(0, 2);
    const places = own.map(({ file, line }) => (line ? `${file}:${line}` : file)).join(", from ");
    const where =
      places &&
      `\n  at ${oneLine(places, 400)}${error.folder && error.folder !== "." ? ` (in ${oneLine(error.folder, 200)})` : ""}`;
    return places || error.test ? `${oneLine(headlineOf(error), 300)}${where}` : [];
  });
  return [...new Set(lines)];
}

function failure({ team }: Context, { setup, command, exit, digest }: CheckData): string {
  const file = checkLog(team.paths, digest);
  const log = readIfExists(file) ?? Buffer.alloc(0);
  const failures = failuresIn(log, worktreePlace(team.root, CHECKS_FOLDER).dir);
  const first = failures.length > FAILURES_LISTED ? `, the first ${FAILURES_LISTED} of them` : "";
  const list = `${count(failures.length, "failure")}${first}:\n\n${quoted(failures.slice(0, FAILURES_LISTED).join("\n"))}\n\n`;
  const end = endOf(log.toString(), failures.length ? LOG_END / 3 : LOG_END);
  const failed = setup && log.includes(`$ ${setup}\n`) && !log.includes(`$ ${command}\n`) ? setup : command;
  return `\`${failed}\` exits with ${exit}. ${failures.length ? list : ""}The end of ${file}:\n\n${quoted(end)}`;
}

/** Sends the request for a review, which has waited for the check. */
export function wakeReviewer(context: Context, task: StoredTask, check: Check | null, note: string): Draft[] {
  const { db } = context;
  const { review } = task;
  const drafts = stepDrafts(
    context,
    task,
    "check",
    { set: { check }, detail: check?.status ?? "left out" },
    check?.status === "passed" ? undefined : note,
  );
  if (task.state !== "review" || !review) return drafts;
  const [asked] = selectSteps(db, task.id, "step = 'review' ORDER BY seq DESC LIMIT 1");
  const mail = {
    ...reviewMail(task, review, `${asked?.text ?? ""}\n\n${note}`),
    follows: lastDispatch(db, task, review.author),
  };
  const isThere = review.author === OPERATOR || context.team.agents.has(review.author);
  return [...drafts, ...tellDrafts(context, isThere ? review.author : SYSTEM, task, [mail])];
}

/** The operator is told once that the branch is red, and again only after a check has passed. */
export function checkDrafts(context: Context, checks: CheckData[]): Draft[] {
  const drafts = checks.map((check) => checkEvent.draft(SYSTEM, check));
  const red = checks.find(({ branch, exit }) => branch && exit);
  if (!red || context.db.get("SELECT 1 FROM branch_is_red")) return drafts;
  const body = `No task is to blame, and none lands unless it mends this. Mend the base, or landing.check.
${failure(context, red)}
`;
  return [...drafts, noticeDraft(context, [OPERATOR], `The check fails on ${LANDED}`, body)];
}

/** It stays approved, and is in the operator's list. They are told once of each reason, however many tasks it holds. */
function holdDrafts(context: Context, task: StoredTask, reason: string, check: Check | null): Draft[] {
  const isKnown =
    reason === BRANCH_IS_RED || selectTasks(context.db, "state = 'approved' AND json ->> 'reason' = ?", reason).length;
  const tell = isKnown ? [] : [{ to: [OPERATOR], subject: `${task.id} can't land`, body: quoted(reason) }];
  return stepDrafts(context, task, "hold", { set: { reason, check }, tell }, reason);
}

function mergedDrafts(context: Context, task: StoredTask, base: string): Draft[] {
  const check = task.check?.status === "running" ? null : task.check;
  const plan = {
    set: { state: "done", reason: null, check },
    detail: `found in the base at ${shortCommit(base)}`,
  } as const;
  return stepDrafts(context, task, "merge", plan);
}

export function taskDrafts(context: Context, job: TaskJob, outcome: Outcome): Draft[] {
  const task = findTask(context.db, job.task.id);
  const { id, review } = job.task;
  const isLanding = job.kind === "land";
  const back = (step: string, word: string, text: string, check: Check | null): Draft[] => {
    const plan = sendBack({ context, task, text }, `${word} ${id}`, task.review ?? review);
    return stepDrafts(context, task, step, { ...plan, set: { ...plan.set, check, reason: null } }, text);
  };
  switch (outcome.kind) {
    case "passed":
      return wakeReviewer(
        context,
        task,
        shown(outcome.check, review.commit),
        `\`${outcome.check.command}\` passes on it.`,
      );
    case "landed": {
      const { commit, check } = outcome;
      const data = { commit, base: job.base, task: id, approved: review.commit, approver: review.reviewer, check };
      const plan = {
        set: { landed: commit, check: shown(check, commit), reason: null },
        detail: `as ${shortCommit(commit)}`,
      };
      return [
        landEvent.draft(SYSTEM, { step: "task", ...data }, { trailers: { Task: id } }),
        ...stepDrafts(context, task, "land", plan),
      ];
    }
    case "red": {
      const where = isLanding ? `It fails together with what has landed: \`git merge ${LANDED}\` to see that.\n` : "";
      return back("red", "The check fails for", where + failure(context, outcome.check), shown(outcome.check));
    }
    case "branch-red":
      return isLanding
        ? holdDrafts(context, task, BRANCH_IS_RED, shown(outcome.check))
        : wakeReviewer(context, task, shown(outcome.check), "The check fails on it, but also where the work began.");
    case "conflict":
      return back("conflict", "Conflict in", outcome.text, null);
    case "built-on":
      return back("return", "Unapproved work in", outcome.text, null);
    case "refused":
    case "error": {
      const reason = oneLine(outcome.text, 400);
      if (!isLanding) return wakeReviewer(context, task, null, `It was not checked. ${reason}`);
      const check = outcome.kind === "error" && task.check ? ({ ...task.check, status: "failed" } as const) : null;
      return holdDrafts(context, task, reason, check);
    }
    case "merged":
      return mergedDrafts(context, task, job.base);
    default:
      return stepDrafts(context, task, "wait", {
        set: { check: null, reason: null },
        detail: "for the task that it is built on",
      });
  }
}

const requeue = (context: Context, task: StoredTask): Draft[] =>
  stepDrafts(context, task, "requeue", { set: { landed: null }, detail: `as ${LANDED} is rebuilt` });

export function baseDrafts(
  context: Context,
  { base }: BaseJob,
  { commit, check, merged, dropped }: Outcome & { kind: "base" },
): Draft[] {
  return [
    landEvent.draft(SYSTEM, { step: commit ? "base" : "start", commit: commit ?? base, base, check, dropped }),
    ...selectTasks(context.db, "state = 'approved'").flatMap((task) => {
      if (merged.includes(task.review?.commit ?? "")) return mergedDrafts(context, task, base);
      return commit || !task.landed ? [] : requeue(context, task);
    }),
  ];
}

/** When a landed task is rejected, the branch goes back to before it, and the later ones land again. */
export function* takeOut(context: Context, { type, data }: Committed): Iterable<Draft> {
  const { db } = context;
  if (type !== taskEvent.type) return;
  const { task, set, step } = data as TaskData;
  if (set.landed !== null || step === "add") return;
  const landing = db.get<Landing>("SELECT * FROM landings WHERE task = ? ORDER BY seq DESC LIMIT 1", task);
  const before = landing && lastLanding(db, landing.seq);
  if (!before) return;
  const later = landedTasks(db, landing.seq);
  yield landEvent.draft(SYSTEM, { step: "back", commit: before.tip, base: before.base, task });
  for (const it of later) yield* requeue(context, it);
}
