// Work that nobody is at, and that nothing will move by itself. Each item stays for as long as its cause does.

import { oneLine } from "../../base/text";
import type { Context } from "../../events/feature";
import { shortId } from "../../message/id";
import { elsewhere } from "../../team/machines";
import { OPERATOR, SYSTEM } from "../../team/names";
import { type Agent, limitsOf } from "../../team/team";
import { messageById } from "../mail/store";
import { selectSteps, selectTasks, UNFINISHED, withBlocks } from "../tasks/store";
import { nextFor, verdictFor } from "../wake/backlog";
import { awaitsAnother, isAtWork, STALL_HOURS, troubleOf } from "../wake/moving";
import { outageFor, outageText } from "../wake/outages";
import { awaitsPlan } from "../wake/plans";
import { after, before, hasPending, isPaused, selectRuns, selectWakes } from "../wake/store";
import type { Need } from "./entry";

const MOST = 200;

export function stuckTasks(context: Context): Need[] {
  const { db } = context;
  return selectTasks(db, UNFINISHED).flatMap((stored) => {
    const { id, title, owner, reason } = stored;
    const [why, command] = troubleOf(context, withBlocks(db, stored)) ?? [];
    if (!command) return [];
    const [{ date = stored.updated, step, detail } = {}] = selectSteps(
      db,
      id,
      "step != 'comment' ORDER BY seq DESC LIMIT 1",
    );
    const [stall] = step === "pass" ? selectSteps(db, id, "step = 'stall' ORDER BY seq DESC LIMIT 1") : [];
    const cause = reason ?? (step === "stop" ? detail : stall?.detail);
    const summary = `${id} ${why}: ${oneLine(title, 80)}${cause ? ` (${oneLine(cause, 150)})` : ""}`;
    return { id: `${id}-${Date.parse(date)}`, kind: "stalled", agent: owner, date, summary, command, task: id };
  });
}

/** Those of a task are listed with the task. One whose recipient has since written in its thread has had its answer. */
const UNANSWERED = `SELECT d.id, member FROM dispatches d CROSS JOIN messages m USING (id) JOIN copies USING (id, member)
  WHERE task IS NULL AND member != '${OPERATOR}'
    AND NOT EXISTS (SELECT 1 FROM wakes WHERE message = d.id AND agent = member AND state = 'pending')
    AND NOT EXISTS (SELECT 1 FROM messages WHERE thread = m.thread AND sender = member AND seq > m.seq
      AND json ->> '$.header.keeps_open' IS NULL)
  ORDER BY seq DESC LIMIT ${MOST}`;

export function stuckDispatches(context: Context): Need[] {
  const { db, team, now } = context;
  return db.all<{ id: string; member: string }>(UNANSWERED).flatMap(({ id, member }) => {
    const header = messageById(db, id)?.header;
    if (!header || !team.agents.has(member) || elsewhere(team, member) || awaitsPlan(context, member)) return [];
    const [wake] = selectWakes(db, "message = ? AND agent = ?", id, member);
    const isOwed =
      wake?.state === "taken" &&
      (isAtWork(context, member) || hasPending(db, member) || awaitsAnother(context, member, wake.at, "answer"));
    if (isOwed) return [];
    const [run] = selectRuns(db, "id = ?", wake?.run ?? "");
    const failed = run
      ? (run.end?.reason ?? "its run ended with no answer")
      : wake?.attempts
        ? "its session's turns fail"
        : undefined;
    const why = wake?.outcome === "refused" && !run ? wake.reason : failed;
    const since = wake?.at ?? header.date;
    if (!why && (since > before(now, STALL_HOURS) || isAtWork(context, member))) return [];
    const date = why ? (run?.ended ?? since) : after(since, STALL_HOURS * 3600);
    const asker = header.from === SYSTEM ? "" : ` ${header.from}`;
    return {
      ...{ id: `${id}-${member}-${Date.parse(date)}`, kind: "stalled", agent: member, date },
      summary: `${member} hasn't answered${asker}: ${oneLine(header.subject, 120)}${why ? ` (${oneLine(why, 150)})` : ""}`,
      command: `aipass wake ${shortId(id)}${team.agents.get(member)?.runtime === "none" ? " --drop" : ""}`,
      message: id,
      thread: header.thread,
    } as const;
  });
}

function limitOn(context: Context, agent: Agent): Need | undefined {
  const { db, team } = context;
  const { name } = agent;
  const outage = outageFor(db, agent);
  if (outage) {
    const { runtime, model, kind, since, until } = outage;
    const summary = `${outageText(outage)}; it is tried again at ${until}`;
    return {
      id: `${kind}-${runtime}-${model}-${Date.parse(since)}`,
      kind: "limit",
      agent: null,
      date: since,
      summary,
      command: "aipass resume",
    };
  }
  const { limit, reason } = verdictFor(context, name);
  if (!limit) return undefined;
  const isTeams = limit.startsWith("team");
  // Nothing more is spent while the limit holds, so the latest run dates it.
  const sql = isTeams
    ? "SELECT max(ended) AS at FROM runs WHERE ? IS NOT NULL"
    : "SELECT max(at) AS at FROM wakings WHERE agent = ?";
  const date = db.get<{ at: string }>(sql, name)?.at ?? "";
  const setting = `${limit in (agent.limits ?? {}) ? `agents.${name}.` : ""}limits.${limit}`;
  return {
    id: `${limit}-${isTeams ? "" : name}-${Date.parse(date)}`,
    ...{ kind: "limit", agent: isTeams ? null : name, date },
    summary: `${isTeams ? "Work waits" : `${name} is not woken`}: ${reason}`,
    command: `aipass config set ${setting} ${limitsOf(team, agent)[limit] * 2}`,
  };
}

/** Limits and outages for which work waits. */
export function limitsReached(context: Context): Need[] {
  const { db, team } = context;
  const needs = [...team.agents.values()].flatMap((agent) =>
    !isPaused(db) && (hasPending(db, agent.name) || nextFor(context, agent)) ? (limitOn(context, agent) ?? []) : [],
  );
  return [...new Map(needs.map((need) => [need.id, need])).values()];
}
