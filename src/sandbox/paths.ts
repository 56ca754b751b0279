// A sandbox takes paths, not globs.

import fs from "node:fs";
import path from "node:path";
import { lstatIfExists } from "../base/files";
import { isGlob, matches, stepsOf } from "../base/globs";
import type { Pattern } from "./policy";

/** `**` looks into no more folders than this. */
const MAX_FOLDERS = 20_000;
const NEVER_ENTERED = [".git", ".aipass", "node_modules"];
const MANIFESTS = ["package.json", "Cargo.toml", "pyproject.toml", "go.mod"];

const isPackage = (dir: string): boolean => MANIFESTS.some((name) => fs.existsSync(path.join(dir, name)));

/** What a glob matches now, and what it would match once a package or a folder that it names has made its last part. */
export function pathsMatching({ from, glob }: Pattern): string[] {
  let folders = 0;
  const entriesOf = (dir: string): fs.Dirent[] =>
    ++folders < MAX_FOLDERS && lstatIfExists(dir)?.isDirectory() ? fs.readdirSync(dir, { withFileTypes: true }) : [];
  const walk = (dir: string, steps: string[], anywhere = false): string[] => {
    const [step, ...rest] = steps;
    if (step === undefined || (step === "**" && !rest.length)) return [dir];
    if (!isGlob(step)) {
      const next = path.join(dir, step);
      return anywhere && !lstatIfExists(next) && !isPackage(dir) ? [] : walk(next, rest);
    }
    const isLast = !rest.length;
    const entries = entriesOf(dir).filter((entry) => isLast || entry.isDirectory());
    if (step !== "**")
      return entries.flatMap(({ name }) => (matches(step, name) ? walk(path.join(dir, name), rest) : []));
    const inner = entries.filter(({ name }) => !NEVER_ENTERED.includes(name));
    return [...walk(dir, rest, true), ...inner.flatMap(({ name }) => walk(path.join(dir, name), steps))];
  };
  // As for the guard, a grant is also the path that it spells, whatever characters that holds.
  const spelt = path.resolve(from, glob);
  if (!isGlob(glob) || lstatIfExists(spelt)) return [spelt];
  return stepsOf(glob).flatMap((steps) => walk(path.isAbsolute(glob) ? path.parse(glob).root : from, steps));
}
