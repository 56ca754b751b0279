// What a run's exit means: how it ended, what it cost, and whether it got anywhere.

import type { Cost } from "../../base/cost";
import { oneLine } from "../../base/text";
import type { Context } from "../../events/feature";
import { maskSecrets } from "../../message/secrets";
import { priced } from "../../runtimes/prices";
import type { Report } from "../../runtimes/runtime";
import type { Stop } from "../../sandbox/stopped";
import type { Limits } from "../../team/config";
import { limitsOf } from "../../team/team";
import { outageFor } from "./outages";
import { after, type Cut, type Run, type RunEnd, retryTime, selectRuns } from "./store";

/** Between two tries while a login or the network is out. Those cost no tokens. */
const LONGEST_WAIT_S = 15 * 60;

/** What the runner saw. */
export interface Exit extends Report {
  /** Set if the runner ended it. */
  cut?: Cut;
  /** Its agent made a commit. */
  committed?: boolean;
  /** For a command, which has no hooks to say so. */
  stops?: Stop[];
}

/** The latest run of a session that knows what the session has cost. */
function dollarsBefore({ db }: Context, session: string | undefined): number {
  const where =
    "json_extract(json, '$.end.session') = ? AND json_extract(json, '$.end.sessionDollars') ORDER BY rowid DESC LIMIT 1";
  return session ? (selectRuns(db, where, session)[0]?.end?.sessionDollars ?? 0) : 0;
}

export function costOf(context: Context, run: Run, { sessionDollars, tokens, requests }: Exit): Cost {
  if (sessionDollars) return { dollars: Math.max(0, sessionDollars - dollarsBefore(context, run.resumes)), tokens };
  return { ...(requests ? priced(requests, context.team.config.prices) : { dollars: 0, unpriced: true }), tokens };
}

export type Ending = Pick<RunEnd, "outcome" | "reason" | "cut">;

export function endingOf(limits: Limits, run: Run, { cut: ours, failure }: Exit): Ending {
  if (ours === "stopped" || run.stopping) return { outcome: "stopped", reason: "it was stopped" };
  // A run that had finished when it reached a limit has lost nothing.
  const cut = ours === "timeout" || failure ? (ours ?? failure?.cut) : undefined;
  if (cut) {
    const reason = {
      timeout: `it ran out of time (limits.minutesPerRun is ${limits.minutesPerRun})`,
      silent: `it was silent for too long (limits.silentMinutes is ${limits.silentMinutes})`,
      turns: "it ran out of turns (limits.turnsPerRun)",
      budget: "it spent its share of the day's dollars or tokens",
    }[cut];
    return { outcome: cut === "timeout" || cut === "silent" ? "timeout" : "failed", reason, cut };
  }
  if (!failure) return { outcome: "done" };
  return { outcome: failure.limitedUntil ? "limited" : "failed", reason: oneLine(maskSecrets(failure.reason), 300) };
}

/** Whether its agent has taken a task out of its own hands in it. */
export function movedTask({ db }: Context, { id }: Run): boolean {
  const steps = "'review', 'approve', 'reject', 'done', 'block', 'release', 'cancel'";
  return db.get(`SELECT 1 FROM run_steps WHERE run = ? AND step IN (${steps})`, id) !== undefined;
}

/** A claim is no work yet. Other steps count only in a run that was cut short, or an agent could be woken to comment for ever. */
export function madeProgress(context: Context, run: Run, { committed }: Exit, { cut }: Ending): boolean {
  const tookStep = cut && context.db.get("SELECT 1 FROM run_steps WHERE run = ? AND step != 'claim'", run.id);
  return Boolean(committed || tookStep || movedTask(context, run));
}

/** A share of the budget may be too small for any progress, so a run that ends at one is not held to account at once. */
export function isSpared({ db }: Context, { agent }: Run, { cut }: Ending): boolean {
  const earlier = selectRuns(db, "agent = ? AND ended IS NOT NULL ORDER BY rowid DESC LIMIT 2", agent);
  return cut === "budget" && earlier.filter(({ end }) => end?.cut === "budget" && !end.progress).length < 2;
}

/** `gaveUp`: a task's retries are used up. */
export function outageOf(
  context: Context,
  run: Run,
  exit: Exit,
  ending: Ending,
  gaveUp: boolean,
): Pick<RunEnd, "outage" | "retryAt"> {
  const { db, team, now } = context;
  const limits = limitsOf(team, team.agents.get(run.agent));
  const failure = ending.cut || ending.outcome === "stopped" ? undefined : exit.failure;
  const model = failure?.ofModel ? (run.model ?? "") : "";
  // A reset time that has already passed would mean trying without pause.
  if (failure?.limitedUntil)
    return {
      outage: { kind: "limit", model },
      retryAt: [failure.limitedUntil, retryTime(now, limits, 0)].sort().at(-1),
    };
  // Passing the task on would only take the backlog down with it.
  const isCutOff = gaveUp && !exit.tokens && (failure?.remote || ending.cut === "silent");
  if (!failure?.login && !isCutOff) return {};
  const outage = failure?.login
    ? ({ kind: "login", model } as const)
    : ({ kind: "network", model: run.model ?? "" } as const);
  const tries = outageFor(db, run)?.tries ?? 0;
  return {
    outage,
    retryAt: [
      after(now, LONGEST_WAIT_S),
      retryTime(now, { ...limits, retrySeconds: limits.retrySeconds || 1 }, tries),
    ].sort()[0],
  };
}
