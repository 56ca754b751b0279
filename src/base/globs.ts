// Globs. Their libraries are loaded only for a pattern that needs them.

import path from "node:path";
import { within } from "./files";

/** In team.json, only these are special, so that folders such as `app/(shop)/[id]` are written as they are called. */
export const isGlob = (pattern: string): boolean => /[*?{]/.test(pattern);

const matchers = new Map<string, (name: string) => boolean>();

/** With `classes`, `[a-z]` is a set of characters, as in a package manager's list of packages. */
export function matches(glob: string, name: string, classes = false): boolean {
  const pattern = glob.replace(classes ? /[()|!+@^$"\\]/g : /[()|!+@^$"\\[\]]/g, "\\$&");
  const picomatch = require("picomatch") as typeof import("picomatch");
  const matcher = matchers.get(pattern) ?? picomatch(pattern, { dot: true, strictSlashes: true, windows: false });
  matchers.set(pattern, matcher);
  return matcher(name);
}

/** The steps of each path that a glob's braces stand for. */
export function stepsOf(glob: string): string[][] {
  const slashed = glob.replaceAll(path.sep, "/");
  const expanded = glob.includes("{")
    ? (require("brace-expansion") as typeof import("brace-expansion")).expand(slashed, { max: 1000 })
    : [slashed];
  return expanded.map((it) => it.split("/").filter(Boolean));
}

/** A grant is a path or a glob from the team root, and covers all that lies below a match. */
export function covers(root: string, grant: string, target: string): boolean {
  if (within(path.resolve(root, grant), target)) return true;
  const subject = (path.isAbsolute(grant) ? target : path.relative(root, target)).replaceAll(path.sep, "/");
  if (!isGlob(grant) || (subject.startsWith("../") && !grant.startsWith("../"))) return false;
  return stepsOf(path.normalize(grant)).some((steps) => {
    // `src/**.ts` means files at any depth.
    const glob = (path.isAbsolute(grant) ? "/" : "") + steps.join("/").replace(/(?<=^|\/)\*\*(?=[^/])/g, "**/*");
    return matches(glob, subject) || matches(`${glob}/**`, subject);
  });
}
