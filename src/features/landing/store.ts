// The team's branch and its checks in the writer's state. The ref in the project's repository only follows this.

import type { Committed } from "../../events/event";
import { type Db, defineEvent } from "../../events/feature";
import { type StoredTask, selectTasks, type TaskData, taskEvent } from "../tasks/store";
import { shortCommit } from "../tasks/task";

/** `landings` is the branch as it is now, oldest first. `former_tips` has all that it has ever been. */
export const LANDING_TABLES = `
  CREATE TABLE landings (seq INTEGER PRIMARY KEY, tip TEXT, base TEXT, task TEXT);
  CREATE TABLE former_tips (tip TEXT PRIMARY KEY);
  CREATE TABLE dropped_bases (base TEXT PRIMARY KEY);
  CREATE TABLE branch_is_red (one INTEGER PRIMARY KEY);
  CREATE TABLE checks (tree TEXT PRIMARY KEY, json TEXT);
  CREATE TABLE reviewed (seq INTEGER PRIMARY KEY, task TEXT, round INTEGER, oid TEXT);
  CREATE INDEX reviewed_by_task ON reviewed (task);`;

/** One run of the set-up and the check. */
export interface CheckData {
  commit: string;
  tree: string;
  setup?: string;
  command: string;
  exit: number;
  /** The SHA-256 of its log. */
  digest: string;
  date: string;
  seconds: number;
  /** It passed only at the second try. */
  flaky?: true;
  /** It was of the team's branch or the base, without any task's change. */
  branch?: true;
  task?: string;
}

export const checkEvent = defineEvent<CheckData>({
  type: "check",
  describe: ({ commit, exit, flaky, task, command }) =>
    `${shortCommit(commit)}${task ? ` for ${task}` : ""} ${exit ? `failed with ${exit}` : flaky ? "passed, flaky" : "passed"}: ${command}`,
  apply(db, { data }) {
    db.run("REPLACE INTO checks VALUES (?, ?)", data.tree, JSON.stringify(data));
    if (!data.exit) db.run("DELETE FROM branch_is_red");
    else if (data.branch) db.run("REPLACE INTO branch_is_red VALUES (1)");
  },
});

export interface LandData {
  /** `start`: the branch begins anew at the base. `base`: it takes the base in. `back`: it drops `task` and all after. */
  step: "start" | "base" | "task" | "back";
  /** Where the branch is now. */
  commit: string;
  /** The base's newest commit that it has. */
  base: string;
  /** Where the base was before it was rewritten. */
  dropped?: string;
  task?: string;
  /** The commit that was approved, and who did so. */
  approved?: string;
  approver?: string;
  check?: CheckData;
}

export const landEvent = defineEvent<LandData>({
  type: "land",
  describe: ({ step, commit, base, task, approver }) =>
    ({
      start: `the branch starts at ${shortCommit(commit)}`,
      base: `${shortCommit(commit)} takes in the base's ${shortCommit(base)}`,
      task: `${task} as ${shortCommit(commit)}, approved by ${approver}`,
      back: `back to ${shortCommit(commit)}, without ${task}`,
    })[step],
  apply(db, { data: { step, commit, base, dropped, task = null } }) {
    if (dropped) db.run("REPLACE INTO dropped_bases VALUES (?)", dropped);
    if (step === "start") db.run("DELETE FROM landings");
    if (step === "back")
      db.run("DELETE FROM landings WHERE seq >= (SELECT max(seq) FROM landings WHERE task = ?)", task);
    else db.run("INSERT INTO landings (tip, base, task) VALUES (?, ?, ?)", commit, base, task);
    db.run("INSERT OR IGNORE INTO former_tips VALUES (?)", commit);
  },
});

export function followReviews(db: Db, { type, data }: Committed): void {
  if (type !== taskEvent.type) return;
  const { step, task, set } = data as TaskData;
  if (step === "review" && set.review)
    db.run("INSERT INTO reviewed (task, round, oid) VALUES (?, ?, ?)", task, set.review.round, set.review.commit);
}

export interface Landing {
  seq: number;
  tip: string;
  base: string;
  task: string | null;
}

export function lastLanding(db: Db, before = Number.MAX_SAFE_INTEGER): Landing | undefined {
  return db.get("SELECT * FROM landings WHERE seq < ? ORDER BY seq DESC LIMIT 1", before);
}

/** Those that wait for the operator's merge, in the order in which they landed. */
export function landedTasks(db: Db, after = 0): StoredTask[] {
  return db
    .all<Landing>("SELECT * FROM landings WHERE seq > ? AND task IS NOT NULL ORDER BY seq", after)
    .flatMap(({ task, tip }) => selectTasks(db, "id = ? AND state = 'approved' AND json ->> 'landed' = ?", task, tip));
}

/** Whether the branch lacks the base's commit, or has work although no task waits on it. */
export function isBehind(db: Db, base: string): boolean {
  const last = lastLanding(db);
  return last?.base !== base || (last.tip !== base && !landedTasks(db).length);
}

export function wasTip(db: Db, commit: string): boolean {
  return db.get("SELECT 1 FROM former_tips WHERE tip = ?", commit) !== undefined;
}

/** A task that has been up for review. */
export interface Reviewed {
  id: string;
  state: StoredTask["state"];
  /** Of all its rounds. */
  commits: string[];
  approved?: string;
}

export function reviewedTasks(db: Db): Reviewed[] {
  return selectTasks(db, "json ->> 'review' IS NOT NULL").map(({ id, state, review }) => ({
    id,
    state,
    commits: db.all<{ oid: string }>("SELECT oid FROM reviewed WHERE task = ?", id).map(({ oid }) => oid),
    approved: review?.verdict === "approved" && state !== "cancelled" ? review.commit : undefined,
  }));
}
