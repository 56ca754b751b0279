// What follows from the end of a run: its outcome, a retry, and telling those who wait for it.

import { oneLine, quoted } from "../../base/text";
import type { Draft } from "../../events/event";
import type { Context } from "../../events/feature";
import { shortId } from "../../message/id";
import { maskSecrets } from "../../message/secrets";
import type { Report } from "../../runtimes/runtime";
import type { Stop } from "../../sandbox/stopped";
import { refusalOf } from "../../sandbox/stopped";
import { OPERATOR, SYSTEM } from "../../team/names";
import { limitsOf } from "../../team/team";
import { noAnswerDraft, noticeDraft } from "../mail/events";
import { guardEvent } from "../mail/guarding";
import { crossesTrust } from "../mail/holding";
import { messageById, type Stored } from "../mail/store";
import { selectTasks, UNFINISHED } from "../tasks/store";
import { runEndEvent } from "./events";
import {
  PENDING,
  type Run,
  type RunEnd,
  retryTime,
  selectRuns,
  selectWakes,
  switchValue,
  TAKEN,
  type Wake,
} from "./store";

/** What the runner saw. */
export interface Exit extends Report {
  /** Set if the runner ended it. */
  cut?: "timeout" | "turns" | "stopped";
  /** For a command, which has no hooks to say so. */
  stops?: Stop[];
}

const LAST_WORDS = 1500;

/** The latest run of a session that knows what the session has cost. */
function dollarsBefore({ db }: Context, session: string | undefined): number {
  const where =
    "json_extract(json, '$.end.session') = ? AND json_extract(json, '$.end.sessionDollars') ORDER BY rowid DESC LIMIT 1";
  return session ? (selectRuns(db, where, session)[0]?.end?.sessionDollars ?? 0) : 0;
}

/** It has dispatched someone, or handed out a task, and will be woken by the answer, so what it owes can wait for that run. */
function awaitsAnother({ db }: Context, { agent }: Run, since: string): boolean {
  const asked = db.get("SELECT 1 FROM owing WHERE sender = ?1 AND member != ?1 AND at >= ?2 LIMIT 1", agent, since);
  const handedOut = selectTasks(db, `${UNFINISHED} AND json ->> 'lead' = ? AND changed >= ?`, agent, since).some(
    ({ state, owner, reason }) => owner && owner !== agent && state !== "approved" && reason === null,
  );
  return (
    asked !== undefined ||
    handedOut ||
    db.get(`SELECT 1 FROM wakes WHERE ${PENDING} AND agent = ? AND cause = 'answer' LIMIT 1`, agent) !== undefined
  );
}

function outcomeOf(context: Context, run: Run, exit: Exit): Pick<RunEnd, "outcome" | "reason"> {
  const limits = limitsOf(context.team, context.team.agents.get(run.agent));
  if (exit.cut === "stopped" || run.stopping) return { outcome: "stopped", reason: "it was stopped" };
  if (exit.cut === "timeout")
    return { outcome: "timeout", reason: `it ran out of time (limits.minutesPerRun is ${limits.minutesPerRun})` };
  if (exit.cut === "turns") return { outcome: "failed", reason: "it ran out of turns (limits.turnsPerRun)" };
  if (!exit.failure) return { outcome: "done" };
  return {
    outcome: exit.failure.limitedUntil ? "limited" : "failed",
    reason: oneLine(maskSecrets(exit.failure.reason), 300),
  };
}

function retryOf(
  context: Context,
  run: Run,
  exit: Exit,
  outcome: RunEnd["outcome"],
  taken: Wake[],
): Pick<RunEnd, "again" | "retryAt"> {
  const limits = limitsOf(context.team, context.team.agents.get(run.agent));
  const mine = taken.filter((wake) => wake.run === run.id);
  if (outcome === "limited") {
    // A reset time that has already passed would mean trying without pause.
    const retryAt = [exit.failure?.limitedUntil ?? "", retryTime(context.now, limits, 0)].sort().at(-1);
    return { again: mine.map(({ message }) => message), retryAt };
  }
  const again =
    outcome === "failed" && !exit.cut && exit.failure?.passing
      ? mine.filter(({ attempts }) => attempts < limits.retries)
      : [];
  if (!again.length) return { again: [] };
  const attempts = again.reduce((most, wake) => Math.max(most, wake.attempts), 0);
  return { again: again.map(({ message }) => message), retryAt: retryTime(context.now, limits, attempts) };
}

/** One notice for each dispatcher. As a rule it wakes nobody, so of a failure the operator hears too. */
function unansweredDrafts(context: Context, run: Run, end: RunEnd, lastWords: string, messages: Stored[]): Draft[] {
  const { team, world } = context;
  const senders = [...new Set(messages.map(({ header }) => header.from))];
  return senders.flatMap((sender) => {
    const theirs = messages.filter(({ header }) => header.from === sender);
    const lead = theirs.find(({ header }) => header.waits) ?? (theirs[0] as Stored);
    const absent = end.outcome !== "unanswered" && end.outcome !== "stopped" && !world.sessions(sender).length;
    const to = new Set([team.agents.has(sender) ? sender : OPERATOR, ...(absent ? [OPERATOR] : [])]);
    // They would get round the hold on mail.
    const words = crossesTrust(context, run.agent, sender)
      ? ""
      : maskSecrets(lastWords).trim().slice(-LAST_WORDS).toWellFormed();
    const body = [
      `${run.agent}'s run ${shortId(run.id)} ended without answering ${theirs.map(({ id }) => shortId(id)).join(", ")}${end.reason ? `: ${end.reason}` : ""}.`,
      `The mail is still open in its inbox. The run's log: aipass runs ${shortId(run.id)}`,
      ...(words ? ["Its last words:", quoted(words)] : []),
    ];
    return noAnswerDraft(context, [...to], lead.header, run.agent, `${body.join("\n")}\n`);
  });
}

export function endDrafts(context: Context, run: Run, exit: Exit): Draft[] {
  const { db } = context;
  const { id, agent } = run;
  const taken = selectWakes(db, `${TAKEN} AND agent = ?`, agent);
  const ending = outcomeOf(context, run, exit);
  const retry = retryOf(context, run, exit, ending.outcome, taken);
  const again = new Set(retry.again);
  const open = taken.filter(({ message }) => messageById(db, message)?.header.dispatch && !again.has(message));
  const owed = open.filter((wake) =>
    ending.outcome === "done" ? awaitsAnother(context, run, wake.at) : retry.again.length,
  );
  const unanswered = open
    .filter((wake) => !owed.includes(wake))
    .flatMap(({ message }) => messageById(db, message) ?? []);
  const { sessionDollars, tokens, turns, session } = exit;
  const dollars = exit.dollars ?? Math.max(0, (sessionDollars ?? 0) - dollarsBefore(context, run.resumes));
  const end: RunEnd = {
    id,
    agent,
    ...ending,
    ...retry,
    owed: owed.map(({ message }) => message),
    dollars,
    tokens,
    turns,
    session,
    sessionDollars,
  };
  if (end.outcome === "done" && unanswered.length) end.outcome = "unanswered";

  const stops = (exit.stops ?? []).map((stop) => guardEvent.draft(agent, refusalOf(stop)));
  const drafts = [
    ...stops,
    runEndEvent.draft(SYSTEM, end),
    ...unansweredDrafts(context, run, end, exit.lastWords, unanswered),
  ];
  if (end.outcome === "limited" && !switchValue(db, `limited ${run.runtime}`)) {
    const body = `Wakes of agents on ${run.runtime} are put off until ${end.retryAt}; their mail is still delivered.\n\`aipass resume\` tries sooner.\n`;
    const subject = `${run.runtime} has reached its usage limit`;
    drafts.push(noticeDraft(context, [OPERATOR], subject, body, { about: { topic: "limit" } }));
  }
  if ((end.outcome === "failed" || end.outcome === "timeout") && !unanswered.length && !end.again.length) {
    const body = `${end.reason}.\nThe run's log: aipass runs ${shortId(id)}\n`;
    drafts.push(
      noticeDraft(context, [OPERATOR], `${agent}'s run ended badly`, body, { about: { topic: "run-failed" } }),
    );
  }
  return drafts;
}
