import type { Committed } from "../../events/event";
import type { Db, Feature } from "../../events/feature";
import { giveWhenAdded } from "./backlog";
import { react } from "./deciding";
import { DEPTH_TABLES, followDepths } from "./depth";
import {
  follow,
  heardEvent,
  pauseEvent,
  resumeEvent,
  ringEvent,
  runEndEvent,
  runEvent,
  stopEvent,
  unheardEvent,
  wakeEvent,
} from "./events";
import { OUTAGE_TABLES } from "./outages";
import { closeTogether, followPlans, PLAN_TABLES } from "./plans";
import { heardRule, pauseRule, runsRule, stopRule, unheardRule, wakeReports } from "./rules";
import { WAKE_TABLES, WAKE_TIMES } from "./store";
import { followTaskRuns, TASK_RUN_TABLES } from "./task-runs";

export const wakeFeature: Feature = {
  tables: [WAKE_TABLES, OUTAGE_TABLES, DEPTH_TABLES, TASK_RUN_TABLES, PLAN_TABLES].join("\n"),
  times: WAKE_TIMES,
  events: [wakeEvent, ringEvent, heardEvent, unheardEvent, runEvent, runEndEvent, stopEvent, pauseEvent, resumeEvent],
  rules: [heardRule, unheardRule, pauseRule, stopRule, runsRule],
  addToAnswer(db, sent) {
    const wake = sent.flatMap((message) => wakeReports(db, message));
    return wake.length ? { wake } : undefined;
  },
  follow(db: Db, event: Committed) {
    for (const each of [follow, followDepths, followTaskRuns, followPlans]) each(db, event);
  },
  *react(context, event) {
    for (const each of [react, giveWhenAdded, closeTogether]) yield* each(context, event);
  },
};
