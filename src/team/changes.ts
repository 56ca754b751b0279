import path from "node:path";
import { type ConfigFile, TRUSTS } from "./config";
import { oneLine, safeJson } from "./text";

/** One edit of team.json. No value means that the key is removed. */
export interface Change {
  key: string[];
  value?: unknown;
}

export type Tree = Record<string, unknown>;

export function isTree(value: unknown): value is Tree {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function valueAt(tree: unknown, key: string[]): unknown {
  return key.reduce((at, step) => (isTree(at) && Object.hasOwn(at, step) ? at[step] : undefined), tree);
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

type Widens = (before: unknown, after: unknown) => boolean;

const added = (before: unknown, after: unknown): string[] =>
  ((after ?? []) as string[]).filter((item) => !((before ?? []) as string[]).includes(item));
const rank = (trust: unknown): number => TRUSTS.indexOf((trust ?? "sandbox") as (typeof TRUSTS)[number]);

const isSet: Widens = (before, after) => after !== undefined && after !== before;
const differs: Widens = (before, after) => after !== before;
const grows: Widens = (before, after) => added(before, after).length > 0;
const outside = (item: string): boolean => path.isAbsolute(item) || item.split(/[\\/]/).includes("..");
const leavesRoot: Widens = (before, after) => added(before, after).some(outside);

const TEAM_GATES: Record<string, Widens> = {
  "audit.mirror": isSet,
  "notify.command": isSet,
  // Their removal too: a checkout of an older branch would make every machine run every agent.
  "relay.url": differs,
  "relay.home": differs,
  "relay.key": differs,
  env: grows,
  shared: leavesRoot,
};
const AGENT_GATES: Record<string, Widens> = {
  dir: (before, after) => isSet(before, after) && outside(String(after)),
  command: isSet,
  trust: (before, after) => rank(after) > rank(before),
  writes: leavesRoot,
  domains: grows,
  commands: grows,
  accepts: grows,
  logs: grows,
};

/** The changes that run something or widen trust. team.json can arrive by `git pull`, so these need the operator. */
export function gatedChanges(before: ConfigFile | undefined, after: ConfigFile): Change[] {
  const gates = [
    ...Object.entries(TEAM_GATES).map(([name, widens]) => ({ key: name.split("."), widens })),
    ...Object.keys(after.agents ?? {}).flatMap((agent) =>
      Object.entries(AGENT_GATES).map(([name, widens]) => ({ key: ["agents", agent, name], widens })),
    ),
  ];
  const met = gates
    .filter(({ key, widens }) => widens(valueAt(before, key), valueAt(after, key)))
    .map(({ key }) => key);
  // Another machine could then speak as it. A new agent is nobody yet, but must not be accepted without its host.
  const hosts = Object.keys(after.agents ?? {})
    .filter((agent) => valueAt(before, ["agents", agent]) || met.some((key) => key[0] === "agents" && key[1] === agent))
    .map((agent) => ["agents", agent, "host"])
    .filter((key) => differs(valueAt(before, key), valueAt(after, key)));
  return [...met, ...hosts].map((key) => ({ key, value: valueAt(after, key) }));
}

/** `proposed`, with each gated setting kept as it is in force. */
export function withoutGated(inForce: ConfigFile | undefined, proposed: ConfigFile): ConfigFile {
  const isNew = (key: string[]): boolean => !valueAt(inForce, key.slice(0, 2));
  const kept = gatedChanges(inForce, proposed)
    .filter(({ key }) => key[2] !== "host" || !isNew(key))
    .map(({ key }) => ({ key, value: valueAt(inForce, key) }));
  // A new agent has no directory to fall back on, so it waits whole.
  const waiting = kept.filter(({ key }) => key[2] === "dir" && isNew(key));
  return withChanges(proposed, [...kept, ...waiting.map(({ key }) => ({ key: key.slice(0, 2) }))]);
}
