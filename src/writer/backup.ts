// Keeps the backup in the project's `.git` up to date. A commit is in it before its sender gets a receipt.

import fs from "node:fs";
import path from "node:path";
import { packFolder } from "../audit/pack-folder";
import { refFolder } from "../audit/ref";
import { messageOf } from "../base/errors";
import { listIfExists, lstatIfExists, stampOf } from "../base/files";
import type { Writer } from "../events/feature";
import { lastCommit } from "../events/log";
import { backupOf, isRoleFile, lastingNames, link } from "../team/backup";
import type { TeamPaths } from "../team/paths";
import type { Team } from "../team/team";

const SWEEP_MS = 1500;
/** File times are coarse: a change just after another may leave a folder's as they were. */
const COARSE_MS = 2500;

/** From `.aipass`. */
function keptFolders({ home, mail }: TeamPaths): string[] {
  const roles = listIfExists(path.join(home, "roles")).map((role) => path.join("roles", role));
  const refused = listIfExists(mail).map((member) => path.join("mail", member, "refused"));
  return ["keys", "audit", ...roles, ...refused];
}

export class Backup {
  private team: Team | undefined;
  private head: string | undefined;
  private keys = "";
  private nextSweep = 0;
  private target: TeamPaths | undefined;
  private packs = new Set<string>();
  /** The folders that needed nothing, each with its stamp and its subfolders. */
  private readonly settled = new Map<string, { stamp: string; folders: string[] }>();
  /** When each file of the backup was first found to be gone from the team. */
  private gone = new Map<string, number>();

  constructor(private readonly writer: Writer) {}

  tick(): void {
    const { db, team } = this.writer.context();
    const [head, keys] = [lastCommit(db), stampOf(lstatIfExists(team.paths.keys))];
    try {
      // A project can become a repository at any time.
      const isNew = !this.target && head !== this.head;
      if (isNew || team !== this.team || keys !== this.keys || performance.now() > this.nextSweep) this.sweep(team);
      else if (this.target && head !== this.head) this.linkCommits(team.paths.git, this.target.git);
      this.writer.report("backup");
    } catch (error) {
      this.writer.report(
        "backup",
        `A \`git clean\` would lose mail, as its backup can't be written: ${messageOf(error)}`,
      );
    }
    [this.team, this.head, this.keys] = [team, head, keys];
  }

  private linkCommits(from: string, to: string): void {
    for (const name of lastingNames(packFolder(from))) {
      if (!this.packs.has(name)) link(path.join(packFolder(from), name), path.join(packFolder(to), name));
      this.packs.add(name);
    }
    link(path.join(refFolder(from), "main"), path.join(refFolder(to), "main"));
  }

  private sweep({ root, paths }: Team): void {
    this.nextSweep = performance.now() + SWEEP_MS;
    const backup = backupOf(root);
    if (!backup || !fs.existsSync(backup.git)) this.settled.clear();
    this.target = backup;
    if (!backup) return;
    this.packs = new Set(lastingNames(packFolder(paths.git)));
    const before = this.gone;
    this.gone = new Map();
    for (const folder of keptFolders(paths))
      this.follow(path.join(paths.home, folder), path.join(backup.home, folder), before);
    // A clean that is under way ends this writer's passes long before this.
    for (const [file, since] of this.gone)
      if (performance.now() - since > 2 * SWEEP_MS) fs.rmSync(file, { recursive: true, force: true });
  }

  private follow(from: string, to: string, before: Map<string, number>): void {
    const stats = lstatIfExists(from);
    if (!stats?.isDirectory()) return;
    let known = this.settled.get(from);
    if (known?.stamp !== stampOf(stats)) {
      known = { stamp: stampOf(stats), folders: [] };
      fs.mkdirSync(to, { recursive: true, mode: stats.mode });
      const names = new Set(lastingNames(from));
      for (const name of names) {
        const [file, kept] = [from, to].map((dir) => lstatIfExists(path.join(dir, name)));
        if (file?.isDirectory()) known.folders.push(name);
        else if (file?.isFile() && !isSame(file, kept)) link(path.join(from, name), path.join(to, name));
      }
      const extra = fs.readdirSync(to).flatMap((name) => (names.has(name) ? [] : path.join(to, name)));
      for (const file of extra) this.gone.set(file, before.get(file) ?? performance.now());
      // An edit in place doesn't change its folder, and only a link follows it.
      const isCopy = isRoleFile(from);
      if (!isCopy && !extra.length && Date.now() - stats.ctimeMs > COARSE_MS) this.settled.set(from, known);
    }
    for (const name of known.folders) this.follow(path.join(from, name), path.join(to, name), before);
  }
}

function isSame(file: fs.Stats, kept: fs.Stats | undefined): boolean {
  if (kept && kept.nlink > 1) return file.ino === kept.ino;
  return file.size === kept?.size && Math.abs(file.mtimeMs - kept.mtimeMs) < 2;
}
