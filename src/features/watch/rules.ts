import { stripVTControlCharacters } from "node:util";
import * as v from "valibot";
import { refuse } from "../../base/errors";
import { oneLine } from "../../base/text";
import type { Committed, Draft } from "../../events/event";
import { type Db, defineRule, type Feature, LimitSchema, sqlLimit } from "../../events/feature";
import { checkPace } from "../../events/pace";
import { OPERATOR } from "../../team/names";
import { memberNamed } from "../../team/team";
import { crossesTrust, heldFor } from "../mail/holding";
import type { WakeReport } from "../mail/send";
import { stateOf } from "../mail/store";
import { mailOf } from "../tasks/mail";
import { wakeReports } from "../wake/rules";
import { endReport, react } from "./mail";
import { isOurs, type LoggedError, parseLog } from "./parse";
import { clip } from "./parse/lines";
import {
  type ErrorDetails,
  type ErrorEntry,
  errorEvent,
  errorsEvent,
  follow,
  noticesOf,
  type Sighting,
  selectErrors,
  stormEvent,
  type Tracked,
  variantsOf,
  WATCH_TABLES,
  WATCH_TIMES,
} from "./store";
import { Tally } from "./tally";

function entryOf(error: Tracked): ErrorEntry {
  const { id, fingerprint, state, owner, source, count, first, last, message, file, log, report, reopened, sample } =
    error;
  return { id, fingerprint, state, owner, source, count, first, last, message, file, log, report, reopened, sample };
}

function findError(db: Db, typed: string): Tracked {
  const part = typed.toLowerCase();
  const [found, another] = part.length < 4 ? [] : selectErrors(db, "instr(id, ?1) OR fingerprint = ?1 LIMIT 2", part);
  if (another) refuse(`${part} fits several errors. Give a whole id from \`aipass errors list\`.`);
  return found ?? refuse(`No error has the id ${oneLine(typed, 40)}. \`aipass errors list\` lists them.`);
}

/** Whoever reports it says that it is an error, so text with no known form counts too. */
function errorsIn(bytes: Buffer): LoggedError[] {
  const { errors } = parseLog(Buffer.concat([bytes, Buffer.from("\n")]), true);
  // Tests log errors on purpose, so beside a failed test a bare line is none.
  const telling = errors.filter(({ frames, test }) => frames.length || test);
  if (errors.length) return errors.some(({ test }) => test) ? telling : [...new Set([...telling, ...errors])];
  const text = stripVTControlCharacters(bytes.toString()).trim();
  // npm starts its output with lines of `>`.
  const lines = text.split(/[\r\n]+/).filter((line) => line.trim() && !line.startsWith(">"));
  const message =
    lines.find((line) => /fail|error|not ok/i.test(line)) ?? lines[0] ?? refuse("There is no error to report in that.");
  if (isOurs(lines[0] ?? ""))
    refuse("That is the guard's refusal, which is no error. Write to the owner that it names.");
  return [{ message: clip(message, 1000), text: clip(text, 6000), frames: [] }];
}

export interface RecordedError extends ErrorEntry {
  dispatched: boolean;
  wake?: WakeReport[];
}

export const reportErrorRule = defineRule({
  type: "report-error",
  schema: v.object({ cwd: v.string(), agent: v.optional(v.string()) }),
  decide(context, { from, input, parts: [bytes = Buffer.alloc(0)] }): Draft[] {
    const { team } = context;
    const refusal = (limit: number): string =>
      `${from} has reported ${limit} errors in a minute (limits.mailPerMinute). Write them to a watched log instead.`;
    checkPace(context, [errorsEvent.type], from, refusal);
    const named = input.agent ? memberNamed(team, input.agent) : undefined;
    const tally = new Tally(from, [input.cwd, team.agents.get(named ?? from)?.dir ?? []].flat(), named);
    for (const error of errorsIn(bytes)) tally.add(context, error, null);
    return [errorsEvent.draft(from, { source: from, seen: tally.sightings })];
  },
  answer({ db }, _, events): RecordedError & { errors: RecordedError[] } {
    const steps = events.filter(({ type }) => type === errorEvent.type) as Committed<{ id: string; step: string }>[];
    const errors = (events[0] as Committed<{ seen: Sighting[] }>).data.seen.map(({ id }) => {
      const error = entryOf(findError(db, id));
      const dispatched = steps.some(({ data }) => data.id === id && data.step === "tell");
      const mail = events.map(mailOf).find((it) => dispatched && it?.header.thread === error.report)?.header.id ?? "";
      const wake = wakeReports(db, { id: mail, held: heldFor(db, mail) });
      return { ...error, dispatched, wake: wake.length ? wake : undefined };
    });
    return { ...(errors[0] as RecordedError), errors };
  },
});

export const errorsRule = defineRule({
  type: "errors",
  schema: v.object({ id: v.optional(v.string()), owner: v.optional(v.string()), limit: LimitSchema }),
  answer(context, { from, input: { id, owner = null, limit } }): ErrorEntry[] {
    const { db } = context;
    const isHeld = ({ source, report }: Tracked): boolean =>
      crossesTrust(context, source, from) && !stateOf(db, report ?? "", from);
    const shown = (error: Tracked): Tracked =>
      isHeld(error) ? { ...error, message: "(held)", sample: "(held for the operator)" } : error;
    const where = "owner = coalesce(?, owner) ORDER BY state IN ('muted', 'resolved'), last DESC LIMIT ?";
    if (id === undefined) return selectErrors(db, where, owner, sqlLimit(limit)).map(shown).map(entryOf);
    const error = findError(db, id);
    const mayRead = ({ source }: { source: string }): boolean =>
      source === error.source ? !isHeld(error) : !crossesTrust(context, source, from);
    const variants = variantsOf(db, error.id)
      .filter(mayRead)
      .map(({ message }) => message);
    return [{ ...entryOf(shown(error)), variants, notices: noticesOf(db, error.id) } as ErrorDetails];
  },
});

export const errorStepRule = defineRule({
  type: "error-step",
  schema: v.object({ id: v.string(), step: v.picklist(["mute", "unmute", "resolve"]) }),
  decide(context, { from, input: { id: typed, step } }): Draft[] {
    const { db, team } = context;
    const error = findError(db, typed);
    const { id, owner, state } = error;
    if (from !== owner && from !== OPERATOR && !team.agents.get(from)?.manager) {
      refuse(`That error is ${owner}'s. Only ${owner}, a manager or the operator may ${step} it.`);
    }
    const already = { mute: state === "muted", unmute: state !== "muted", resolve: state === "resolved" }[step];
    if (already) return [];
    const ending = step === "unmute" ? [] : endReport(context, from, error, step === "mute" ? "wontfix" : "fixed");
    return [errorEvent.draft(from, { id, step }), ...ending];
  },
  answer: ({ db }, { input }): ErrorEntry => entryOf(findError(db, input.id)),
});

export const watchFeature: Feature = {
  tables: WATCH_TABLES,
  times: WATCH_TIMES,
  events: [errorsEvent, errorEvent, stormEvent],
  rules: [reportErrorRule, errorsRule, errorStepRule],
  follow,
  react,
};
