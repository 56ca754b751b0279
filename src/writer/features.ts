import { followClock } from "../events/clock";
import { type Committed, tooNew } from "../events/event";
import type { Db, EventKind, Feature, Service, Writer } from "../events/feature";
import { keysFeature } from "../events/keys";
import { logEvent, logFeature } from "../events/log";
import { membershipFeature } from "../events/membership";
import { knowledgeFeature } from "../features/knowledge/feature";
import { landingFeature } from "../features/landing/feature";
import { Queue } from "../features/landing/queue";
import { mailFeature } from "../features/mail/feature";
import { findingFeature } from "../features/mail/finding";
import { guardingFeature } from "../features/mail/guarding";
import { importingFeature } from "../features/mail/importing";
import { reportsFeature } from "../features/mail/reports";
import { tamperingFeature } from "../features/mail/tampering";
import { monitorFeature, monitorServices } from "../features/monitor/feature";
import { historyFeature } from "../features/monitor/history/feature";
import { relayFeature } from "../features/relay/feature";
import { Relay } from "../features/relay/relay";
import { schedulesFeature } from "../features/schedules/rules";
import { Scheduler } from "../features/schedules/scheduler";
import { tasksFeature } from "../features/tasks/feature";
import { TaskKeeper } from "../features/tasks/keeper";
import { Backlog } from "../features/wake/backlog";
import { copyFeature } from "../features/wake/copy";
import { dispatchesFeature } from "../features/wake/dispatches";
import { wakeFeature } from "../features/wake/feature";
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
  landingFeature,
  knowledgeFeature,
  wakeFeature,
  dispatchesFeature,
  schedulesFeature,
  copyFeature,
  relayFeature,
  watchFeature,
  monitorFeature,
  historyFeature,
];

export function byType<Item extends { type: string }>(items: Item[]): Map<string, Item> {
  const found = new Map<string, Item>();
  for (const item of items) {
    if (found.has(item.type)) throw new Error(`"${item.type}" is registered twice. Give one of the two another name.`);
    found.set(item.type, item);
  }
  return found;
}

export const EVENTS = byType(FEATURES.flatMap(({ events }) => events));
export const RULES = byType(FEATURES.flatMap(({ rules }) => rules));

/** It names the events too, so that no writer resumes from a state in which another release applied unknown ones. */
export const TABLES = [`-- ${[...EVENTS.keys()].join(" ")}`, ...FEATURES.map(({ tables }) => tables)].join("\n");
/** All that runs in a copy of a team. The rest would reach the original's runs, relay and mirror. */
export function startReadingServices(writer: Writer): Service[] {
  return [new Inspector(writer), new Indexer(writer)];
}

export function startServices(writer: Writer): Service[] {
  return [
    new Relay(writer),
    new Watcher(writer),
    new TaskKeeper(writer),
    new Queue(writer),
    new Scheduler(writer),
    new Backlog(writer),
    new Waker(writer),
    ...startReadingServices(writer),
    ...upkeepServices(writer),
    ...monitorServices(writer),
    // Last, to see what the others commit.
    new Backup(writer),
  ];
}

export function kindOf({ type, commit }: Committed): EventKind {
  return EVENTS.get(type) ?? tooNew(commit, `an event of type "${type}"`);
}

const TIMES = FEATURES.flatMap(({ times = [] }) => times);

/** The only way in which the state changes. True if the event showed that the clock was set back. */
export function applyEvent(db: Db, event: Committed): boolean {
  const kind = kindOf(event);
  const movedTimes = followClock(db, TIMES, event);
  kind.apply?.(db, event);
  for (const feature of FEATURES) feature.follow?.(db, event);
  logEvent(db, event, kind.describe(event.data, event.actor));
  return movedTimes;
}
