// Passing a task on when its agent gets nowhere: to another of that role, then to its lead, then to the operator.

import { quoted } from "../../base/text";
import type { Draft } from "../../events/event";
import type { Context, Db } from "../../events/feature";
import { elsewhere } from "../../team/machines";
import { OPERATOR } from "../../team/names";
import { crossesTrust } from "../mail/holding";
import { lapseNotice, stepDrafts, type TaskMessage } from "./mail";
import { canBeWoken, freeReviewer, takersOf } from "./roles";
import { handOver, type Plan, reviewMail, titled } from "./steps";
import { FREED, historyOf, type StoredTask, withBlocks } from "./store";
import { type Review, roleOf, type Task, type TaskStep } from "./task";

/** These say nothing of how the work is going. */
const ASIDES = ["claim", "comment", "set", "check"];

/** The steps of one kind with which its history ends. */
export function latestSteps(db: Db, id: string, kind: string): TaskStep[] {
  const steps = historyOf(db, id).filter(({ step }) => !ASIDES.includes(step));
  return steps.slice(steps.findLastIndex(({ step }) => step !== kind) + 1);
}

/** What the next agent should know of the last one's work. */
export function briefing(context: Context, { id, tried }: Task, to: string, lastWords?: string): string {
  const from = tried.at(-1);
  if (!from) return "";
  const words =
    lastWords ?? historyOf(context.db, id).findLast(({ step }) => step === "pass" || step === "release")?.text;
  // They would get round the hold on mail.
  const mayQuote = words && !crossesTrust(context, from, to) && !elsewhere(context.team, to);
  return `@${from} had it before, and did not finish.${mayQuote ? ` Its last words:\n${quoted(words)}` : ""}`;
}

function tellOperator(task: Task, why: string, command: string): TaskMessage {
  return { to: [OPERATOR], subject: titled("Stuck", task), body: `${why}\nTo go on: \`${command}\`` };
}

/** A manager hears of it when none of its plan can move. */
function leadOf(context: Context, { lead, tried }: Task, member: string): string | undefined {
  const agent = context.team.agents.get(lead);
  return agent && !tried.includes(lead) && canBeWoken(context, agent) && !crossesTrust(context, member, lead)
    ? lead
    : undefined;
}

function passReview(context: Context, task: Task, review: Review, words: string): Plan {
  const { id, tried } = task;
  const role = tried.length < 2 && roleOf(context.team.agents.get(review.reviewer));
  const other = role && freeReviewer(context, id, review.author, role, tried);
  const from = `from @${review.reviewer}`;
  if (other && canBeWoken(context, other)) {
    const next = { ...review, reviewer: other.name };
    const tell = [reviewMail(task, next, briefing(context, task, other.name, words))];
    return { set: { state: "review", review: next }, detail: `${from} to @${other.name}`, tell };
  }
  const why = `${tried.map((name) => `@${name}`).join(" and ")} gave no verdict.`;
  const told = tellOperator(task, why, `aipass task assign ${id} @${task.owner} "Please give your verdict"`);
  const lead = leadOf(context, task, review.reviewer);
  return {
    set: { state: "review" },
    detail: `${from} to its lead`,
    tell: [lead ? { ...told, to: [lead], dispatch: true } : { ...told, to: [OPERATOR, task.lead] }],
  };
}

function passWork(context: Context, task: Task, owner: string, words: string): Plan {
  const role = task.role ?? roleOf(context.team.agents.get(owner)) ?? null;
  const from = `from @${owner}`;
  if (takersOf(context, { ...task, role }).some((agent) => canBeWoken(context, agent)))
    return { set: { ...FREED, role }, detail: `${from} to another ${role}` };
  const lead = leadOf(context, task, owner);
  if (lead) {
    const text = `${briefing(context, task, lead, words)}\n\nIt is yours as its lead: do it, hand it out anew or cancel it.`;
    return {
      set: { state: "open", owner: lead },
      detail: `${from} to @${lead}`,
      tell: [handOver({ context, task }, lead, text)],
    };
  }
  const told = tellOperator(
    task,
    briefing(context, task, OPERATOR, words),
    `aipass task assign ${task.id} @NAME "Carry on"`,
  );
  const plain = {
    ...told,
    to: task.lead === OPERATOR ? [] : [task.lead],
    body: `See \`aipass task show ${task.id}\`.`,
  };
  return { set: { ...FREED, role: null }, detail: `${from} to its lead`, tell: [told, plain] };
}

function passStep(context: Context, task: Task, plan: Plan, lastWords?: string): Draft[] {
  return stepDrafts(context, task, "pass", { ...plan, set: { ...plan.set, tried: task.tried } }, lastWords);
}

export function passDrafts(context: Context, before: Task, member: string, lastWords = ""): Draft[] {
  const task = { ...before, tried: [...new Set([...before.tried, member])] };
  const plan =
    task.state === "review" && task.review
      ? passReview(context, task, task.review, lastWords)
      : passWork(context, task, member, lastWords);
  return passStep(context, task, plan, lastWords || undefined);
}

/** The end of a lease frees the task. If an agent that can be woken may go on with it, one is. */
export function lapseDrafts(context: Context, stored: StoredTask): Draft[] {
  const { db, team } = context;
  const owner = stored.owner ?? "";
  const task = { ...withBlocks(db, stored), tried: [...new Set([...stored.tried, owner])] };
  const wasStopped = latestSteps(db, task.id, "stop").length > 0;
  const plan = passWork(context, task, owner, "");
  const agent = team.agents.get(owner);
  const lapse = (set: Plan["set"]): Draft[] => [
    ...stepDrafts(context, stored, "lapse", { set, detail: `of @${owner}` }),
    ...lapseNotice(context, stored),
  ];
  if (wasStopped) return lapse({ ...FREED, role: null });
  if (!plan.set.role && agent && canBeWoken(context, agent) && !stored.tried.includes(owner)) {
    const tell = [handOver({ context, task }, owner, "Your claim ran out, and the task is not finished.")];
    return stepDrafts(context, stored, "continue", {
      set: { state: "open", tried: task.tried },
      detail: `by @${owner}, whose claim ran out`,
      tell,
    });
  }
  if (!plan.set.role && !plan.set.owner) return lapse({ ...FREED, ...(stored.role && { tried: task.tried }) });
  return [...lapse(FREED), ...passStep(context, task, plan)];
}
