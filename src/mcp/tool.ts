import type { Tool as Listing } from "@modelcontextprotocol/sdk/types.js";
import { toJsonSchema } from "@valibot/to-json-schema";
import * as v from "valibot";
import { misuse } from "../base/errors";
import { oneLine } from "../base/text";
import type { Caller } from "../client/caller";

export interface Tool {
  listing: Omit<Listing, "name">;
  /** `signal`: the client has stopped waiting. */
  call(caller: Caller, input: unknown, signal: AbortSignal): Promise<string>;
}

export const seconds = v.pipe(v.number(), v.minValue(0));
export const limit = v.optional(v.pipe(v.number(), v.integer(), v.minValue(0)));
export const full = v.optional(v.boolean());

/** One schema gives the input's type, its validation and what the client is shown. */
export function tool<Fields extends v.ObjectEntries>(
  description: string,
  fields: Fields,
  run: (
    caller: Caller,
    input: v.InferOutput<v.StrictObjectSchema<Fields, undefined>>,
    signal: AbortSignal,
  ) => string | Promise<string>,
): Tool {
  // Strict, so that a field such as `from` is refused and not silently dropped.
  const schema = v.strictObject(fields);
  const { properties, required } = toJsonSchema(schema);
  // Every session pays for the listing, so it leaves out what only a refusal need say.
  const inputSchema = { type: "object", properties, ...(required?.length ? { required } : {}) };
  return {
    listing: { description, inputSchema: inputSchema as Listing["inputSchema"] },
    async call(caller, input, signal) {
      const parsed = v.safeParse(schema, input);
      if (parsed.success) return run(caller, parsed.output, signal);
      const problems = parsed.issues.map((issue) => `${v.getDotPath(issue) ?? "input"}: ${issue.message}`);
      return misuse(`${oneLine(problems.join("; "), 500)}. Nothing was done.`);
    },
  };
}

export function optional<Schema extends v.GenericSchema>(
  schema: Schema,
  description: string,
): v.OptionalSchema<v.GenericSchema<v.InferInput<Schema>, v.InferOutput<Schema>>, undefined> {
  return v.optional(v.pipe(schema, v.description(description)));
}
