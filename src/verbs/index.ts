import { auditVerbs } from "./audit";
import type { InputOf } from "./fields";
import { importVerbs } from "./import";
import { knowledgeVerbs } from "./knowledge";
import { mailVerbs } from "./mail";
import { monitorVerbs } from "./monitor";
import { relayVerbs } from "./relay";
import { schedulesVerbs } from "./schedules";
import { tasksVerbs } from "./tasks";
import { teamVerbs } from "./team";
import type { Group, Verb } from "./verb";
import { wakeVerbs } from "./wake";
import { watchVerbs } from "./watch";

/** Each feature's verbs and groups, in the order of the help. */
export const VERBS = {
  mail: mailVerbs,
  tasks: tasksVerbs,
  knowledge: knowledgeVerbs,
  schedules: schedulesVerbs,
  team: teamVerbs,
  watch: watchVerbs,
  import: importVerbs,
  relay: relayVerbs,
  monitor: monitorVerbs,
  wake: wakeVerbs,
  audit: auditVerbs,
};

type Declared = (typeof VERBS)[keyof typeof VERBS][number];

/** Each verb's types, by its name. */
export type Signatures = {
  [It in Declared as It extends { access: string } ? It["name"] : never]: It extends Verb<
    string,
    infer Input,
    infer _,
    infer Value,
    infer Method
  >
    ? { input: InputOf<Input>; value: Value; method: Method }
    : never;
};

export const DECLARED = Object.values(VERBS).flat() as Group[];
