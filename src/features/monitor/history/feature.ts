// The questions behind the web page. They are the operator's, since they show held mail.

import type { Feature } from "../../../events/feature";
import { chainRule } from "./chain";
import { errorCountsRule, follow, SERIES_TABLES, spendRule } from "./series";
import { CHECK_TABLES, evidenceRule, followChecks, landingStateRule } from "./tasks";
import { attachmentsRule, bodyRule, threadPageRule, threadsRule, trafficRule } from "./threads";

export const historyFeature: Feature = {
  tables: SERIES_TABLES + CHECK_TABLES,
  events: [],
  rules: [
    threadsRule,
    threadPageRule,
    bodyRule,
    trafficRule,
    chainRule,
    spendRule,
    errorCountsRule,
    attachmentsRule,
    evidenceRule,
    landingStateRule,
  ],
  follow(db, event) {
    follow(db, event);
    followChecks(db, event);
  },
};
