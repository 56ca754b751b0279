// One declaration gives a verb's command, help, completion, MCP tool, library method, page call and permissions.

import { DEFAULT_LIMIT, type Limited, oneMore, upTo } from "../base/limit";
import { moreLine } from "../base/table";
import { dim } from "../base/terminal";
import { type Caller, callerAt, type Place, requireOperator, teamAt } from "../client/caller";
import { whoIsCalling } from "../team/find";
import { OPERATOR } from "../team/names";
import type { Team } from "../team/team";
import type { Field, Fields, InputOf } from "./fields";

/** The headings of `aipass --help`. The first section must fit one screen, with the lines above it. */
export const SECTIONS = {
  daily: "For agents, every day",
  agents: "For agents, now and then",
  anyone: "For anyone, to see what is happening",
  setup: "For the operator, to set up",
  steer: "For the operator, to watch and steer",
  safety: "For the operator, to keep the mail safe",
  runtimes: "For runtimes to call",
};

/** What a command prints: `json` for `--json`, else `text`. */
export interface Output {
  json: unknown;
  text: string;
}

/** Every word here is sent to the model in each session, so there are few. */
export interface ToolSpec<Key extends PropertyKey = string> {
  /** Without it, the verb is one `action` of its group's tool. */
  about?: string;
  name?: string;
  /** The only fields that a client may give. `about` explains those that their names don't. */
  fields: readonly Key[];
  /** Those that the tool needs although the command doesn't. */
  required?: Key[];
  /** The tool's names for fields, where they differ. */
  rename?: Partial<Record<Key, string>>;
  defaults?: Partial<Record<Key, unknown>>;
}

/** A command that holds others, such as `task`, or one that the bin runs itself. */
export interface Group {
  name: string;
  /** Only a command of one word has one. */
  section?: keyof typeof SECTIONS;
  /** A line of help. A verb that has none has no command. */
  about?: string;
  examples?: string[];
  input?: Fields;
  /** The description of one MCP tool for all of its verbs. */
  toolAbout?: string;
}

export interface Verb<
  Name extends string = string,
  Input extends Fields = Fields,
  Result = unknown,
  Value = Result,
  Method = unknown,
> extends Omit<Group, "toolAbout"> {
  name: Name;
  /** `agent`: it acts as whoever calls it, the operator included. `anyone`: it does the same whoever calls it. */
  access: "agent" | "operator" | "anyone";
  /** It can run any command, so runtimes don't allow it without asking. */
  runsCommands?: boolean;
  input?: Input;
  run?(caller: Caller, input: InputOf<Input>): Result | Promise<Result>;
  /** `run` gives a list, which is cut at `limit`. The text then says whether there is more. */
  paged?: boolean;
  /** `run` gives an async generator. */
  streams?: boolean;
  text?(result: Result, input: InputOf<Input>, caller: Caller): string;
  /** For standard error, or for the end of a tool's result. */
  warnings?(result: Result, input: InputOf<Input>, caller: Caller): (string | false | undefined)[];
  /** Whether the command exits with 1. */
  failed?(result: Result): boolean;
  /** What the library, the page and `--json` give, if that is not the whole result. */
  value?(result: Result): Value;
  /** What `--json` gives, if that is not the value. */
  json?(result: Result, input: InputOf<Input>): unknown;
  /** For a command that does more than `run`, such as asking or drawing. It may call `usual` to run as others do. */
  terminal?(
    caller: Caller,
    input: InputOf<Input>,
    command: { json: boolean; usual(input: InputOf<Input>): Promise<Output> },
  ): Output | undefined | Promise<Output | undefined>;
  /** Puts it in the library. A function turns the method's arguments into the input; with `true`, it takes the input. */
  method?: Method;
  tool?: ToolSpec<NoInfer<keyof Input>>;
  /** Lets the page call it with these fields. One that the page calls `automatic`ally starts no writer. */
  page?: { fields?: NoInfer<keyof Input>[]; automatic?: boolean };
}

/** As front ends see any verb. */
export type AnyVerb = Verb<string, Record<string, Field>>;

export function defineVerb<
  const Name extends string,
  Input extends Fields = Record<never, never>,
  Result = undefined,
  Value = Result,
  Method extends true | undefined | ((...args: never[]) => InputOf<Input>) = undefined,
>(verb: Verb<Name, Input, Result, Value, Method>): Verb<Name, Input, Result, Value, Method> {
  return verb;
}

export function defineGroup(group: Group): Group {
  return group;
}

export function isVerb(declared: Group): declared is AnyVerb {
  return "access" in declared;
}

/** The commonest `method`. */
export function byId(id: string): { id: string } {
  return { id };
}

/** A command that makes something gives its `id` in the JSON. */
export function withNameAsId(made: { name: string }): object {
  return { id: made.name, ...made };
}

/** The team is loaded when it is first used, since some verbs make it, and some need none. */
export function callerFor({ access }: Pick<Verb, "access">, place: Place): Caller {
  if (access === "agent") return callerAt(place);
  if (access === "operator") requireOperator(place);
  const { cwd, env } = place;
  let team: Team | undefined;
  return {
    cwd,
    env,
    get team(): Team {
      team ??= teamAt(place);
      return team;
    },
    get name(): string {
      return access === "operator" ? OPERATOR : whoIsCalling(this.team, cwd, env);
    },
  };
}

export interface Outcome {
  result: unknown;
  value: unknown;
  warnings(): string[];
  text(): string;
}

export async function perform(verb: AnyVerb, caller: Caller, input: Record<string, unknown>): Promise<Outcome> {
  const { limit = DEFAULT_LIMIT }: Limited = input;
  // One more than is wanted shows whether there are more.
  const found = await verb.run?.(caller, verb.paged ? { ...input, limit: oneMore(limit) } : input);
  const result = verb.paged ? upTo(found as unknown[], limit) : found;
  const left = verb.paged && limit ? (found as unknown[]).length - limit : 0;
  const more = (): string => (left > 0 ? dim(`\n${moreLine(left > 1 ? left : undefined)}`) : "");
  return {
    result,
    value: verb.value ? verb.value(result) : result,
    warnings: () => verb.warnings?.(result, input, caller).flatMap((warning) => warning || []) ?? [],
    text: () => (verb.text?.(result, input, caller) ?? "") + more(),
  };
}
