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
import { wakeReports } from "../wake/rules";
import { react } from "./mail";
import { isOurs, type LoggedError, parseLog } from "./parse";
import { clip } from "./parse/lines";
import {
  type ErrorEntry,
  errorEvent,
  errorsEvent,
  follow,
  type Sighting,
  selectErrors,
  stormEvent,
  type Tracked,
  WATCH_TABLES,
  WATCH_TIMES,
} from "./store";
import { Tally } from "./tally";

/** Of a longer input, only the end is read. */
const MAX_REPORTED = 256 * 1024;

function entryOf({
  id,
  fingerprint,
  state,
  owner,
  source,
  count,
  first,
  last,
  message,
  file,
  log,
  report,
  sample,
}: Tracked): ErrorEntry {
  return { id, fingerprint, state, owner, source, count, first, last, message, file, log, report, sample };
}

function findError(db: Db, typed: string): Tracked {
  const part = typed.toLowerCase();
  const [found, another] = part.length < 4 ? [] : selectErrors(db, "instr(id, ?1) OR fingerprint = ?1 LIMIT 2", part);
  if (another) refuse(`${part} fits several errors. Give a whole id from \`aipass errors list\`.`);
  return found ?? refuse(`No error has the id ${oneLine(typed, 40)}. \`aipass errors list\` lists them.`);
}

/** Whoever reports it says that it is an error, so text with no known form counts too. */
function errorIn(bytes: Buffer): LoggedError {
  const end = Buffer.concat([bytes.subarray(-MAX_REPORTED), Buffer.from("\n")]);
  const { errors } = parseLog(end, true);
  const known = errors.find(({ frames }) => frames.length) ?? errors[0];
  if (known) return known;
  const text = stripVTControlCharacters(end.toString()).trim();
  // npm starts its output with lines of `>`.
  const lines = text.split(/[\r\n]+/).filter((line) => line.trim() && !line.startsWith(">"));
  const message =
    lines.find((line) => /fail|error|not ok/i.test(line)) ?? lines[0] ?? refuse("There is no error to report in that.");
  if (isOurs(lines[0] ?? ""))
    refuse("That is the guard's refusal, which is no error. Write to the owner that it names.");
  return { message: clip(message, 1000), text: clip(text, 6000), frames: [] };
}

export const reportErrorRule = defineRule({
  type: "report-error",
  schema: v.object({ cwd: v.string(), agent: v.optional(v.string()) }),
  decide(context, { from, input, parts: [bytes = Buffer.alloc(0)] }): Draft[] {
    const { team } = context;
    const refusal = (limit: number): string =>
      `${from} has reported ${limit} errors in a minute (limits.mailPerMinute). Write them to a watched log instead.`;
    checkPace(context, [errorsEvent.type], from, refusal);
    const tally = new Tally(from, input.agent && memberNamed(team, input.agent));
    tally.add(context, errorIn(bytes), input.cwd, null);
    return [errorsEvent.draft(from, { source: from, seen: tally.sightings })];
  },
  answer({ db }, _, events): ErrorEntry & { dispatched: boolean; wake?: WakeReport[] } {
    const [seen] = (events[0] as Committed<{ seen: Sighting[] }>).data.seen;
    const dispatched = events.some(
      ({ type, data }) => type === errorEvent.type && (data as { step: string }).step === "tell",
    );
    const error = entryOf(findError(db, seen?.id ?? ""));
    const report = (dispatched && error.report) || "";
    const wake = wakeReports(db, { id: report, held: heldFor(db, report) });
    return { ...error, dispatched, wake: wake.length ? wake : undefined };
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
    return (id === undefined ? selectErrors(db, where, owner, sqlLimit(limit)) : [findError(db, id)])
      .map(shown)
      .map(entryOf);
  },
});

export const errorStepRule = defineRule({
  type: "error-step",
  schema: v.object({ id: v.string(), step: v.picklist(["mute", "unmute", "resolve"]) }),
  decide({ db, team }, { from, input: { id: typed, step } }): Draft[] {
    const { id, owner, state } = findError(db, typed);
    if (from !== owner && from !== OPERATOR && !team.agents.get(from)?.manager) {
      refuse(`That error is ${owner}'s. Only ${owner}, a manager or the operator may ${step} it.`);
    }
    const already = { mute: state === "muted", unmute: state !== "muted", resolve: state === "resolved" }[step];
    return already ? [] : [errorEvent.draft(from, { id, step })];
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
