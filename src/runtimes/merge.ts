// Adding to someone else's JSON settings, in a way that can be taken back.

import { isDeepStrictEqual as same } from "node:util";
import { refuse } from "../base/errors";
import { isTree, type Tree } from "../base/tree";

/** `base` with `more` in it. Of two plain values, `more`'s wins unless `gently`. */
export function merged(base: unknown, more: unknown, gently = false, where = ""): unknown {
  if (base === undefined) return more;
  if (Array.isArray(more)) {
    if (!Array.isArray(base)) refuse(`${where} must be a list.`);
    return [...base, ...more.filter((item) => !base.some((other) => same(other, item)))];
  }
  if (!isTree(more)) return gently ? base : more;
  if (!isTree(base)) refuse(`${where || "the whole file"} must be an object.`);
  const entries = Object.keys(more).map((key) => [
    key,
    merged(base[key], more[key], gently, where ? `${where}.${key}` : key),
  ]);
  return { ...base, ...Object.fromEntries(entries) };
}

/** `now` without what we added in going from `before` to `ours`. Whatever was changed since then stays. */
export function unmerged(now: unknown, before: unknown, ours: unknown): unknown {
  if (same(now, ours)) return before;
  if (Array.isArray(now) && Array.isArray(ours)) {
    const had = (list: unknown, item: unknown): boolean => Array.isArray(list) && list.some((it) => same(it, item));
    return now.filter((item) => had(before, item) || !had(ours, item));
  }
  if (!isTree(now) || !isTree(ours)) return now;
  const earlier: Tree = isTree(before) ? before : {};
  const entries = Object.keys(now).map((key) => [key, unmerged(now[key], earlier[key], ours[key])]);
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}

/** Without the lists and objects that hold nothing. Undefined if that is all there is. */
export function withoutEmpty(value: unknown): unknown {
  if (Array.isArray(value)) return value.length ? value : undefined;
  if (!isTree(value)) return value;
  const entries = Object.entries(value).map(([key, it]) => [key, withoutEmpty(it)]);
  const kept = entries.filter(([, it]) => it !== undefined);
  return kept.length ? Object.fromEntries(kept) : undefined;
}
