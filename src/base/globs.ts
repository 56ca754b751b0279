// The globs of team.json: `writes`, `shared` and `logs`.
import path from "node:path";
import { within } from "./files";

function globSource(glob: string): string {
  const pieces: Record<string, string> = { "**/": "(.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]", "{": "(", "}": ")" };
  return glob
    .replace(/\*\*\/?|[*?{}.+^$()|[\]\\]/g, (piece) => pieces[piece] ?? `\\${piece}`)
    .replace(/,(?=[^(]*\))/g, "|");
}

/** A grant is a path or a glob from the team root, and covers all that lies below a match. */
export function covers(root: string, grant: string, target: string): boolean {
  if (within(path.resolve(root, grant), target)) return true;
  const slashed = (text: string): string => text.replaceAll(path.sep, "/");
  const subject = slashed(path.isAbsolute(grant) ? target : path.relative(root, target));
  if (subject.startsWith("../") && !grant.startsWith("../")) return false;
  const glob = path.posix.normalize(slashed(grant)).replace(/\/$/, "");
  const balanced = glob.split("{").length === glob.split("}").length;
  return balanced && new RegExp(`^${globSource(glob)}(/|$)`).test(subject);
}
