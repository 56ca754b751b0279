// Which job is next, from the state alone.

import type { Context } from "../../events/feature";
import { newId } from "../../message/id";
import { type StoredTask, selectTasks } from "../tasks/store";
import type { Job } from "./job";
import { type CheckData, isBehind, landedTasks, lastLanding, reviewedTasks } from "./store";

/** A failure may have been the network's, so it counts only this long. */
export const RED_MS = 30 * 60_000;
const KNOWN = 500;

const NOT_LANDED = "state = 'approved' AND json ->> 'landed' IS NULL";
/** One that the queue has refused has a reason and no check. */
const TO_LAND = `${NOT_LANDED} AND (json ->> 'reason' IS NULL OR json ->> 'check' IS NOT NULL)`;
export const TO_CHECK = `state = 'review' AND json ->> '$.check.status' = 'running'`;

/** The oldest first. */
export function queuedTasks({ db }: Context): StoredTask[] {
  const sql = "SELECT max(seq) AS seq FROM task_steps WHERE task = ? AND step IN ('review', 'approve')";
  return [TO_LAND, TO_CHECK]
    .flatMap((where) => selectTasks(db, where))
    .map((task) => ({ task, seq: db.get<{ seq: number }>(sql, task.id)?.seq ?? 0 }))
    .sort((a, b) => a.seq - b.seq)
    .map(({ task }) => task);
}

/** For a task, or with none for taking in the base. */
export function planJob({ db, team, now }: Context, base: string, task?: StoredTask): Job {
  const settings = { ...team.config.landing, check: team.config.landing.check ?? "" };
  const known = db
    .all<{ json: string }>("SELECT json FROM checks ORDER BY rowid DESC LIMIT ?", KNOWN)
    .map(({ json }) => JSON.parse(json) as CheckData)
    .filter(({ setup, command }) => setup === settings.setup && command === settings.check)
    .filter(({ exit, date }) => !exit || Math.abs(now.getTime() - Date.parse(date)) < RED_MS);
  const common = { id: newId(), settings, base, known };
  const last = lastLanding(db);
  if (!task?.review || !last) {
    const landed = landedTasks(db).flatMap(({ landed: commit, review }) =>
      commit && review ? { commit, review } : [],
    );
    const waiting = selectTasks(db, NOT_LANDED).flatMap(({ review }) => review?.commit ?? []);
    return { ...common, kind: "base", last, landed, waiting };
  }
  const { id, title, review, state } = task;
  const kind = state === "review" ? "review" : "land";
  const dropped = db
    .all<{ base: string }>("SELECT base FROM dropped_bases ORDER BY rowid DESC LIMIT 20")
    .map((it) => it.base);
  return {
    ...common,
    kind,
    dropped,
    base: last.base,
    tip: last.tip,
    task: { id, title, review },
    others: reviewedTasks(db),
  };
}

/** Whether its result would still count. That of a job whose events are committed never does. */
export function isCurrent({ db, team }: Context, job: Job): boolean {
  const last = lastLanding(db);
  if (JSON.stringify(team.config.landing) !== JSON.stringify(job.settings)) return false;
  if (job.kind === "base")
    return last?.tip === job.last?.tip && last?.base === job.last?.base && isBehind(db, job.base);
  const states = job.kind === "land" ? "'approved'" : "'review', 'approved'";
  const [task] = selectTasks(db, `id = ? AND state IN (${states})`, job.task.id);
  const isOpen = task?.check?.status === "running" && task.review?.round === job.task.review.round;
  return isOpen && (job.kind === "review" || last?.tip === job.tip);
}
