// Parsed JSON, TOML or YAML, whose shape is not known yet.
export type Tree = Record<string, unknown>;

export function isTree(value: unknown): value is Tree {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function valueAt(tree: unknown, key: string[]): unknown {
  return key.reduce((at, step) => (isTree(at) && Object.hasOwn(at, step) ? at[step] : undefined), tree);
}
