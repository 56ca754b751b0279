// Schedules in the writer's state.

import { type Db, defineEvent, type SqlValue } from "../../events/feature";
import { shortId } from "../../message/id";

export const SCHEDULE_TABLES = `
  CREATE TABLE schedules (id TEXT PRIMARY KEY, maker TEXT, recipient TEXT, made TEXT, next TEXT, json TEXT);
  CREATE INDEX schedules_by_next ON schedules (next);`;

/** One of `at`, `every` and `cron`. */
export interface Timing {
  at?: string;
  /** In seconds. */
  every?: number;
  cron?: string;
  /** The time zone of `cron`. */
  zone?: string;
}

export interface Schedule extends Timing {
  id: string;
  /** It dispatches in this member's name. */
  from: string;
  to: string;
  subject: string;
  body: string;
  /** The shell line that must exit with 0 first. */
  if?: string;
  next: string;
  /** What came of it when it was last due. */
  last: { date: string; outcome: string } | null;
  /** Its latest dispatch. */
  message: string | null;
}

export interface StoredSchedule extends Schedule {
  /** Of its next wake. An agent's goes one deeper each time, so that `limits.wakeDepth` ends it as any loop. */
  depth: number;
}

export interface ScheduleData {
  id: string;
  step: "add" | "due" | "remove";
  /** The fields that change. With none, it has ended. */
  set?: Partial<StoredSchedule>;
  outcome?: string;
}

export function selectSchedules(db: Db, where: string, ...values: SqlValue[]): StoredSchedule[] {
  const rows = db.all<{ json: string }>(`SELECT json FROM schedules WHERE ${where} ORDER BY next, rowid`, ...values);
  return rows.map(({ json }) => JSON.parse(json) as StoredSchedule);
}

export const scheduleEvent = defineEvent<ScheduleData>({
  type: "schedule",
  describe: ({ id, step, set, outcome }, actor) =>
    step === "due"
      ? `${shortId(id)} is due: ${outcome}`
      : `${actor}: ${step} ${shortId(id)}${set ? ` for ${set.to}: ${set.subject}` : ""}`,
  apply(db, { at, data: { id, set } }) {
    if (!set) return db.run("DELETE FROM schedules WHERE id = ?", id);
    const schedule = { ...selectSchedules(db, "id = ?", id)[0], ...set } as StoredSchedule;
    const { from, to, next } = schedule;
    const sql = "INSERT INTO schedules VALUES (?, ?, ?, ?, ?5, ?6) ON CONFLICT DO UPDATE SET next = ?5, json = ?6";
    db.run(sql, id, from, to, at, next, JSON.stringify(schedule));
  },
});
