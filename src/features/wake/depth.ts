// A message's place in its chain of wakes, by which `limits.wakeDepth` ends a loop.

import type { Committed } from "../../events/event";
import type { Context, Db } from "../../events/feature";
import { OPERATOR, SYSTEM } from "../../team/names";
import type { Stored } from "../mail/store";
import type { TaskMail } from "../tasks/mail";
import { type TaskData, taskEvent } from "../tasks/store";
import { activeRun, PENDING, selectWakes } from "./store";

/** Each task is a chain of its own, which goes on from the one in which the task was added. */
export const DEPTH_TABLES = "CREATE TABLE task_depths (task TEXT PRIMARY KEY, depth INTEGER) WITHOUT ROWID;";

/** Of what an agent's run sends now. */
export function depthInRun(db: Db, agent: string): number {
  const chain = activeRun(db, agent) && db.get<{ depth: number }>("SELECT depth FROM chains WHERE agent = ?", agent);
  return 1 + (chain?.depth ?? 0);
}

export function followDepths(db: Db, { type, actor, data }: Committed): void {
  if (type !== taskEvent.type) return;
  const { step, task, set } = data as TaskData;
  if (step === "add") db.run("INSERT OR REPLACE INTO task_depths VALUES (?, ?)", task, depthInRun(db, actor));
  // Work that lands is no loop.
  if (set.landed)
    db.run("UPDATE task_depths SET depth = 1 WHERE task IN (SELECT task FROM task_waits WHERE after = ?)", task);
}

function depthOfNotice(db: Db, follows = "", task = ""): number {
  const before = selectWakes(db, "message = ?", follows).map(({ depth }) => depth + 1);
  if (before.length) return Math.max(...before);
  return db.get<{ depth: number }>("SELECT depth FROM task_depths WHERE task = ?", task)?.depth ?? 1;
}

/** A run that works on several tasks must not add one's rounds to another's. */
function depthInTask(db: Db, agent: string, thread: string): number | undefined {
  const where = "agent = ? AND run = ? AND message IN (SELECT id FROM messages WHERE thread = ?)";
  const last = selectWakes(db, where, agent, activeRun(db, agent)?.id ?? "", thread).at(-1);
  return last && last.depth + 1;
}

/** A person's prompt starts a new chain; whatever woke the sender since then continues one. */
export function depthOf(
  { db, world }: Context,
  {
    header,
    via,
    depth,
    task,
  }: Pick<TaskMail, "via" | "depth" | "task"> & { header: Partial<Stored["header"]> & { from: string } },
): number {
  if (via) return via.depth;
  if (depth) return depth;
  if (world.asker?.name === header.from) return world.asker.depth;
  if (header.from === OPERATOR) return 1;
  if (header.from === SYSTEM) return depthOfNotice(db, header.in_reply_to, task);
  const inTask = task && depthInTask(db, header.from, header.thread ?? "");
  if (inTask) return inTask;
  const sessions = world.sessions(header.from).filter(({ run }) => !run);
  const running = activeRun(db, header.from) !== undefined;
  const prompted = running
    ? ""
    : (sessions
        .map((session) => session.prompted ?? "")
        .sort()
        .at(-1) ?? "");
  const current = `SELECT depth, at FROM chains WHERE agent = ?1 UNION ALL SELECT * FROM
    (SELECT depth, at FROM wakes WHERE ${PENDING} AND agent = ?1 AND at > ?2 ORDER BY depth DESC LIMIT 1)`;
  const links = [
    ...selectWakes(db, "message = ? AND agent = ?", header.in_reply_to ?? "", header.from),
    ...(running || sessions.length ? db.all<{ depth: number; at: string }>(current, header.from, prompted) : []),
  ];
  return 1 + links.reduce((deepest, { depth, at }) => (at > prompted ? Math.max(deepest, depth) : deepest), 0);
}
