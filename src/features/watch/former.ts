// Errors that format 1 stored had ids from less than is used now. They keep those ids, and are found by their wording.

import type { Db } from "../../events/feature";
import { wordingOf } from "./identity";
import { type LoggedError, parseLog } from "./parse";
import type { ErrorIdentity } from "./store";

export const FORMER_TABLE =
  "CREATE TABLE former_errors (wording TEXT, name TEXT, error TEXT, PRIMARY KEY (wording, name, error)) WITHOUT ROWID;";

const functionOf = ({ frames }: Pick<LoggedError, "frames">): string => frames[0]?.name ?? "";

export function noteFormer(db: Db, { id, fingerprint, message, sample }: ErrorIdentity): void {
  const { errors } = parseLog(Buffer.from(`${sample}\n`), true);
  const first = errors[0] ?? { message, frames: [] };
  const note = (wording: string, name: string): void =>
    void db.run("INSERT OR IGNORE INTO former_errors VALUES (?, ?, ?)", wording, name, id);
  // The sample is masked and cut, and the fingerprint is from before that.
  note(wordingOf({ ...first, message }, fingerprint), functionOf(first));
  for (const error of errors.length ? errors : [first]) note(wordingOf(error), functionOf(error));
}

/** A mute holds for the same words even if they are now placed in another file, or with another owner. */
export function formerId(
  db: Db,
  wording: string,
  error: LoggedError,
  owner: string,
  file: string | null,
): string | undefined {
  return db.get<{ id: string }>(
    `SELECT id, owner = ? AND name = ? AND coalesce(file = ?, file IS NULL) AS same
      FROM former_errors JOIN errors ON id = error WHERE wording = ? AND (same OR state = 'muted') ORDER BY same DESC`,
    ...[owner, functionOf(error), file, wording],
  )?.id;
}
