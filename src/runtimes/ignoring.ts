// Keeps our files out of the project's `git status`, without touching a file that the project tracks.

import fs from "node:fs";
import path from "node:path";
import { quietly } from "../base/errors";
import { readIfExists, removeFile, writeAtomic, writeMakingDirs } from "../base/files";
import { anchoredPattern, checkoutOf } from "../team/checkout";
import { gitIn } from "../team/project-git";

/** Lines that we put in an ignore file. */
export interface Ignored {
  file: string;
  text: string;
  made: boolean;
}

export function isTracked(file: string): boolean {
  if (!fs.existsSync(file) || !checkoutOf(path.dirname(file))) return false;
  const git = gitIn(process, path.dirname(file));
  return quietly(() => git.ask("ls-files", "--error-unmatch", "--", path.basename(file))) !== undefined;
}

/** By a .gitignore beside it that ignores itself too; where there already is one, by the repository's own list. */
export function ignore(target: string): Ignored | undefined {
  const beside = path.join(path.dirname(target), ".gitignore");
  const own = `/.gitignore\n/${path.basename(target)}\n`;
  if ((readIfExists(beside)?.toString() ?? own) === own) {
    writeMakingDirs(beside, own);
    return { file: beside, text: own, made: true };
  }
  return addExclusion(target);
}

/** For good, by the repository's own list, which `git clean` can't remove. */
export function exclude(target: string): void {
  const checkout = checkoutOf(path.dirname(target));
  const listed =
    checkout &&
    readIfExists(path.join(checkout.commonDir, "info", "exclude"))
      ?.toString()
      .split("\n");
  if (checkout && !listed?.includes(anchoredPattern(checkout.top, target))) addExclusion(target);
}

function addExclusion(target: string): Ignored | undefined {
  const checkout = checkoutOf(path.dirname(target));
  if (!checkout) return undefined;
  const file = path.join(checkout.commonDir, "info", "exclude");
  const before = readIfExists(file)?.toString();
  const text = `${before && !before.endsWith("\n") ? "\n" : ""}${anchoredPattern(checkout.top, target)}\n`;
  writeMakingDirs(file, (before ?? "") + text);
  return { file, text, made: before === undefined };
}

/** Where our lines start. They must not be taken for the end of a longer pattern. */
function offsetOf(content: string, text: string): number {
  return text.startsWith("\n") ? content.indexOf(text) : `\n${content}`.indexOf(`\n${text}`);
}

export function stillIgnored({ file, text }: Ignored, target: string): boolean {
  // A folder that has become a worktree is the top from which the repository's patterns count.
  const top = path.basename(file) === ".gitignore" ? path.dirname(file) : checkoutOf(path.dirname(target))?.top;
  const fits = top !== undefined && text.split("\n").includes(anchoredPattern(top, target));
  return fits && offsetOf(readIfExists(file)?.toString() ?? "", text) >= 0;
}

export function unignore({ file, text, made }: Ignored): void {
  const content = readIfExists(file)?.toString() ?? "";
  const at = offsetOf(content, text);
  if (at < 0) return;
  const left = content.slice(0, at) + content.slice(at + text.length);
  if (left === "" && made) removeFile(file);
  else writeAtomic(file, left);
}
