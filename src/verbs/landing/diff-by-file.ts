// A task's change as the page shows it: file by file, with large and binary ones folded.

import { refuse } from "../../base/errors";
import type { Caller } from "../../client/caller";
import { type Change, changeOf, PLAIN_DIFF } from "./diff";

const FILES_LISTED = 1000;
/** Past these, a file is folded. */
const FOLD = { lines: 400, characters: 40_000, files: 40 };
/** More would hang the tab. */
const MOST = { lines: 20_000, characters: 2_000_000 };

export interface ChangedFile {
  path: string;
  /** Its name before a rename. */
  from?: string;
  added: number;
  removed: number;
  binary: boolean;
  /** Missing while it is folded. */
  patch?: string;
}

export interface FileDiffs extends Omit<Change, "git"> {
  files: ChangedFile[];
  /** How many more files there are. */
  more: number;
}

function filesOf({ git, base, commit }: Change): ChangedFile[] {
  const listing = git.run(...PLAIN_DIFF, "--numstat", "-z", base ?? "--root", commit);
  return [...listing.matchAll(/([\d-]+)\t([\d-]+)\t(?:\0([^\0]+)\0)?([^\0]+)\0/g)].map(
    ([, added, removed, from, path = ""]) => ({
      ...{ path, from, binary: added === "-" },
      added: Number(added) || 0,
      removed: Number(removed) || 0,
    }),
  );
}

/** As text even if git takes it for binary, since one NUL would otherwise hide a source file from its reader. */
function patchOf({ git, base, commit }: Change, { path, from }: ChangedFile): string {
  const paths = [from ?? [], path].flat();
  return git.run("--literal-pathspecs", ...PLAIN_DIFF, "-p", "--text", base ?? "--root", commit, "--", ...paths);
}

export async function fileDiffs(caller: Caller, id: string, seen: string): Promise<FileDiffs> {
  const change = await changeOf(caller, id, seen);
  const all = filesOf(change);
  const small = all.filter(({ added, removed, binary }) => !binary && added + removed <= FOLD.lines);
  for (const file of small.slice(0, FOLD.files)) {
    const patch = patchOf(change, file);
    if (patch.length <= FOLD.characters) file.patch = patch;
  }
  const { git: _, ...rest } = change;
  return { ...rest, files: all.slice(0, FILES_LISTED), more: Math.max(0, all.length - FILES_LISTED) };
}

/** By its place in the list, since the page gets names with their invisible characters spelt out. */
export async function filePatch(caller: Caller, id: string, seen: string, index: number): Promise<string> {
  const change = await changeOf(caller, id, seen);
  const file = filesOf(change)[index] ?? refuse("The change has no such file.");
  const patch = file.added + file.removed > MOST.lines ? undefined : patchOf(change, file);
  if (patch === undefined || patch.length > MOST.characters)
    refuse(`That is too large for the page. See \`aipass task diff ${change.id}\`.`);
  return patch;
}
