import type { Feature } from "../../events/feature";
import { FILES_TABLE } from "./files";
import { importTodosRule } from "./importing";
import { followActivity, LEASE_TABLES, LEASE_TIMES, renewEvent } from "./leases";
import { acquireRule, lockEvent, locksRule, releaseRule } from "./locks";
import { followThread, tellUnblocked } from "./mail";
import { addRule, listRule, showRule, stepRule } from "./rules";
import { TASK_TABLES, taskEvent } from "./store";

export const tasksFeature: Feature = {
  tables: TASK_TABLES + LEASE_TABLES + FILES_TABLE,
  times: [...LEASE_TIMES, { table: "tasks", at: "changed" }],
  events: [taskEvent, lockEvent, renewEvent],
  rules: [addRule, stepRule, showRule, listRule, acquireRule, releaseRule, locksRule, importTodosRule],
  follow(db, event) {
    followActivity(db, event);
    followThread(db, event);
  },
  react: tellUnblocked,
};
