// Codex's settings, which are given as `dotted.key=value` both in a file and on its command line.

import { isTree, type Tree } from "../../base/tree";

function toml(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(toml).join(",")}]`;
  if (!isTree(value)) return JSON.stringify(value);
  const entries = Object.entries(value).map(([key, it]) => `${JSON.stringify(key)}=${toml(it)}`);
  return `{${entries.join(",")}}`;
}

export function tomlLines(settings: Tree): string[] {
  return Object.entries(settings).flatMap(([key, value]) => (value === undefined ? [] : `${key}=${toml(value)}`));
}

/** These outrank the user's and the project's settings. */
export function overrides(settings: Tree): string[] {
  return tomlLines(settings).flatMap((line) => ["-c", line]);
}
