/// <reference types="node" preserve="true" />

import { type Place, teamAt } from "./client/caller";
import { DECLARED, type Signatures } from "./verbs";
import { type Restored, restore } from "./verbs/audit/restore";
import { type Initialised, type InitOptions, init } from "./verbs/team/init";
import { type AnyVerb, callerFor, isVerb, perform } from "./verbs/verb";

export { AipassError } from "./base/errors";
export type { LogEntry } from "./events/log";
export type { Lesson } from "./features/knowledge/lesson";
export type { Found } from "./features/mail/finding";
export type { Held } from "./features/mail/holding";
export type { ReportEntry } from "./features/mail/reports";
export type { WakeReport } from "./features/mail/send";
export type { FeedEntry, Need } from "./features/monitor/entry";
export type { Schedule } from "./features/schedules/store";
export type { Lock } from "./features/tasks/locks";
export type { Check, Task, TaskDetails } from "./features/tasks/task";
export type { Next } from "./features/wake/next";
export type { RunEntry } from "./features/wake/rules";
export type { ErrorEntry } from "./features/watch/store";
export type { Entry, Message, SentEntry } from "./message/entry";
export type { AgentSettings } from "./team/config";
export type { Machine } from "./team/machines";
export type { Agent } from "./team/team";
export type { Verdict } from "./verbs/audit/verify";
export type { Imported } from "./verbs/import/import";
export type { Contact, Identity } from "./verbs/mail/contacts";
export type { Closed, InboxOptions } from "./verbs/mail/read";
export type { Report } from "./verbs/mail/report-form";
export type { Sent } from "./verbs/mail/send";
export type { Dispatch, Email, Reply } from "./verbs/mail/sending";
export type { WaitOptions } from "./verbs/mail/waiting";
export type { Digest } from "./verbs/monitor/digest";
export type { Status } from "./verbs/team/status";

/** Where to call from. As for the command line, that decides the team and who is calling. */
export interface OpenOptions {
  cwd?: string;
  env?: Record<string, string | undefined>;
}

type MethodOf<It extends { input: unknown; value: unknown; method: unknown }> = (
  ...args: It["method"] extends (...args: infer Args) => unknown
    ? Args
    : keyof It["input"] extends never
      ? []
      : [options?: It["input"]]
) => It["value"] extends AsyncGenerator ? It["value"] : Promise<It["value"]>;

type Names = {
  [Name in keyof Signatures]: Signatures[Name]["method"] extends undefined ? never : Name;
}[keyof Signatures];

/** `task claim` is `task.claim`. */
type Methods = { [Name in Exclude<Names, `${string} ${string}`>]: MethodOf<Signatures[Name]> } & {
  [Name in Names as Name extends `${infer Group} ${string}` ? Group : never]: {
    [It in Name as It extends `${string} ${infer Last}` ? Last : never]: MethodOf<Signatures[It]>;
  };
};

/** The command line's verbs. Each gives what `--json` prints, or rejects with an `AipassError`. */
export interface Team extends Methods {}

/** team.json is read anew for each call, so a long-lived program follows it. */
function methodOf(verb: AnyVerb, place: Place): (...args: unknown[]) => unknown {
  const call = async (...args: unknown[]): Promise<unknown> => {
    const input = typeof verb.method === "function" ? verb.method(...args) : (args[0] ?? {});
    return (await perform(verb, callerFor(verb, place), input)).value;
  };
  async function* stream(...args: unknown[]): AsyncGenerator {
    yield* (await call(...args)) as AsyncGenerator;
  }
  return verb.streams ? stream : call;
}

function placeOf(options: string | OpenOptions): Place {
  const { cwd = process.cwd(), env = process.env }: OpenOptions =
    typeof options === "string" ? { cwd: options } : options;
  return { cwd, env };
}

/** Opens the team that a directory belongs to. Throws if there is none. */
export function openTeam(options: string | OpenOptions = {}): Team {
  const place = placeOf(options);
  teamAt(place);
  const methods: Record<string, object> = {};
  for (const verb of DECLARED.filter(isVerb).filter(({ method }) => method)) {
    const [first = "", second] = verb.name.split(" ");
    methods[first] = second ? { ...methods[first], [second]: methodOf(verb, place) } : methodOf(verb, place);
  }
  return methods as unknown as Team;
}

/** `aipass init`. */
export function initTeam(options: OpenOptions & InitOptions = {}): Promise<Initialised> {
  return init(placeOf(options), options);
}

/** `aipass restore`. */
export function restoreTeam(options: OpenOptions & { url?: string } = {}): Promise<Restored> {
  return restore(placeOf(options), options.url);
}
