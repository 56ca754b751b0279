import { verbs as page } from "./page";
import { verbs as watching } from "./watching";

export const monitorVerbs = [...watching, ...page];
