// When the clock is set back, the times that windows and deadlines count from are moved with it, so that each lasts as
// long as it should. A jump forward is believed, since a machine that has slept shows the same.
import { CLOCK_SLACK_MS } from "../base/time";
import type { Committed } from "./event";
import { type Db, defineEvent, type Timed } from "./feature";

export const CLOCK_TABLES =
  "CREATE TABLE setback (one INTEGER PRIMARY KEY, ms INTEGER, seq INTEGER, after TEXT, was TEXT);";

/** The last event whose time was right. */
interface Boundary {
  seq: number;
  after: string;
}

/** The latest step back, if it may have been the mistake and not its mending. */
interface Setback extends Boundary {
  ms: number;
  /** What the clock showed before it. */
  was: string;
}

/** `was`: what the clock showed a moment before. */
export const clockEvent = defineEvent<{ was: string }>({
  type: "clock",
  describe: ({ was }) => `the clock was changed from ${was}`,
});

function lastTime(db: Db): string | undefined {
  return db.get<{ time: string }>("SELECT time FROM events ORDER BY seq DESC LIMIT 1")?.time;
}

function span(from: string, to: string): number {
  return Date.parse(to) - Date.parse(from);
}

function isAbout(ms: number, wanted: number): boolean {
  return Math.abs(ms - wanted) <= Math.max(wanted / 100, CLOCK_SLACK_MS / 2);
}

/** The step back that a jump forward by as much has just undone. */
function undone(db: Db, was: string, now: string): Setback | undefined {
  const setback =
    span(was, now) > CLOCK_SLACK_MS ? db.get<Setback>("SELECT * FROM setback WHERE was > ?", was) : undefined;
  return setback && isAbout(span(was, now), setback.ms) ? setback : undefined;
}

/** What the clock showed before, if it has been changed. `looked` is when this writer last read it. */
export function clockWas(db: Db, looked: string | undefined, now: string): string | undefined {
  const was = looked ?? lastTime(db);
  return was && (span(now, was) > CLOCK_SLACK_MS || undone(db, was, now)) ? was : undefined;
}

/** A clock that jumped ahead left a gap between two events, at least as long as the step that mends it. */
function lastGap(db: Db, was: string, ms: number): (Boundary & { gap: number }) | undefined {
  const sql = `SELECT seq, time AS after, 1000 * (unixepoch(
      coalesce((SELECT time FROM events WHERE seq = e.seq + 1), ?), 'subsec') - unixepoch(time, 'subsec')) AS gap
    FROM events e WHERE gap >= ? ORDER BY seq DESC LIMIT 1`;
  return db.get(sql, was, ms);
}

function move(db: Db, times: Timed[], { seq, after }: Boundary, ms: number): void {
  const moved = (column: string): string => `${column} = strftime('%Y-%m-%dT%H:%M:%fZ', ${column}, ?1)`;
  const by = `${ms / 1000} seconds`;
  db.run(`UPDATE events SET ${moved("time")} WHERE seq > ?2`, by, seq);
  for (const { table, at, until } of times) {
    db.run(`UPDATE ${table} SET ${(until ? [at, until] : [at]).map(moved).join(", ")} WHERE ${at} > ?2`, by, after);
  }
}

/** Runs before each event is applied. Any event that is dated before the last shows a step back. True if times moved. */
export function followClock(db: Db, times: Timed[], { type, at, data }: Committed): boolean {
  const noticed = type === clockEvent.type;
  const was = noticed ? (data as { was: string }).was : lastTime(db);
  if (!was) return false;
  const ms = span(at, was);
  const setback = noticed ? undone(db, was, at) : undefined;
  if (!setback && ms <= CLOCK_SLACK_MS) return false;
  db.run("DELETE FROM setback");
  if (setback) {
    move(db, times, setback, setback.ms);
    return true;
  }
  const { gap, seq, after } = lastGap(db, was, ms) ?? { gap: 0, seq: 0, after: "" };
  move(db, times, { seq, after }, -ms);
  if (!isAbout(gap, ms)) db.run("INSERT INTO setback VALUES (1, ?, ?, ?, ?)", ms, seq, after, was);
  return true;
}
