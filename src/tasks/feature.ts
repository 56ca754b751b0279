import type { Feature } from "../events/feature";
import { FILES_TABLE } from "./keeper";
import { followActivity, LEASE_TABLES, renewEvent } from "./leases";
import { acquireRule, lockEvent, locksRule, releaseRule } from "./locks";
import { addRule, listRule, showRule, stepRule } from "./rules";
import { TASK_TABLES, taskEvent } from "./store";
import { followThread, tellUnblocked } from "./telling";

export const tasksFeature: Feature = {
  tables: TASK_TABLES + LEASE_TABLES + FILES_TABLE,
  events: [taskEvent, lockEvent, renewEvent],
  rules: [addRule, stepRule, showRule, listRule, acquireRule, releaseRule, locksRule],
  follow(db, event) {
    followActivity(db, event);
    followThread(db, event);
  },
  react: tellUnblocked,
};
