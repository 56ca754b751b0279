// Which edits of team.json wait for `aipass config accept`. The file can arrive by a pull or a checkout, and neither is
// the operator's decision.
import path from "node:path";
import { valueAt } from "../base/tree";
import { type Change, changesBetween, withChanges } from "./changes";
import { type Config, type ConfigFile, checkConfig, type Limits, TRUSTS } from "./config";

type Waits = (before: unknown, after: unknown) => boolean;

const added = (before: unknown, after: unknown): string[] =>
  ((after ?? []) as string[]).filter((item) => !((before ?? []) as string[]).includes(item));
const rank = (trust: unknown): number => TRUSTS.indexOf((trust ?? "sandbox") as (typeof TRUSTS)[number]);

const isSet: Waits = (before, after) => after !== undefined && after !== before;
const differs: Waits = (before, after) => after !== before;
const grows: Waits = (before, after) => added(before, after).length > 0;
const goesOff: Waits = (before, after) => before === true && after !== true;
const isSwitchedOff: Waits = (before, after) => after === false && before !== false;
const outside = (item: string): boolean => path.isAbsolute(item) || item.split(/[\\/]/).includes("..");
const leavesRoot: Waits = (before, after) => added(before, after).some(outside);

const TEAM_SETTINGS: Record<string, Waits> = {
  "audit.mirror": isSet,
  "notify.command": isSet,
  "landing.setup": isSet,
  "landing.check": isSet,
  "landing.base": differs,
  "landing.sandbox": isSwitchedOff,
  "landing.minutes": (before, after) => Number(after ?? 30) > Number(before ?? 30),
  // Their removal too, which would make every machine run every agent.
  "relay.url": differs,
  "relay.home": differs,
  "relay.key": differs,
  "guard.strict": goesOff,
  env: grows,
  // A lower price loosens every limit on dollars.
  prices: (before, after) => JSON.stringify(before ?? {}) !== JSON.stringify(after ?? {}),
  shared: leavesRoot,
};
const AGENT_SETTINGS: Record<string, Waits> = {
  command: isSet,
  trust: (before, after) => rank(after) > rank(before),
  sandbox: isSwitchedOff,
  ports: grows,
  reads: grows,
  worktree: goesOff,
  writes: leavesRoot,
  domains: grows,
  commands: grows,
  accepts: grows,
  logs: grows,
};

const agentsOf = (file: ConfigFile | undefined): string[] => Object.keys(file?.agents ?? {});
const dirOf = (file: ConfigFile | undefined, agent: string): string =>
  path.join(String(valueAt(file, ["agents", agent, "dir"]) ?? `agents/${agent}`), ".");

function waitingSettings(table: Record<string, Waits>, at: string[], before: unknown, after: unknown): string[][] {
  return Object.entries(table).flatMap(([name, waits]) => {
    const key = [...at, ...name.split(".")];
    return waits(valueAt(before, key), valueAt(after, key)) ? [key] : [];
  });
}

function waitingForAgents(before: ConfigFile | undefined, after: ConfigFile): string[][] {
  const owned = new Set(agentsOf(before).map((agent) => dirOf(before, agent)));
  return [...new Set([...agentsOf(before), ...agentsOf(after)])].flatMap((agent) => {
    const at = ["agents", agent];
    const [isNew, dir] = [!valueAt(before, at), dirOf(after, agent)];
    // The directory's owner is still in force, as when an agent was renamed.
    if (!valueAt(after, at) || (isNew && owned.has(dir))) return [at];
    const keys = waitingSettings(AGENT_SETTINGS, at, before, after);
    // For a command, `listed` is no sandbox at all.
    const [was, is] = [before, after].map((file) => valueAt(file, [...at, "trust"]) ?? "sandbox");
    if (was === "sandbox" && is === "listed" && valueAt(after, [...at, "command"])) keys.push([...at, "trust"]);
    if (isNew ? outside(dir) : dir !== dirOf(before, agent)) keys.unshift([...at, "dir"]);
    // Another machine could then speak as it. A new agent is nobody yet, but must not be accepted without its host.
    return isNew && !keys.length ? [] : [...keys, ...waitingSettings({ host: differs }, at, before, after)];
  });
}

/** How much a limit lets through. */
const reach = (name: string, value: number): number => (value || name === "retries" ? value : Number.POSITIVE_INFINITY);

function loosenedLimits(before: Config, after: Config): string[][] {
  const names = Object.keys(after.limits).filter((name) => name !== "retrySeconds") as (keyof Limits)[];
  return names.flatMap((name) => {
    const [was, wanted] = [before, after].map(({ limits }) => reach(name, limits[name] as number)) as [number, number];
    const agents = Object.keys(after.agents).flatMap((agent) => {
      const key = ["agents", agent, "limits", name];
      const [own, next] = [before, after].map((it) => valueAt(it, key) as number | undefined);
      const from = own === undefined ? was : reach(name, own);
      return (next === undefined ? Math.min(was, wanted) : reach(name, next)) > from ? [key] : [];
    });
    return wanted > was ? [["limits", name], ...agents] : agents;
  });
}

/** Those that run something, widen trust, loosen a limit or take an agent away; after a checkout, all. */
export function waitingChanges(inForce: ConfigFile | undefined, proposed: ConfigFile, checkedOut = false): Change[] {
  if (inForce && checkedOut) return changesBetween(inForce, proposed);
  return [
    ...waitingSettings(TEAM_SETTINGS, [], inForce, proposed),
    ...waitingForAgents(inForce, proposed),
    ...(inForce ? loosenedLimits(checkConfig(inForce), checkConfig(proposed)) : []),
  ].map((key) => ({ key, value: valueAt(proposed, key) }));
}

/** `proposed`, with each setting that waits kept as it is in force, unless it is among the `accepted`. */
export function withoutWaiting(
  inForce: ConfigFile | undefined,
  proposed: ConfigFile,
  accepted: Change[] = [],
): ConfigFile {
  const isNew = (key: string[]): boolean => !valueAt(inForce, key.slice(0, 2));
  const kept = waitingChanges(inForce, proposed)
    .filter(({ key }) => !accepted.some((it) => String(it.key) === String(key)))
    .filter(({ key }) => key[2] !== "host" || !isNew(key))
    .map(({ key }) => ({ key, value: valueAt(inForce, key) }));
  // A new agent has no directory to fall back on, so it waits whole.
  const whole = kept.filter(({ key }) => key[2] === "dir" && isNew(key));
  return withChanges(proposed, [...kept, ...whole.map(({ key }) => ({ key: key.slice(0, 2) }))]);
}
