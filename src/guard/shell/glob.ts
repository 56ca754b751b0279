// Shell patterns. In a pattern, a backslash makes the next character plain.
import { isKnown, UNKNOWN } from "../touch";
import { locate, type Shell, spend } from "./state";

const MAX_BRACES = 256;
const MAX_LISTINGS = 300;

export function escaped(text: string): string {
  // biome-ignore lint/suspicious/noControlCharactersInRegex: words.ts marks fields with these
  return text.replace(/[\\*?[\]{},~()|\x01\x02]/g, "\\$&");
}

export function plain(pattern: string): string {
  return pattern.replace(/\\(.)/gs, "$1");
}

export function isGlob(pattern: string): boolean {
  return /[*?[(]/.test(pattern.replace(/\\./gs, ""));
}

function accepts(token: string, char: string): boolean {
  if (token.length < 3) return token === "?" || token.at(-1) === char;
  const classes: Record<string, string> = { digit: "0-9", upper: "A-Z", lower: "a-z", alpha: "a-zA-Z", space: "\\s" };
  const set = token.replace(/^\[!/, "[^").replace(/\[:(\w+):\]/g, (_, name: string) => classes[name] ?? "\\w");
  try {
    return new RegExp(set).test(char);
  } catch {
    return false;
  }
}

/** Not by a regular expression, which `*a*a*a*a*a*b` would keep busy for hours. */
export function matches(pattern: string, text: string): boolean {
  const [, head, operator, choices, tail] = /^([^()]*)([!@+?])\(([^()]*)\)([^()]*)$/.exec(pattern) ?? [];
  if (choices !== undefined) {
    const found = choices.split("|").some((choice) => matches(`${head}${choice}${tail}`, text));
    return operator === "!" ? !found && matches(`${head}*${tail}`, text) : found;
  }
  const tokens = pattern.match(/\\.|\[(?:\[:\w+:\]|[^\][]){1,80}\]|./gs) ?? [];
  let [token, at, star, retry] = [0, 0, -1, 0];
  while (at < text.length) {
    const next = tokens[token];
    if (next === "*") [star, retry] = [token++, at];
    else if (next !== undefined && accepts(next, text.charAt(at))) [token, at] = [token + 1, at + 1];
    else if (star < 0) return false;
    else [token, at] = [star + 1, ++retry];
  }
  return tokens.slice(token).every((it) => it === "*");
}

function choicesIn(body: string): string[] | undefined {
  const [, from, to] = /^(-?\d+|[a-z])\.\.(-?\d+|[a-z])(?:\.\.\d+)?$/i.exec(body) ?? [];
  if (from && to) {
    const length = Number(to) - Number(from) + 1;
    const count = (_: unknown, i: number): string => String(Number(from) + i).padStart(from.length, "0");
    return length > 0 && length <= 32 ? Array.from({ length }, count) : [from, to];
  }
  const choices = body.split(/(?<!\\),/);
  return choices.length > 1 ? choices : undefined;
}

/** Innermost first, which gives the same set of words as the shell's order. */
export function braces(shell: Shell, pattern: string): string[] {
  const done = new Set<string>();
  const open = [pattern];
  for (let word = open.pop(); word !== undefined; word = open.pop()) {
    spend(shell.scene, 0.1 + word.length / 500);
    const group = [...word.matchAll(/\\.|\{((?:\\.|[^\\{}])*)\}/gs)].find(([, body]) => body && choicesIn(body));
    if (!group) done.add(word);
    else {
      const [before, after] = [word.slice(0, group.index), word.slice(group.index + group[0].length)];
      const choices = done.size < MAX_BRACES ? (choicesIn(group[1] ?? "") ?? []) : [UNKNOWN];
      open.push(...choices.reverse().map((choice) => before + choice + after));
    }
  }
  return [...done];
}

/** The paths that match; or, as in the shell, the pattern itself if none does. */
export function glob(shell: Shell, pattern: string): string[] {
  if (!isGlob(pattern) || !isKnown(pattern)) return [plain(pattern)];
  const { scene } = shell;
  const steps = pattern.split("/");
  let [found, listings] = [[""], 0];
  for (const [i, step] of steps.entries()) {
    const slash = i < steps.length - 1 ? "/" : "";
    const below = (dir: string): string[] => {
      if (++listings > MAX_LISTINGS) return [dir + UNKNOWN + slash];
      const names = scene.disk.list(locate(shell, dir));
      spend(scene, Math.min(names.length * (0.1 + step.length / 100), 5000));
      const hits = names.filter((name) => (step.startsWith(".") || !name.startsWith(".")) && matches(step, name));
      return hits.slice(0, 2000).map((name) => dir + name + slash);
    };
    found = found.flatMap((dir) => (isGlob(step) ? below(dir) : dir + plain(step) + slash)).slice(0, 3000);
    spend(scene, found.length / 50);
  }
  const exists = (file: string): boolean => {
    if (!isKnown(file)) return true;
    const { kind } = scene.disk.entry(locate(shell, file, false));
    return file.endsWith("/") ? kind === "dir" : kind !== "none";
  };
  const existing = found.filter(exists);
  return existing.length ? existing : [plain(pattern)];
}
