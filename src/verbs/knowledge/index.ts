import { verbs as lessons } from "./lessons";
import { verbs as memory } from "./memory";
import { verbs as roleChanges } from "./role-changes";

export const knowledgeVerbs = [...memory, ...lessons, ...roleChanges];
