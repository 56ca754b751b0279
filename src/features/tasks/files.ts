// The tasks' Markdown files. They are written here and not as an event's views, so that one that is deleted comes back.

import fs from "node:fs";
import path from "node:path";
import { listIfExists, lstatIfExists, removeFile, stampOf, writeMakingDirs } from "../../base/files";
import { quoted } from "../../base/text";
import { readPlain } from "../../base/untrusted";
import type { Context } from "../../events/feature";
import { fileNameOf, formatHeader, type Header } from "../../message/format";
import { setAside } from "../../team/strays";
import { LONG_HISTORY } from "./history";
import { dependentsOf, detailsOf, lastStep, type StoredTask, selectSteps, selectTasks, withBlocks } from "./store";
import type { TaskDetails, TaskStep } from "./task";

/** In the state, so that a start need not read every file, and a repair must. */
export const FILES_TABLE = `
  CREATE TABLE task_files (one INTEGER PRIMARY KEY, step INTEGER, stamp TEXT);
  CREATE TABLE long_task_files (task TEXT PRIMARY KEY, step INTEGER, stamp TEXT, head INTEGER);`;

interface Shown {
  /** The last that is shown. */
  step: number;
  /** Of the folder or file, as it was left. Any other means that someone else has changed it. */
  stamp: string;
}

function headOf({ body: _, history: __, path: ___, leaseUntil: ____, ...fields }: TaskDetails): Buffer {
  return Buffer.from(formatHeader(fields as unknown as Header));
}

function sectionOf({ date, by, step, detail, text }: TaskStep): string {
  return [`## ${date} @${by}: ${step}${detail ? ` ${detail}` : ""}`, ...(text ? [quoted(text)] : [])].join("\n\n");
}

/** A file is named after the task's title, which may have been corrected. */
function removeOldNames({ id, creator, path: file }: TaskDetails): void {
  const start = fileNameOf({ id, from: creator, subject: "x" } as Header).slice(0, -"x.md".length);
  const dir = path.dirname(file);
  for (const name of listIfExists(dir).filter((it) => it.startsWith(start))) {
    const old = path.join(dir, name);
    if (old !== file && lstatIfExists(old)?.isFile()) removeFile(old);
  }
}

function writeWhole(context: Context, details: TaskDetails): void {
  const { id, body, history, path: file } = details;
  if (selectSteps(context.db, id, "step = 'set' LIMIT 1").length) removeOldNames(details);
  const text = [...(body ? [quoted(body)] : []), ...history.map(sectionOf)].join("\n\n");
  const bytes = Buffer.concat([headOf(details), Buffer.from(`${text}\n`)]);
  const stats = lstatIfExists(file);
  const fits = stats?.isFile() && stats.size === bytes.length && (stats.mode & 0o600) === 0o400;
  if (fits && readPlain(file, bytes.length)?.bytes.equals(bytes)) return;
  if (stats?.isDirectory()) setAside(context.team.paths, file, path.basename(file));
  writeMakingDirs(file, bytes, { mode: 0o444 });
}

/** Adds the new steps to a file that is as it was left, if the front-matter keeps its length. False if it can't. */
function extend(details: TaskDetails, shown: Shown & { head: number }): boolean {
  const head = headOf(details);
  const stats = lstatIfExists(details.path);
  if (!stats || stampOf(stats) !== shown.stamp || head.length !== shown.head) return false;
  const added = Buffer.from(details.history.map((step) => `\n${sectionOf(step)}\n`).join(""));
  fs.chmodSync(details.path, 0o644);
  const fd = fs.openSync(details.path, fs.constants.O_WRONLY | (fs.constants.O_NOFOLLOW ?? 0));
  try {
    fs.fchmodSync(fd, 0o444);
    const written = fs.writeSync(fd, added, 0, added.length, stats.size) + fs.writeSync(fd, head, 0, head.length, 0);
    return written === added.length + head.length;
  } finally {
    fs.closeSync(fd);
  }
}

function writeTask(context: Context, stored: StoredTask): void {
  const { db } = context;
  const task = withBlocks(db, stored);
  const shown = db.get<Shown & { head: number }>("SELECT * FROM long_task_files WHERE task = ?", task.id);
  const details = detailsOf(context, task, shown?.step);
  if (!shown || !extend(details, shown)) writeWhole(context, shown ? detailsOf(context, task) : details);
  const last = lastStep(db, task.id);
  if (!last || last.number <= LONG_HISTORY) return;
  const row = [task.id, last.seq, stampOf(lstatIfExists(details.path)), headOf(details).length];
  db.run("INSERT OR REPLACE INTO long_task_files VALUES (?, ?, ?, ?)", ...row);
}

/** Brings the files up to the state. `looks`: also if no step is new, as one may be gone. */
export function writeFiles(context: Context, looks: boolean): void {
  const { db, team } = context;
  const last = db.get<{ n: number | null }>("SELECT max(seq) AS n FROM task_steps")?.n;
  const shown = last ? db.get<Shown>("SELECT step, stamp FROM task_files") : undefined;
  if (!last || (last === shown?.step && !looks)) return;
  const dir = team.paths.tasks;
  const folder = lstatIfExists(dir);
  const since = stampOf(folder) === shown?.stamp ? shown.step : 0;
  if (since === last) return;
  if (folder && !folder.isDirectory()) setAside(team.paths, dir, "tasks");
  fs.mkdirSync(dir, { recursive: true });
  const changed = selectTasks(db, "id IN (SELECT task FROM task_steps WHERE seq > ?)", since);
  const freed = changed.flatMap(({ id, state, review }) =>
    since && (state === "done" || review) ? dependentsOf(db, id) : [],
  );
  for (const task of [...changed, ...freed]) writeTask(context, task);
  db.run("INSERT OR REPLACE INTO task_files VALUES (1, ?, ?)", last, stampOf(lstatIfExists(dir)));
}
