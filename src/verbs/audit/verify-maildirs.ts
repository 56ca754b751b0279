// Compares the maildirs with what the events call for. Files are named from the mail folder, with forward slashes.

import fs from "node:fs";
import path from "node:path";
import { blobId } from "../../audit/object";
import { errorCode, listIfExists, lstatIfExists } from "../../base/files";
import type { Committed } from "../../events/event";
import type { ImportData } from "../../features/mail/events";
import type { Decision } from "../../features/mail/holding";
import type { MailData } from "../../features/mail/store";
import { FOLDERS, STATES } from "../../message/entry";
import type { Problem } from "./verify";
import type { FileTable, Row } from "./verify-table";

/** A row's state is its folder's place here. An attachment's is never that of a message, and held mail has none. */
const PLACES = ["", ...STATES.map((state) => FOLDERS[state]), "files"];
const [HELD, NEW, READ, DONE, ATTACHED] = [0, 1, 2, 3, 4];
/** More than any message or attachment. */
const MAX_FILE = 64 * 1024 * 1024;
const REPAIR = "Run `aipass repair`";

interface Copy {
  key: string;
  member: string;
  /** From its folder. */
  name: string;
  blob: string;
  attached: boolean;
}

function copiesOf({ header, file, blobs }: MailData, members: string[]): Copy[] {
  const names = [file, ...(header.attachments ?? []).map(({ name }) => `${header.id}/${name}`)];
  return members.flatMap((member) =>
    names.map((name, i) => ({
      key: `${member}/${i ? name : header.id}`,
      member,
      name,
      blob: blobs[i] ?? "",
      attached: i > 0,
    })),
  );
}

/** One at a time, since a folder may hold a million. */
function* entriesOf(dir: string): Generator<fs.Dirent> {
  let open: fs.Dir;
  try {
    open = fs.opendirSync(dir, { bufferSize: 512 });
  } catch (error) {
    if (errorCode(error) === "ENOENT" || errorCode(error) === "ENOTDIR") return;
    throw error;
  }
  try {
    for (let entry = open.readSync(); entry; entry = open.readSync()) yield entry;
  } finally {
    open.closeSync();
  }
}

export class Maildirs {
  hashed = 0;

  /** A file that was right at the time `since`, and whose inode has not changed, is not read again. */
  constructor(
    private readonly dir: string,
    readonly table: FileTable,
    private readonly since: number,
    private readonly mailOf: (commit: string) => MailData,
  ) {}

  follow({ type, actor, commit, data }: Committed): void {
    if (type === "mail" || type === "held" || type === "import") {
      const mail = data as MailData & Partial<ImportData>;
      for (const { key, member, name, blob, attached } of copiesOf(mail, mail.header.to)) {
        const row = this.table.add(key);
        row.describe(name, blob, commit);
        const state = NEW + STATES.indexOf(mail.copies?.[member]?.state ?? "new");
        row.state = mail.held?.includes(member) ? HELD : attached ? ATTACHED : state;
      }
    } else if (type === "approve") {
      const { id, members } = data as Decision;
      const sent = this.table.get(`${members[0]}/${id}`)?.commit;
      for (const { key, attached } of sent ? copiesOf(this.mailOf(sent), members) : []) {
        this.table.add(key).state = attached ? ATTACHED : NEW;
      }
    } else if (type === "read" || type === "close") {
      const row = this.table.get(`${actor}/${(data as { id: string }).id}`);
      if (row?.state) row.state = type === "read" ? READ : DONE;
    }
  }

  /** Every file that is there, and then every one that should have been. */
  *files(): Generator<string> {
    for (const row of this.table.rows()) row.seen = false;
    for (const member of listIfExists(this.dir)) {
      for (const place of PLACES.slice(NEW)) {
        for (const entry of entriesOf(path.join(this.dir, member, place))) {
          const file = `${member}/${place}/${entry.name}`;
          if (place !== PLACES[ATTACHED] || !entry.isDirectory()) yield file;
          else for (const { name } of entriesOf(path.join(this.dir, file))) yield `${file}/${name}`;
        }
      }
    }
    for (const row of this.table.rows()) {
      if (row.seen || row.state === HELD) continue;
      const mail = this.mailOf(row.commit);
      for (const { key, member, name } of copiesOf(mail, mail.header.to)) {
        const copy = this.table.get(key);
        if (!copy || copy.seen || copy.state === HELD) continue;
        copy.seen = true;
        yield `${member}/${PLACES[copy.state]}/${name}`;
      }
    }
  }

  /** What is wrong at this path now, by the events followed so far. */
  problemAt(file: string): Problem | undefined {
    const [member = "", place, ...rest] = file.split("/");
    const name = rest.join("/");
    const found = this.table.get(`${member}/${place === PLACES[ATTACHED] ? name : name.split("--")[0]}`);
    const row = found?.state && found.isNamed(name) ? found : undefined;
    const at = path.join(this.dir, file);
    const stats = lstatIfExists(at);
    const problem = (kind: Problem["kind"], message: string): Problem => ({
      kind,
      path: at,
      commit: row?.commit,
      message,
    });
    if (!row) return stats && problem("planted", `The audit delivered no such file. ${REPAIR} to set it aside.`);
    const home = PLACES[row.state];
    if (place !== home) {
      if (!stats) return undefined;
      row.seen = true;
      return problem("misplaced", `The audit has it in ${home}/. ${REPAIR} to put it back.`);
    }
    const right = stats && this.holds(at, stats, row);
    if (right === undefined)
      return problem("missing", `The audit delivered it, but it is gone. ${REPAIR} to restore it.`);
    row.seen = true;
    return right ? undefined : problem("changed", `It is not what the audit delivered. ${REPAIR} to restore it.`);
  }

  /** Undefined if it has just gone. */
  private holds(file: string, stats: fs.Stats, row: Row): boolean | undefined {
    if (!stats.isFile() || stats.size > MAX_FILE) return false;
    // Moving a whole folder into place changes no file's ctime, but it does bring other inodes.
    const inode = stats.ino % 2 ** 32;
    if (stats.ctimeMs < this.since && inode === row.inode) return true;
    row.inode = 0;
    try {
      this.hashed++;
      if (blobId(fs.readFileSync(file)) !== row.blob) return false;
    } catch (error) {
      return errorCode(error) === "ENOENT" ? undefined : false;
    }
    row.inode = inode;
    return true;
  }
}
