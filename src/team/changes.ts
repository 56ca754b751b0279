import { oneLine, safeJson } from "../base/text";
import { isTree, valueAt } from "../base/tree";
import type { ConfigFile } from "./config";

/** One edit of team.json. No value means that the key is removed. */
export interface Change {
  key: string[];
  value?: unknown;
}

function put(tree: unknown, [step, ...rest]: string[], value: unknown): unknown {
  if (step === undefined) return value;
  if (value === undefined && !isTree(tree)) return tree;
  const entries = Object.entries({ ...(isTree(tree) ? tree : {}), [step]: put(valueAt(tree, [step]), rest, value) });
  return Object.fromEntries(entries.filter(([, entry]) => entry !== undefined));
}

export function withChanges(file: ConfigFile | undefined, changes: Change[]): ConfigFile {
  return changes.reduce<unknown>((tree, { key, value }) => put(tree, key, value), file) as ConfigFile;
}

export function changesBetween(before: unknown, after: unknown, key: string[] = []): Change[] {
  if (!isTree(before) || !isTree(after)) {
    return JSON.stringify(before) === JSON.stringify(after) ? [] : [{ key, value: after }];
  }
  return Object.keys({ ...before, ...after }).flatMap((step) =>
    changesBetween(valueAt(before, [step]), valueAt(after, [step]), [...key, step]),
  );
}

export function describeChange({ key, value }: Change, max = 60): string {
  return value === undefined ? `remove ${key.join(".")}` : `${key.join(".")} = ${oneLine(safeJson(value), max)}`;
}
