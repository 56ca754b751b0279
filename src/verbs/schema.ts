// Checks input that comes as JSON, from an MCP client or the page.

import * as v from "valibot";
import type { Field } from "./fields";

function baseSchema({ kind, choices, required }: Field): v.GenericSchema {
  if (choices) return v.picklist(choices);
  const strings = v.array(v.string());
  return {
    text: v.string(),
    list: required ? v.pipe(strings, v.minLength(1, "must not be empty")) : strings,
    files: strings,
    toggle: v.boolean(),
    count: v.pipe(v.number(), v.integer(), v.minValue(0)),
    seconds: v.pipe(v.number(), v.minValue(0)),
    numbers: v.array(v.number()),
    other: v.never(),
  }[kind];
}

export function schemaOf(field: Field, isRequired = field.required): v.GenericSchema {
  return isRequired ? baseSchema(field) : v.optional(baseSchema(field));
}
