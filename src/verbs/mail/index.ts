import { verbs as contacts } from "./contacts";
import { verbs as finding } from "./finding";
import { verbs as reading } from "./reading";
import { verbs as reports } from "./reports";
import { verbs as sending } from "./sending";

export const mailVerbs = [...sending, ...reading, ...reports, ...finding, ...contacts];
