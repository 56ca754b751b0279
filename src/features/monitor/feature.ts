import type { Feature, Service, Writer } from "../../events/feature";
import { FEED_TABLES, feedRule, noteFacts } from "./feed";
import { NEEDS_TABLES, needsRule } from "./needs";
import { Notifier } from "./notifier";
import { Sounder } from "./sounder";
import { runsSinceRule, tasksSinceRule, workRule } from "./work";

/** It only looks: it has no events of its own. */
export const monitorFeature: Feature = {
  tables: `${FEED_TABLES}\n${NEEDS_TABLES}`,
  events: [],
  rules: [feedRule, needsRule, workRule, runsSinceRule, tasksSinceRule],
  follow: noteFacts,
};

export function monitorServices(writer: Writer): Service[] {
  return [new Notifier(writer), new Sounder(writer)];
}
