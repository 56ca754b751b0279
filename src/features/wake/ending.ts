// What follows from the end of a run: a retry or a further run, and telling those who wait for it.

import type { Draft } from "../../events/event";
import type { Context } from "../../events/feature";
import { shortId } from "../../message/id";
import { maskSecrets } from "../../message/secrets";
import { refusalOf } from "../../sandbox/stopped";
import { OPERATOR, SYSTEM } from "../../team/names";
import { limitsOf } from "../../team/team";
import { noticeDraft } from "../mail/events";
import { guardEvent } from "../mail/guarding";
import { messageById } from "../mail/store";
import { runEndEvent } from "./events";
import { costOf, type Exit, endingOf, isSpared, madeProgress, movedTask, outageOf } from "./exit";
import { awaitsAnother, handedOut } from "./moving";
import { outageFor, outageText } from "./outages";
import { awaitsPlan } from "./plans";
import { type Run, type RunEnd, retryTime, selectWakes, TAKEN, type Wake } from "./store";
import { unansweredDrafts } from "./unanswered";
import { type Fate, fateDrafts, isLastTry, type Unfinished, unfinishedBy } from "./unfinished";

const LAST_WORDS = 1500;

/** The operator is told once of each outage, and of a failure of which nobody else would hear. */
function noticeDrafts(context: Context, run: Run, end: RunEnd, isTold: boolean): Draft[] {
  const { id, agent, outage, outcome, reason, retryAt } = end;
  const log = `The run's log: aipass runs ${shortId(id)}`;
  const known = outageFor(context.db, run);
  if (outage && known?.kind !== outage.kind) {
    const next = outage.kind === "login" ? "until the login works again. Log in with the client" : `until ${retryAt}`;
    const body = `${reason}\nThe wakes that this binds are put off ${next}. Their mail is still delivered, and \`aipass resume\` tries at once.\n${log}\n`;
    return [
      noticeDraft(context, [OPERATOR], outageText({ ...outage, runtime: run.runtime }), body, {
        about: { topic: "limit" },
      }),
    ];
  }
  if (outage || isTold || end.cut === "budget" || (outcome !== "failed" && outcome !== "timeout")) return [];
  return [
    noticeDraft(context, [OPERATOR], `${agent}'s run ended badly`, `${reason}.\n${log}\n`, {
      about: { topic: "run-failed" },
    }),
  ];
}

export function endDrafts(context: Context, run: Run, exit: Exit): Draft[] {
  const { db, team, now } = context;
  const { id, agent } = run;
  const limits = limitsOf(team, team.agents.get(agent));
  const taken = selectWakes(db, `${TAKEN} AND agent = ?`, agent);
  const mine = taken.filter((wake) => wake.run === id);
  const ending = endingOf(limits, run, exit);
  const { outcome, cut } = ending;
  const progress = madeProgress(context, run, exit, ending);
  const isPassing = cut ? cut === "silent" : outcome === "failed" && exit.failure?.passing;
  const retried = isPassing ? mine.filter(({ attempts }) => attempts < limits.retries || progress) : [];
  const left = team.agents.has(agent) ? unfinishedBy(context, run) : [];
  const { outage, retryAt } = outageOf(context, run, exit, ending, left.length > 0 && !retried.length);
  const goesOn = cut && cut !== "silent" && (progress || isSpared(context, run, ending));
  const again = new Set(outage ? mine : retried);
  const continued = new Set(goesOn ? mine : []);

  const awaits = (since: string, owes: "task" | "answer"): boolean =>
    awaitsAnother(context, agent, since, owes) ||
    awaitsPlan(context, agent) ||
    (owes === "answer" && handedOut(context, agent, since).length > 0);
  const fates = left.flatMap((unfinished): [Unfinished, Fate][] => {
    const { task, wakes } = unfinished;
    if (outcome === "stopped") return [[unfinished, "stop"]];
    if (outcome === "done" && awaits(wakes[0]?.at ?? run.began, "task")) return [];
    const wentOn = progress && (outcome !== "done" || movedTask(context, run));
    const tried = progress && task.state !== "review" ? "remind" : "stall";
    const plain = wentOn ? "continue" : outage || goesOn ? "wait" : tried;
    const fate = !retried.length && isLastTry(context, task, plain) ? "pass" : plain;
    // After a failure the next run starts clean, and not at once.
    const next = outage || isPassing || (outcome === "failed" && !cut) ? again : continued;
    if (fate !== "pass")
      for (const wake of taken) if (wakes.some(({ message }) => message === wake.message)) next.add(wake);
    return [[unfinished, fate]];
  });
  const passed = fates.flatMap(([{ wakes }, fate]) => (fate === "pass" ? wakes.map(({ message }) => message) : []));
  const isDispatch = ({ message }: Wake): boolean => Boolean(messageById(db, message)?.header.dispatch);
  const open = taken.filter((wake) => isDispatch(wake) && !again.has(wake) && !continued.has(wake));
  const owed = open.filter(
    (wake) =>
      !passed.includes(wake.message) && (outcome === "done" ? awaits(wake.at, "answer") : again.size + continued.size),
  );
  const unanswered = open
    .filter((wake) => !owed.includes(wake) && !passed.includes(wake.message))
    .flatMap(({ message }) => messageById(db, message) ?? []);
  const ids = (wakes: Iterable<Wake>): string[] => [...wakes].map(({ message }) => message);
  const attempts = progress ? 0 : [...again].reduce((most, wake) => Math.max(most, wake.attempts), 0);
  const { turns, session, sessionDollars } = exit;
  const end: RunEnd = {
    ...{ id, agent, ...ending, progress, outage, ...costOf(context, run, exit), turns, session, sessionDollars },
    ...{ again: ids(again), continued: ids(continued), owed: ids(owed) },
    retryAt: retryAt ?? (again.size ? retryTime(now, limits, attempts) : undefined),
  };
  if (outcome === "done" && (unanswered.length || (fates.length && !progress))) end.outcome = "unanswered";

  const lastWords = maskSecrets(exit.lastWords).trim().slice(-LAST_WORDS).toWellFormed();
  const isTold = unanswered.length + again.size + continued.size + fates.length > 0;
  return [
    ...(exit.stops ?? []).map((stop) => guardEvent.draft(agent, refusalOf(stop))),
    runEndEvent.draft(SYSTEM, end),
    ...fates.flatMap(([unfinished, fate]) => fateDrafts(context, unfinished, fate, end, lastWords)),
    ...unansweredDrafts(context, run, end, lastWords, unanswered),
    ...noticeDrafts(context, run, end, isTold),
  ];
}
