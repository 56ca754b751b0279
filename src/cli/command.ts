// Turns a declaration into a command.

import { type Command, InvalidArgumentError, Option } from "commander";
import { messageOf } from "../base/errors";
import { warn, write } from "../base/terminal";
import { visibleJson } from "../base/text";
import { type Caller, here } from "../client/caller";
import type { Field, Fields } from "../verbs/fields";
import { type AnyVerb, callerFor, type Group, isVerb, type Output, perform } from "../verbs/verb";

// No real argument can hold a NUL.
const SHIELD = "\0";

export function isFlagLike(arg: string): boolean {
  return /^(--|-[a-zA-Z]|--[a-z][a-zA-Z-]*(=.*)?)$/s.test(arg);
}

/** Text that merely starts with a dash, such as a list or front-matter, must not be taken for a flag. */
export function shield(arg: string): string {
  return /^-./s.test(arg) && !isFlagLike(arg) ? SHIELD + arg : arg;
}

function unshield<T>(value: T): T {
  return typeof value === "string" && value.startsWith(SHIELD) ? (value.slice(1) as T) : value;
}

function optionOf({ syntax = "", about, choices, fallback, conflicts = [], required, parse }: Field): Option {
  const option = new Option(syntax, about).conflicts(conflicts).makeOptionMandatory(required);
  if (fallback) option.default(...fallback);
  if (choices) return option.choices(choices);
  if (!parse) return option;
  return option.argParser((typed, earlier) => {
    try {
      return parse(unshield(typed), earlier as never);
    } catch (error) {
      throw new InvalidArgumentError(messageOf(error));
    }
  });
}

const isArgument = ({ syntax = "" }: Field): boolean => /^[<[]/.test(syntax);

function inputOf(fields: Fields, command: Command, caller: Caller): Record<string, unknown> {
  const words = command.args.map(unshield);
  const flags = Object.fromEntries(Object.entries(command.opts()).map(([name, value]) => [name, unshield(value)]));
  const read = (field: Field): unknown => {
    if (!isArgument(field))
      return flags[command.options.find((it) => it.flags === field.syntax)?.attributeName() ?? ""];
    const taken = words.splice(0, field.take?.(words, caller) ?? (field.syntax?.includes("...") ? words.length : 1));
    if (field.read) return field.read(taken, flags);
    return field.kind === "list" ? taken : taken.length ? taken.join(" ") : undefined;
  };
  const entries = Object.entries(fields).map(([name, field]) => [name, read(field)]);
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}

async function runCommand(verb: AnyVerb, command: Command): Promise<void> {
  const caller = callerFor(verb, here());
  const json = Boolean(command.opts().json);
  const usual = async (input: Record<string, unknown>): Promise<Output> => {
    const { result, value, warnings, text } = await perform(verb, caller, input);
    for (const warning of warnings()) warn(warning);
    if (verb.failed?.(result)) process.exitCode = 1;
    return { json: verb.json?.(result, input) ?? value, text: text() };
  };
  const input = inputOf(verb.input ?? {}, command, caller);
  const output = await (verb.terminal ? verb.terminal(caller, input, { json, usual }) : usual(input));
  const printed = output && (json ? visibleJson(output.json) : output.text);
  if (printed) write(1, `${printed}\n`);
}

/** Its group must have been added. */
export function addCommand(program: Command, declared: Group): void {
  const { name, about = "", examples = [], input = {} } = declared;
  const [first = "", second] = name.split(" ");
  const parent = (second && program.commands.find((it) => it.name() === first)) || program;
  const fields = Object.values(input);
  const args = fields.filter(isArgument).map(({ syntax = "" }) => syntax);
  // Commander allows nothing after an argument of several words, so the fields divide those among themselves.
  const known = args.slice(0, args.findIndex((arg) => arg.includes("...")) + 1 || undefined);
  const command = parent
    .command([second ?? first, ...known].join(" "))
    .helpCommand(false)
    .description(second && isVerb(declared) && declared.access === "operator" ? `${about} (operator)` : about)
    .addHelpText("after", `\nExample:\n${examples.map((example) => `  aipass ${example}`).join("\n")}`);
  if (known.length < args.length) command.usage(`[options] ${args.join(" ")}`);
  for (const field of fields.flatMap((it) => [it, ...(it.flags ?? [])]))
    if (field.syntax?.startsWith("-")) command.addOption(optionOf(field));
  if (isVerb(declared)) command.option("--json", "print JSON").action(() => runCommand(declared, command));
}
