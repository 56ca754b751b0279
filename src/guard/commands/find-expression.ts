// `find`'s expression, as a function that tests one file.

import fs from "node:fs";
import path from "node:path";
import { quietly } from "../../base/errors";
import { listIfExists } from "../../base/files";
import { matches } from "../shell/glob";
import { isOneOf } from "../shell/options";
import type { Found } from "./walk";

export interface Action {
  /** `-print`, `-delete`, `-exec` and so on. */
  name: string;
  argv: string[];
  files: string[];
}

export interface Expression {
  actions: Action[];
  /** The patterns of `-name` and `-path` that a file must match. */
  patterns: string[];
  /** Adds the file to the actions that it reaches, and says whether to go into it. */
  visit(found: Found): boolean;
}

/** Undefined where it depends on something that isn't modelled, such as a file's owner. */
type Test = (found: Found) => boolean | undefined;

const BARE = "-depth -xdev -mount -follow -true -false -readable -writable -executable -quit -ls -daystart";
const ACTIONS = "-print -print0 -printf -delete -exec -execdir -ok -okdir -fprint -fprint0 -fprintf -fls";

const statsOf = (real: string): fs.Stats | undefined => quietly(() => fs.lstatSync(real));

function isEmpty(real: string): boolean | undefined {
  const stats = statsOf(real);
  return stats?.isDirectory() ? listIfExists(real).length === 0 : stats && stats.size === 0;
}

/** Without these, `find . -mtime +7 -delete` would seem to take the agent's own settings. */
function passes(real: string, test: string, value: string, locate: (typed: string) => string): boolean | undefined {
  const stats = statsOf(real);
  if (!stats) return undefined;
  if (test === "-newer") return stats.mtimeMs > (statsOf(locate(value))?.mtimeMs ?? 0);
  const unit = { c: 1, k: 1 << 10, M: 1 << 20, G: 1 << 30 }[value.slice(-1)] ?? 512;
  const age = (Date.now() - stats.mtimeMs) / (test.endsWith("min") ? 60_000 : 86_400_000);
  const amount = test === "-size" ? Math.ceil(stats.size / unit) : Math.floor(age);
  return Math.sign(amount - Math.abs(Number.parseInt(value, 10))) === ({ "+": 1, "-": -1 }[value.charAt(0)] ?? 0);
}

export function parseExpression(args: string[], locate: (typed: string) => string): Expression {
  const [actions, patterns]: [Action[], string[]] = [[], []];
  let [at, minDepth, maxDepth, pruned, negated] = [0, 0, Infinity, false, false];

  const action = (name: string, argv: string[]): Test => {
    const files: string[] = [];
    actions.push({ name, argv, files });
    return ({ file }) => (files.push(file) && name.startsWith("-exec") ? undefined : true);
  };

  const primary = (): Test => {
    const word = args[at++] ?? "";
    if (word === "!" || word === "-not") {
      negated = !negated;
      const inner = primary();
      negated = !negated;
      return (found) => ({ true: false, false: true, undefined })[`${inner(found)}`];
    }
    if (word === "(") {
      const inner = either();
      at++;
      return inner;
    }
    if (word === "-prune") return () => (pruned = true);
    if (isOneOf(word, ACTIONS)) {
      const from = at;
      const runs = /^-(exec|ok)/.test(word);
      if (runs) while (at < args.length && args[at] !== ";" && !(args[at] === "+" && args[at - 1] === "{}")) at++;
      else at += Number(word.startsWith("-f")) + Number(word.endsWith("f"));
      return action(word, args.slice(from, runs ? at++ : at));
    }
    if (word === "-empty") return ({ real }) => isEmpty(real);
    if (isOneOf(word, BARE)) return () => true;
    const value = args[at++] ?? "";
    if (word === "-mindepth") minDepth = Number(value);
    if (word === "-maxdepth") maxDepth = Number(value);
    if (/^-([acm](time|min)|size|newer)$/.test(word)) return ({ real }) => passes(real, word, value, locate);
    if (word === "-type") return ({ kind }) => value.includes(kind.charAt(0));
    if (!/^-i?(name|path|wholename)$/.test(word)) return () => (word.endsWith("depth") ? true : undefined);
    if (!negated) patterns.push(value);
    const fold = (text: string): string => (word.startsWith("-i") ? text.toLowerCase() : text);
    return ({ file }) => matches(fold(value), fold(/^-i?name/.test(word) ? path.basename(file) : file));
  };

  /** Stops at the first test that gives `decisive`. */
  const chain =
    (tests: Test[], decisive: boolean): Test =>
    (found) => {
      let result: boolean | undefined = !decisive;
      for (const test of tests) {
        const outcome = test(found);
        if (outcome === decisive) return decisive;
        if (outcome === undefined) result = undefined;
      }
      return result;
    };

  const both = (): Test => {
    const tests: Test[] = [];
    while (at < args.length && !isOneOf(args[at], "-o -or ) ,")) {
      if (isOneOf(args[at], "-a -and")) at++;
      else tests.push(primary());
    }
    return chain(tests, false);
  };

  const either = (): Test => {
    const tests = [both()];
    while (isOneOf(args[at], "-o -or ,") && ++at) tests.push(both());
    return chain(tests, true);
  };

  const given = either();
  const test = actions.length ? given : chain([given, action("-print", [])], false);
  const visit = (found: Found): boolean => {
    pruned = false;
    if (found.depth >= minDepth) test(found);
    return !pruned && found.depth < maxDepth;
  };
  return { actions, patterns, visit };
}
