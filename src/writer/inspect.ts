// Compares what lies in the maildirs with the state. Anything there may be a link, a FIFO or huge.

import fs from "node:fs";
import path from "node:path";
import { blobId } from "../audit/object";
import { listIfExists, lstatIfExists } from "../base/files";
import { readPlain } from "../base/untrusted";
import type { BlobFile, Context } from "../events/feature";
import { copyViews } from "../features/mail/events";
import { messageById, selectMessages } from "../features/mail/store";
import type { Finding } from "../features/mail/tampering";
import { FOLDERS, messagePath, STATES } from "../message/entry";
import { attachmentName } from "../message/format";
import { MAX_ATTACHMENTS } from "../message/limits";
import { setAside } from "../team/strays";
import { teamPath } from "../team/team";

function holds(file: string, blob: string): boolean {
  // A backup made of hard links changes nothing that matters.
  const stats = lstatIfExists(file);
  if (stats?.isFile() && stats.nlink > 1)
    return stats.size <= MAX_ATTACHMENTS && blobId(fs.readFileSync(file)) === blob;
  const bytes = stats?.isFile() && stats.mode & 0o400 ? readPlain(file, MAX_ATTACHMENTS)?.bytes : undefined;
  return bytes !== undefined && blobId(bytes) === blob;
}

/** Looks at one path below the mail folder, and sets aside what is wrong there. Restoring is left to the event. */
export function inspect({ db, team }: Context, file: string): Finding | undefined {
  const relative = path.relative(team.paths.mail, file);
  const [member = "", , name = ""] = relative.split(path.sep);
  const message = messageById(db, name.slice(0, 20));
  const views = (message ? copyViews(db, team.root, member, message) : []) as BlobFile[];
  const view = views.find((it) => it.path === file || it.elsewhere?.includes(file));
  const found = (what: Finding["what"], isStray = false): Finding => ({
    what,
    path: relative.replaceAll(path.sep, "/"),
    stray: isStray ? teamPath(team.root, setAside(team.paths, file, attachmentName(path.basename(file)))) : undefined,
    copy: message && view ? { member, id: message.id } : undefined,
  });

  if (!lstatIfExists(file)) {
    return view?.path === file && !view.elsewhere?.some((other) => lstatIfExists(other)) ? found("missing") : undefined;
  }
  if (!view) return found("planted", true);
  if (!holds(file, view.blob)) return found("changed", true);
  if (view.path === file) return undefined;
  return lstatIfExists(view.path) ? found("planted", true) : found("moved");
}

function* namesIn(dir: string): Iterable<string> {
  if (!lstatIfExists(dir)?.isDirectory()) return;
  const listing = fs.opendirSync(dir, { bufferSize: 256 });
  try {
    for (let entry = listing.readSync(); entry; entry = listing.readSync()) yield path.join(dir, entry.name);
  } finally {
    listing.closeSync();
  }
}

/** Each path that may have changed since a time; and nothing, often, so that the caller can pause. */
export function* suspects(context: () => Context, since: number): Iterable<string | undefined> {
  const { paths, root } = context().team;
  const changed = (file: string): boolean => (lstatIfExists(file)?.ctimeMs ?? Number.POSITIVE_INFINITY) >= since;
  for (const member of listIfExists(paths.mail).filter((name) => !name.startsWith("."))) {
    const home = path.join(paths.mail, member);
    if (!lstatIfExists(home)?.isDirectory()) {
      yield home;
      continue;
    }
    let attachmentsChanged = changed(path.join(home, "files"));
    for (const dir of namesIn(path.join(home, "files"))) {
      attachmentsChanged ||= changed(dir);
      if (!lstatIfExists(dir)?.isDirectory()) yield dir;
      for (const file of namesIn(dir)) yield changed(file) ? file : undefined;
    }
    for (const state of STATES) {
      const folder = path.join(home, FOLDERS[state]);
      // A folder that was swapped for another brings files whose own times are old.
      const inode = String(lstatIfExists(folder)?.ino);
      const swapped = !context().db.get("SELECT 1 FROM folders WHERE path = ? AND inode = ?", folder, inode);
      for (const file of namesIn(folder)) yield swapped || changed(file) ? file : undefined;
      // A file can only have gone if its folder has changed.
      for (let after = swapped || changed(folder) || attachmentsChanged ? "" : undefined; after !== undefined; ) {
        const { db } = context();
        const page = "SELECT id FROM copies WHERE member = ? AND state = ? AND id > ? ORDER BY id LIMIT 100";
        const messages = selectMessages(db, `id IN (${page}) ORDER BY id`, member, state, after);
        const files = messages.flatMap((message) =>
          message.header.attachments
            ? copyViews(db, root, member, message).map((view) => view.path)
            : messagePath(paths, member, state, message.file),
        );
        after = messages.at(-1)?.id;
        for (const file of files) yield fs.existsSync(file) ? undefined : file;
      }
      if (swapped) context().db.run("INSERT OR REPLACE INTO folders VALUES (?, ?)", folder, inode);
    }
  }
}
