import type { Feature } from "../../events/feature";
import { closeEvent, heldEvent, mailEvent, readEvent } from "./events";
import { approveEvent, approveRule, heldRule, rejectEvent, rejectRule } from "./holding";
import { closeRule, readRule, sentRule, threadIdRule, threadRule } from "./reading";
import { refusedEvent } from "./refusal";
import { deliveryRule, sendRule } from "./send";
import { MAIL_TABLES } from "./store";

export const mailFeature: Feature = {
  tables: MAIL_TABLES,
  events: [mailEvent, readEvent, closeEvent, refusedEvent, heldEvent, approveEvent, rejectEvent],
  rules: [
    sendRule,
    deliveryRule,
    readRule,
    closeRule,
    sentRule,
    threadIdRule,
    threadRule,
    heldRule,
    approveRule,
    rejectRule,
  ],
};
