import type { Feature } from "../../events/feature";
import { CROSSING_TABLES } from "../mail/crossings";
import { BACKUP_TABLES } from "./backups";
import { ARRIVAL_TABLES, decidedEvent, receiptEvent, refusedEvent, skippedEvent } from "./events";
import {
  approveRule,
  ownKeyRule,
  ROSTER_TABLES,
  renewRoster,
  revokeRule,
  rosterEvent,
  successionEvent,
} from "./roster";
import { followRoutes, stamp } from "./routing";

export const relayFeature: Feature = {
  tables: [CROSSING_TABLES, ARRIVAL_TABLES, ROSTER_TABLES, BACKUP_TABLES].join("\n"),
  events: [rosterEvent, successionEvent, receiptEvent, refusedEvent, skippedEvent, decidedEvent],
  rules: [approveRule, revokeRule, ownKeyRule],
  stamp,
  follow: followRoutes,
  react: renewRoster,
};
