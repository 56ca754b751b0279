// What the page may ask for: the verbs that have a `page`, as the operator.

import * as v from "valibot";
import type { Caller } from "../client/caller";
import { checkInput } from "../events/feature";
import { DECLARED, type Signatures } from "../verbs";
import { schemaOf } from "../verbs/schema";
import { isVerb, perform } from "../verbs/verb";

export type CallName = keyof Signatures;
export type InputOf<Name extends CallName> = Signatures[Name]["input"];
export type AnswerOf<Name extends CallName> = Signatures[Name]["value"];

/** `task/show` is the verb `task show`. */
export function callOf(route: string): ((operator: Caller, input: unknown) => Promise<unknown>) | undefined {
  const verb = DECLARED.filter(isVerb).find(({ name }) => name.replace(" ", "/") === route);
  if (!verb?.page) return undefined;
  const { fields, automatic } = verb.page;
  const allowed = Object.entries(verb.input ?? {}).filter(([key]) => fields?.includes(key) ?? true);
  const schema = v.strictObject(Object.fromEntries(allowed.map(([key, field]) => [key, schemaOf(field)])));
  return async (operator, input) =>
    (await perform(verb, { ...operator, startsNoWriter: automatic }, checkInput(schema, input))).value;
}
