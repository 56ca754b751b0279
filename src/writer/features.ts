import type { Desk, EventKind, Feature, Rule } from "../events/feature";
import { keysFeature } from "../events/keys";
import { logFeature } from "../events/log";
import { membershipFeature } from "../events/membership";
import { knowledgeFeature } from "../features/knowledge/feature";
import { mailFeature } from "../features/mail/feature";
import { findingFeature } from "../features/mail/finding";
import { guardingFeature } from "../features/mail/guarding";
import { importingFeature } from "../features/mail/importing";
import { reportsFeature } from "../features/mail/reports";
import { tamperingFeature } from "../features/mail/tampering";
import { monitorFeature, monitorServices } from "../features/monitor/feature";
import { historyFeature } from "../features/monitor/history/feature";
import { relayFeature } from "../features/relay/feature";
import { tasksFeature } from "../features/tasks/feature";
import { TaskKeeper } from "../features/tasks/keeper";
import { copyFeature } from "../features/wake/copy";
import { nextFeature, nextRule } from "../features/wake/next";
import { wakeFeature } from "../features/wake/rules";
import { Waker } from "../features/wake/waker";
import { watchFeature } from "../features/watch/rules";
import { Watcher } from "../features/watch/watcher";
import { Backup } from "./backup";
import { Indexer } from "./indexer";
import { Inspector } from "./inspector";
import { upkeepServices } from "./upkeep";

export const FEATURES: Feature[] = [
  logFeature,
  membershipFeature,
  keysFeature,
  mailFeature,
  findingFeature,
  tamperingFeature,
  guardingFeature,
  reportsFeature,
  importingFeature,
  tasksFeature,
  knowledgeFeature,
  wakeFeature,
  nextFeature,
  copyFeature,
  relayFeature,
  watchFeature,
  monitorFeature,
  historyFeature,
];

export const EVENTS = new Map<string, EventKind>(FEATURES.flatMap(({ events }) => events.map((it) => [it.type, it])));
/** It names the events too, so that no writer resumes from a state in which another release applied unknown ones. */
export const TABLES = [`-- ${[...EVENTS.keys()].join(" ")}`, ...FEATURES.map(({ tables }) => tables)].join("\n");
export const RULES = new Map<string, Rule>(FEATURES.flatMap(({ rules }) => rules.map((it) => [it.type, it])));

/** The requests that only the home machine decides, where a team is on several. */
export const AT_HOME = new Set([
  ...[...tasksFeature.rules, nextRule].map(({ type }) => type),
  ...knowledgeFeature.rules.map(({ type }) => type).filter((type) => type.startsWith("lesson")),
]);

/** All that runs in a copy of a team. The rest would reach the original's runs, relay and mirror. */
export function startReadingServices(desk: Desk): { tick(): void }[] {
  return [new Inspector(desk), new Indexer(desk)];
}

/** What runs beside the commit loop. Each gets a tick after every pass. */
export function startServices(desk: Desk): { tick(): void }[] {
  return [
    new Watcher(desk),
    new TaskKeeper(desk),
    new Waker(desk),
    ...startReadingServices(desk),
    ...upkeepServices(desk),
    ...monitorServices(desk),
    // Last, to see what the others commit.
    new Backup(desk),
  ];
}
