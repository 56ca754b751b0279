// Beside the commit loop: ends the leases that have run out, and keeps the tasks' files true.
// The files are written here and not as an event's views, so that one that is deleted comes back.
import fs from "node:fs";
import path from "node:path";
import type { Context, Desk } from "../events/feature";
import { fileNameOf, formatHeader, type Header } from "../message/format";
import { messageOf } from "../team/errors";
import { listIfExists, lstatIfExists, removeFile, stampOf, writeMakingDirs } from "../team/files";
import { SYSTEM } from "../team/names";
import { setAside } from "../team/strays";
import { quoted } from "../team/text";
import { readPlain } from "../team/untrusted";
import { type Lease, leaseOn, renewEvent, standingOf } from "./leases";
import { lockLapseDrafts } from "./locks";
import { dependentsOf, detailsOf, findTask, type StoredTask, selectTasks, withBlocks } from "./store";
import type { TaskDetails } from "./task";
import { lapseDrafts } from "./telling";

const LOOK_MS = 1000;
const RETRY_MS = 5000;

/** In the state, so that a start need not read every file, and a repair must. */
export const FILES_TABLE = "CREATE TABLE task_files (one INTEGER PRIMARY KEY, step INTEGER, stamp TEXT);";

interface Shown {
  /** The last that the files show. */
  step: number;
  /** Of the folder, as it was left. Any other means that a file may be gone. */
  stamp: string;
}

function markdownOf({ body, history, path: _, leaseUntil: __, ...fields }: TaskDetails): string {
  const steps = history.map(({ date, by, step, detail, text }) =>
    [`## ${date} @${by}: ${step}${detail ? ` ${detail}` : ""}`, ...(text ? [quoted(text)] : [])].join("\n\n"),
  );
  return `${formatHeader(fields as unknown as Header)}${[...(body ? [quoted(body)] : []), ...steps].join("\n\n")}\n`;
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

function writeTask(context: Context, task: StoredTask): void {
  const details = detailsOf(context, withBlocks(context.db, task));
  if (details.history.some(({ step }) => step === "set")) removeOldNames(details);
  const bytes = Buffer.from(markdownOf(details));
  const stats = lstatIfExists(details.path);
  const readable = stats?.isFile() && stats.size === bytes.length && stats.mode & 0o400;
  if (readable && readPlain(details.path, bytes.length)?.bytes.equals(bytes)) return;
  if (stats?.isDirectory()) setAside(context.team.paths, details.path, path.basename(details.path));
  writeMakingDirs(details.path, bytes, { mode: 0o444 });
}

export class TaskKeeper {
  private readonly desk: Desk;
  private nextLook = 0;
  private retryAt = 0;

  constructor(desk: Desk) {
    this.desk = desk;
  }

  tick(): void {
    const now = performance.now();
    const looks = now >= this.nextLook;
    if (looks) {
      this.nextLook = now + LOOK_MS;
      this.endLeases();
    }
    if (now < this.retryAt) return;
    try {
      this.writeFiles(looks);
    } catch (error) {
      this.desk.report("tasks", `The tasks' files can't be written; the tasks are safe: ${messageOf(error)}`);
      this.retryAt = now + RETRY_MS;
    }
  }

  private endLeases(): void {
    const context = this.desk.context();
    for (const { kind, name } of context.db.all<Lease>("SELECT kind, name FROM leases")) {
      // Read anew: one renewal covers all of a holder's leases.
      const lease = leaseOn(context.db, kind, name);
      const standing = lease && standingOf(context, lease);
      if (!lease || standing === "held") continue;
      this.desk.commit((latest) => {
        if (standing === "due") return [renewEvent.draft(SYSTEM, { agent: lease.holder })];
        return kind === "lock" ? lockLapseDrafts(latest, lease) : lapseDrafts(latest, findTask(latest.db, name));
      });
    }
  }

  private writeFiles(looks: boolean): void {
    const context = this.desk.context();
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
    const freed = changed.flatMap(({ id, state }) => (since && state === "done" ? dependentsOf(db, id) : []));
    for (const task of [...changed, ...freed]) writeTask(context, task);
    db.run("INSERT OR REPLACE INTO task_files VALUES (1, ?, ?)", last, stampOf(lstatIfExists(dir)));
    this.desk.report("tasks");
  }
}
