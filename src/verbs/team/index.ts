import { verbs as guarding } from "./guarding";
import { verbs as looking } from "./looking";
import { verbs as managing } from "./managing";
import { verbs as settingUp } from "./setting-up";
import { verbs as writer } from "./writer";

export const teamVerbs = [...looking, ...settingUp, ...managing, ...writer, ...guarding];
