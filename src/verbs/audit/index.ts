import { verbs as checking } from "./checking";
import { verbs as keys } from "./keys";

export const auditVerbs = [...checking, ...keys];
