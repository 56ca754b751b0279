import * as v from "valibot";
import type { Cost } from "../../base/cost";
import { refuse } from "../../base/errors";
import { oneLine } from "../../base/text";
import type { Draft } from "../../events/event";
import { type Db, defineRule, LimitSchema, type SentMail, sqlLimit } from "../../events/feature";
import { theMatch } from "../../message/id";
import { OPERATOR } from "../../team/names";
import { agentNamed, limitsOf } from "../../team/team";
import { wakesElsewhere } from "../mail/crossings";
import { noAnswerDraft } from "../mail/events";
import { crossesTrust } from "../mail/holding";
import type { WakeReport } from "../mail/send";
import { messageById } from "../mail/store";
import { heardEvent, pauseEvent, resumeEvent, stopEvent, unheardEvent } from "./events";
import { runLog } from "./run-files";
import {
  activeRun,
  costOfRun,
  isPaused,
  PENDING,
  pendingAmong,
  type Run,
  type RunEnd,
  retryTime,
  selectRuns,
  selectWakes,
} from "./store";

/** From a session's hook, when a turn ends in which the model was told of these. */
export const heardRule = defineRule({
  type: "heard",
  schema: v.object({ messages: v.array(v.string()) }),
  decide({ db }, { from, input }): Draft[] {
    const messages = pendingAmong(db, from, input.messages).map(({ message }) => message);
    return messages.length ? [heardEvent.draft(from, { messages })] : [];
  },
  answer: (): null => null,
});

/** From a session's hook, when a turn fails in which the model was told of these. */
export const unheardRule = defineRule({
  type: "unheard",
  schema: heardRule.schema,
  decide(context, { from, input }): Draft[] {
    const { db, team, now } = context;
    const limits = limitsOf(team, team.agents.get(from));
    const wakes = pendingAmong(db, from, input.messages);
    const messages = wakes.map(({ message }) => message);
    const attempts = wakes.reduce((least, wake) => Math.min(least, wake.attempts), limits.retries);
    if (!wakes.length) return [];
    if (attempts < limits.retries)
      return [unheardEvent.draft(from, { messages, retryAt: retryTime(now, limits, attempts) })];
    const dispatches = messages.flatMap((id) => messageById(db, id)?.header ?? []).filter((header) => header.dispatch);
    const body = `${from}'s session was told, but its turns fail. The mail is still open in its inbox.\n`;
    const told = dispatches.map((header) =>
      noAnswerDraft(context, [team.agents.has(header.from) ? header.from : OPERATOR], header, from, body),
    );
    return [unheardEvent.draft(from, { messages }), ...told];
  },
  answer: (): null => null,
});

export const pauseRule = defineRule({
  type: "pause",
  operatorOnly: true,
  schema: v.object({ paused: v.boolean() }),
  decide({ db }, { from, input }): Draft[] {
    if (input.paused) return isPaused(db) ? [] : [pauseEvent.draft(from, null)];
    return isPaused(db) || db.get("SELECT 1 FROM outages") ? [resumeEvent.draft(from, null)] : [];
  },
  answer: ({ db }, { input }): { paused: boolean; waiting: string[]; running: string[] } => ({
    paused: input.paused,
    waiting: [...new Set(selectWakes(db, PENDING).map(({ agent }) => agent))],
    running: selectRuns(db, "ended IS NULL").map(({ agent }) => agent),
  }),
});

export const stopRule = defineRule({
  type: "stop",
  operatorOnly: true,
  schema: v.object({ agent: v.string(), run: v.optional(v.string()) }),
  decide({ db, team }, { from, input }): Draft[] {
    const agent = agentNamed(team, input.agent).name;
    const run = activeRun(db, agent);
    if (input.run !== undefined && input.run !== (run?.id ?? ""))
      refuse(`${input.run ? "That run has ended" : `${agent} has started a run since`}, so nothing was stopped.`);
    const dropped = selectWakes(db, `${PENDING} AND agent = ?`, agent).length;
    return dropped || (run && !run.stopping) ? [stopEvent.draft(from, { agent, run: run?.id ?? null, dropped })] : [];
  },
  answer: ({ db, team }, { input }, [event]): { run: string | null; dropped: number } => ({
    run: activeRun(db, agentNamed(team, input.agent).name)?.id ?? null,
    dropped: (event?.data as { dropped: number } | undefined)?.dropped ?? 0,
  }),
});

/** A run, as `aipass runs` lists it. */
export interface RunEntry extends Cost, Pick<Run, "id" | "agent" | "runtime" | "trust" | "started" | "ended" | "note"> {
  /** The messages that woke it. */
  cause: { id: string; from: string; subject: string }[];
  outcome: RunEnd["outcome"] | "running";
  reason?: string;
  resumed: boolean;
  seconds: number;
  turns: number;
  /** The path of its log. The latest 200 are kept. Null for an agent to which this one's mail would be held. */
  log: string | null;
}

export const runsRule = defineRule({
  type: "runs",
  schema: v.object({ id: v.optional(v.string()), agent: v.optional(v.string()), limit: LimitSchema }),
  answer(context, { from, input: { id, agent = null, limit } }): RunEntry[] {
    const { db, team, now } = context;
    const where = "instr(id, ?) AND agent = coalesce(?, agent) ORDER BY rowid DESC LIMIT ?";
    const found = selectRuns(db, where, id ?? "", agent, sqlLimit(limit));
    if (id && !found.length) refuse(`No run has the id ${oneLine(id)}. \`aipass runs\` lists them.`);
    return (id ? [theMatch(id, found)] : found).map(
      ({ id, agent, runtime, trust, started, ended, began, counted, note, messages, resumes, end }) => ({
        ...{ id, agent, runtime, trust, started, ended, note },
        cause: messages
          .flatMap((it) => messageById(db, it) ?? [])
          .map(({ header: { id, from, subject } }) => ({ id, from, subject })),
        outcome: end?.outcome ?? "running",
        reason: end?.reason,
        resumed: resumes !== undefined,
        seconds: (Date.parse(counted ?? now.toISOString()) - Date.parse(began)) / 1000,
        ...costOfRun({ runtime, end }),
        turns: end?.turns ?? 0,
        log: crossesTrust(context, agent, from) ? null : runLog(team.paths, id),
      }),
    );
  },
});

export function wakeReports(db: Db, { id = "", held = [] }: SentMail): WakeReport[] {
  const message = messageById(db, id);
  const waiting = message?.header.dispatch ? held : [];
  return [
    ...selectWakes(db, "message = ?", id).map(({ agent, outcome, reason }) => ({ agent, outcome, reason })),
    ...(message ? wakesElsewhere(db, message) : []),
    ...waiting.map((agent): WakeReport => ({ agent, outcome: "held", reason: "the mail waits for the operator" })),
  ];
}
