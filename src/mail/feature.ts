import type { Feature } from "../events/feature";
import { closeEvent, mailEvent, readEvent } from "./events";
import { closeRule, readRule, sentRule, threadRule } from "./reading";
import { refusedEvent } from "./refusal";
import { sendRule } from "./send";
import { MAIL_TABLES } from "./store";

export const mailFeature: Feature = {
  tables: MAIL_TABLES,
  events: [mailEvent, readEvent, closeEvent, refusedEvent],
  rules: [sendRule, readRule, closeRule, sentRule, threadRule],
};
