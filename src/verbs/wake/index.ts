import { verbs as holding } from "./holding";
import { verbs as runs } from "./runs";

export const wakeVerbs = [...runs, ...holding];
