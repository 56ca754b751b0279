import type { Feature } from "../../events/feature";
import { CROSSING_TABLES } from "../mail/crossings";
import { BACKUP_TABLES } from "./backups";
import { ARRIVAL_TABLES, decidedEvent, receiptEvent, refusedEvent, skippedEvent } from "./events";
import {
  approveRule,
  MACHINE_TABLES,
  machineListEvent,
  ownKeyRule,
  renewMachineList,
  revokeRule,
  successionEvent,
} from "./machine-list";
import { checkMaySend, followRoutes, stamp } from "./routing";

export const relayFeature: Feature = {
  tables: [CROSSING_TABLES, ARRIVAL_TABLES, MACHINE_TABLES, BACKUP_TABLES].join("\n"),
  events: [machineListEvent, successionEvent, receiptEvent, refusedEvent, skippedEvent, decidedEvent],
  rules: [approveRule, revokeRule, ownKeyRule],
  admit: checkMaySend,
  stamp,
  follow: followRoutes,
  react: renewMachineList,
};
