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

interface Listed extends ChangedFile {
  /** What picks it out of the change. Wildcards stand for the bytes of a name that is not UTF-8. */
  pathspecs: string[];
  /** The first line of its patch. */
  heading: string;
}

const QUOTING = ["-c", "core.quotePath=true", ...PLAIN_DIFF];

/** In quotes, if it would otherwise read as another name. */
function shownName(name: string, quoted: string): string {
  if (!/^\s|\s$|\s\s|[^\S ]|\ufffd/.test(name)) return name;
  return quoted.startsWith('"') ? quoted : `"${name}"`;
}

function filesOf({ git, base, commit }: Change): Listed[] {
  const listing = git.run(...PLAIN_DIFF, "--numstat", "-z", base ?? "--root", commit);
  const statuses = git.run(...QUOTING, "--name-status", base ?? "--root", commit).split("\n");
  return [...listing.matchAll(/([\d-]+)\t([\d-]+)\t(?:\0([^\0]+)\0)?([^\0]+)\0/g)].map(
    ([, added, removed, from, path = ""], i) => {
      const [, before = "", after = before] = statuses[i]?.split("\t") ?? [];
      return {
        ...{ path: shownName(path, after), from: from && shownName(from, before), binary: added === "-" },
        added: Number(added) || 0,
        removed: Number(removed) || 0,
        pathspecs: [from ?? [], path]
          .flat()
          .map((it) => `:(top)${it.replace(/[*?[\\]/g, "\\$&").replace(/\ufffd/g, "*")}`),
        heading: `diff --git ${before.replace(/^"?/, "$&a/")} ${after.replace(/^"?/, "$&b/")}\n`,
      };
    },
  );
}

/** As text even if git takes it for binary, since one NUL would otherwise hide a source file from its reader. */
function patchOf({ git, base, commit }: Change, { pathspecs, heading }: Listed): string {
  const found = git.run(...QUOTING, "-p", "--text", base ?? "--root", commit, "--", ...pathspecs);
  const own = found.split(/\n(?=diff --git )/).filter((part) => part.startsWith(heading));
  return own.join("\n") || found;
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
  const files = all.slice(0, FILES_LISTED).map(({ pathspecs: _, heading: __, ...file }) => file);
  return { ...rest, files, more: Math.max(0, all.length - FILES_LISTED) };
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
