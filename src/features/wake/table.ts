// The wake rules. Callers gather the facts; the first row that applies decides.
import type { Limits } from "../../team/config";
import type { Activity } from "../../team/presence";
import type { Agent } from "../../team/team";

export interface Spend {
  dollars: number;
  tokens: number;
}

export interface WakeFacts {
  /** `answer`: the reply that closes a dispatch of this agent's. */
  cause: "dispatch" | "answer";
  /** It is the operator's, the agent's own, or the end of its plan. */
  wakesManager: boolean;
  /** None for the operator, or an agent that has been removed. */
  agent: Pick<Agent, "manager" | "runtime"> | undefined;
  /** Of the sessions that a person has opened. */
  session: Activity | "stopped";
  /** A run of it is under way. */
  running: boolean;
  /** Its idle session has been rung already, and this wake can share that. */
  rung: boolean;
  paused: boolean;
  depth: number;
  wakesThisHour: number;
  runsNow: number;
  spent: Spend;
  teamSpent: Spend;
  limits: Limits;
  /** What runs under way have reserved, if this one would need a share too. */
  reserved?: Spend;
  /** What keeps it from its model, and until when. */
  outage?: string;
  /** Why this wake must wait, if it must: a retry's back-off, or an `ask` that may yet take the answer. */
  delay?: string;
  /** Why its runtime can't be started. */
  obstacle?: string;
}

/** `queued`: later. `skipped`: by design it is plain mail. `refused`: a limit or a fault stops it. */
export type WakeOutcome = "woken" | "queued" | "skipped" | "refused";

export interface Verdict {
  outcome: WakeOutcome;
  reason: string;
  /** `tell`: the hooks of its session or run say so at the next chance. */
  action?: "start" | "ring" | "tell";
  /** The limit that refuses it. */
  limit?: keyof Limits;
}

/** Shares that use up a budget may add up to a little less. */
const ROUNDING = 1e-6;

const skipped = (reason: string): Verdict => ({ outcome: "skipped", reason });
const queued = (reason: string): Verdict => ({ outcome: "queued", reason });
const refused = (reason: string): Verdict => ({ outcome: "refused", reason });

/** A limit of 0 is no limit. */
function reached({ limits }: WakeFacts, name: keyof Limits, used: number, what: string): Verdict | false {
  const isReached = limits[name] > 0 && used >= limits[name];
  return isReached && { ...refused(`${what} (limits.${name} is ${limits[name]})`), limit: name };
}

const RULES: ((facts: WakeFacts) => Verdict | false | undefined | "")[] = [
  (f) => !f.agent && skipped("it is not an agent"),
  (f) => f.agent?.runtime === "none" && skipped("it has no runtime"),
  (f) =>
    f.agent?.manager &&
    f.cause === "dispatch" &&
    !f.wakesManager &&
    skipped("only the operator's dispatch wakes a manager"),
  (f) =>
    f.agent?.manager &&
    f.cause === "answer" &&
    f.session === "stopped" &&
    !f.running &&
    skipped("it is a manager with no open session"),
  (f) => reached(f, "wakeDepth", f.depth - 1, "the chain of wakes is too long"),
  (f) => f.paused && queued("wakes are paused until `aipass resume`"),
  (f) => f.delay && queued(f.delay),
  (f) =>
    (f.running || f.session === "working") && { ...queued("it is busy, and hears before it finishes"), action: "tell" },
  (f) => f.session === "waiting" && { ...queued("its session waits at a permission prompt"), action: "tell" },
  (f) => f.session === "idle" && f.rung && { outcome: "woken", reason: "its idle session was rung", action: "tell" },
  (f) => reached(f, "wakesPerHour", f.wakesThisHour, "it has been woken too often this hour"),
  (f) => reached(f, "dollarsPerDay", f.spent.dollars, "it has spent its dollars for the day"),
  (f) => reached(f, "tokensPerDay", f.spent.tokens, "it has spent its tokens for the day"),
  (f) => reached(f, "teamDollarsPerDay", f.teamSpent.dollars, "the team has spent its dollars for the day"),
  (f) => reached(f, "teamTokensPerDay", f.teamSpent.tokens, "the team has spent its tokens for the day"),
  (f) => f.outage && queued(f.outage),
  (f) => f.session === "idle" && { outcome: "woken", reason: "its idle session is being rung", action: "ring" },
  (f) => f.obstacle && refused(f.obstacle),
  (f) =>
    reached(f, "runsAtOnce", f.runsNow, "") &&
    queued(`it waits its turn (limits.runsAtOnce is ${f.limits.runsAtOnce})`),
  (f) =>
    f.reserved &&
    (reached(f, "teamDollarsPerDay", f.teamSpent.dollars + f.reserved.dollars + ROUNDING, "") ||
      reached(f, "teamTokensPerDay", f.teamSpent.tokens + f.reserved.tokens + ROUNDING, "")) &&
    queued("the runs under way have reserved the rest of the team's budget"),
];

/** It goes once the limit's window has moved on, or the limit is raised. A chain that is too long stays so. */
export function isMadeUp({ outcome, limit }: Verdict): boolean {
  return outcome === "refused" && limit !== undefined && limit !== "wakeDepth";
}

export function wakeVerdict(facts: WakeFacts): Verdict {
  for (const rule of RULES) {
    const verdict = rule(facts);
    if (verdict) return verdict;
  }
  return { outcome: "woken", reason: "a run is starting", action: "start" };
}
