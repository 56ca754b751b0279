// Turns the verbs into MCP tools.

import type { Tool as Listing } from "@modelcontextprotocol/sdk/types.js";
import { toJsonSchema } from "@valibot/to-json-schema";
import * as v from "valibot";
import { misuse } from "../base/errors";
import { lines, oneLine } from "../base/text";
import type { Caller } from "../client/caller";
import { DECLARED } from "../verbs";
import type { Field } from "../verbs/fields";
import { schemaOf } from "../verbs/schema";
import { type AnyVerb, isVerb, perform } from "../verbs/verb";
import { withAttachments } from "./attachments";

type Input = Record<string, unknown>;

export interface Tool {
  listing: Omit<Listing, "name">;
  /** `signal`: the client has stopped waiting. */
  call(caller: Caller, input: unknown, signal: AbortSignal): Promise<string>;
}

interface ToolField {
  /** In the tool, and in the verb. */
  name: string;
  key: string;
  field: Field;
  isRequired: boolean;
}

function fieldsOf({ tool, input = {} }: AnyVerb): ToolField[] {
  return (tool?.fields ?? []).map((key) => {
    const field = input[key] as Field;
    const isRequired = field.required || !!tool?.required?.includes(key);
    return { name: tool?.rename?.[key] ?? key, key, field, isRequired };
  });
}

async function callVerb(verb: AnyVerb, caller: Caller, given: Input, signal: AbortSignal): Promise<string> {
  const input: Input = { ...verb.tool?.defaults, ...(verb.input?.signal && { signal }) };
  for (const { name, key, isRequired } of fieldsOf(verb)) {
    if (given[name] !== undefined) input[key] = given[name];
    else if (isRequired) misuse(`${verb.name} needs ${name}. Nothing was done.`);
  }
  const run = async (more?: Input): Promise<string> => {
    const { text, warnings } = await perform(verb, caller, { ...input, ...more });
    return lines(text(), warnings());
  };
  const files = fieldsOf(verb).find(({ field }) => field.kind === "files")?.key;
  return files
    ? withAttachments(caller, (input[files] ?? []) as string[], (copies) => run({ [files]: copies }))
    : run();
}

function toolOf(description: string, entries: v.ObjectEntries, verbFor: (input: Input) => AnyVerb): Tool {
  // Strict, so that a field such as `from` is refused and not silently dropped.
  const schema = v.strictObject(entries);
  const { properties, required } = toJsonSchema(schema, { ignoreActions: ["min_value", "min_length"] });
  // Every session pays for the listing, so it leaves out what only a refusal need say.
  const inputSchema = { type: "object", properties, ...(required?.length ? { required } : {}) };
  return {
    listing: { description, inputSchema: inputSchema as Listing["inputSchema"] },
    async call(caller, input, signal) {
      const parsed = v.safeParse(schema, input);
      if (parsed.success) return callVerb(verbFor(parsed.output), caller, parsed.output, signal);
      const problems = parsed.issues.map((issue) => `${v.getDotPath(issue) ?? "input"}: ${issue.message}`);
      return misuse(`${oneLine(problems.join("; "), 500)}. Nothing was done.`);
    },
  };
}

function verbTool(verb: AnyVerb, about: string): Tool {
  const entries = fieldsOf(verb).map((it) => [it.name, schemaOf(it.field, it.isRequired)]);
  return toolOf(about, Object.fromEntries(entries), () => verb);
}

/** One tool with an `action`, since each tool's listing costs tokens. */
function groupTool(group: string, about: string): Tool {
  const verbs = DECLARED.filter(isVerb).filter(({ name, tool }) => tool && name.startsWith(`${group} `));
  const actions = verbs.map(({ name }) => name.slice(group.length + 1));
  const entries: v.ObjectEntries = { action: v.picklist(actions) };
  for (const { name, field } of verbs.flatMap(fieldsOf)) entries[name] ??= schemaOf(field, false);
  return toolOf(about, entries, ({ action }) => verbs[actions.indexOf(String(action))] as AnyVerb);
}

export const TOOLS: Record<string, Tool> = Object.fromEntries(
  DECLARED.flatMap((it) => {
    if (isVerb(it) && it.tool?.about) return [[it.tool.name ?? it.name, verbTool(it, it.tool.about)]];
    return it.toolAbout ? [[it.name, groupTool(it.name, it.toolAbout)]] : [];
  }),
);
