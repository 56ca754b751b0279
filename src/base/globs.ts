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
  const plain = path.posix
    .normalize(glob.replaceAll(path.sep, "/"))
    .replace(/^\/|\/$/g, "")
    .replace(/\{([^{},]*)\}/g, "$1")
    // `src/**.ts` means files at any depth.
    .replace(/(?<=[^/{,])\*\*|\*\*(?=[^/},])/g, "{*,*/**/*}");
  if (!plain.includes("{")) return [plain.split("/")];
  const { expand } = require("brace-expansion") as typeof import("brace-expansion");
  // An empty alternative, as in `docs/{,api}`, must not stand for the whole folder.
  const paths = expand(plain, { max: 1000 }).map((it) => it.split("/"));
  return paths.filter((steps) =>
    steps.every((step, i) => step && step !== "." && (step !== ".." || !i || steps[i - 1] === "..")),
  );
}

/** A grant is a path or a glob from the team root, and covers all that lies below a match. */
export function covers(root: string, grant: string, target: string): boolean {
  if (within(path.resolve(root, grant), target)) return true;
  const subject = (path.isAbsolute(grant) ? target : path.relative(root, target)).replaceAll(path.sep, "/");
  if (!isGlob(grant) || (subject.startsWith("../") && !grant.startsWith("../"))) return false;
  return stepsOf(grant).some((steps) => {
    const glob = (path.isAbsolute(grant) ? "/" : "") + steps.join("/");
    return matches(glob, subject) || matches(`${glob}/**`, subject);
  });
}
