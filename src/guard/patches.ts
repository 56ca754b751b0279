// The files that a patch names.

export interface Patched {
  file: string;
  removed: boolean;
}

/** Codex's `apply_patch` format. Codex trims a header's line, so an indented one counts. */
export function codexFiles(patch: string): Patched[] {
  const headers = patch.matchAll(/^[ \t]*\*\*\* (Add File|Update File|Delete File|Move to):(.*)$/gm);
  return [...headers].map(([, kind, file = ""]) => ({ file: file.trim(), removed: kind === "Delete File" }));
}

/** A unified or git diff's files, each less its first `strip` folders. With no `strip`, just the names. */
export function diffFiles(diff: string, strip: number | undefined): string[] {
  const stripped = (file: string, folders: number | undefined): string =>
    file
      .replace(/\t.*|\r$|"/g, "")
      .split("/")
      .slice(folders ?? -1)
      .join("/");
  // A lone `--- x` may be a removed line that starts with two dashes.
  const pairs = [...diff.matchAll(/^--- (.+)\r?\n\+\+\+ (.+)|^diff --git (\S+) (\S+)$/gm)].flatMap((match) => {
    const [before = "", after = ""] = match.slice(1).filter(Boolean);
    return [after.startsWith("/dev/null") ? before : after];
  });
  const renames = [...diff.matchAll(/^(?:rename from|rename to|copy to) (.+)/gm)].map(([, file = ""]) => `a/${file}`);
  return [...pairs, ...renames].map((file) => stripped(file, strip)).filter(Boolean);
}
