import { stripVTControlCharacters } from "node:util";
import * as v from "valibot";
import type { Committed, Draft } from "../events/event";
import { type Db, defineRule, type Feature, LimitSchema, sqlLimit } from "../events/feature";
import { countSince } from "../events/log";
import { refuse } from "../team/errors";
import { OPERATOR } from "../team/names";
import { memberNamed } from "../team/team";
import { oneLine } from "../team/text";
import { type LoggedError, parseLog } from "./parse";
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
} from "./store";
import { Tally } from "./tally";
import { react } from "./telling";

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
  const { errors } = parseLog(Buffer.concat([bytes, Buffer.from("\n")]), true);
  const text =
    stripVTControlCharacters(bytes.toString()).trim() || refuse("There is no error to report: the input is empty.");
  const plain = {
    message: text.split("\n", 1)[0] ?? "",
    text: text.length > 6000 ? `${text.slice(0, 2000)}\n…\n${text.slice(-4000)}` : text,
    frames: [],
  };
  return errors.find(({ frames }) => frames.length) ?? errors[0] ?? plain;
}

export const reportErrorRule = defineRule({
  type: "report-error",
  schema: v.object({ cwd: v.string(), agent: v.optional(v.string()) }),
  decide(context, { from, input, parts: [bytes = Buffer.alloc(0)] }): Draft[] {
    const { db, team, now } = context;
    const limit = team.config.limits.mailPerMinute;
    if (limit && countSince(db, errorsEvent.type, from, new Date(now.getTime() - 60_000)) >= limit) {
      refuse(
        `${from} has reported ${limit} errors in a minute (limits.mailPerMinute). Write them to a watched log instead.`,
      );
    }
    const tally = new Tally(from, input.agent && memberNamed(team, input.agent));
    tally.add(context, errorIn(bytes), input.cwd, null);
    return [errorsEvent.draft(from, { source: from, seen: tally.sightings })];
  },
  answer({ db }, _, events): ErrorEntry & { dispatched: boolean } {
    const [seen] = (events[0] as Committed<{ seen: Sighting[] }>).data.seen;
    const dispatched = events.some(
      ({ type, data }) => type === errorEvent.type && (data as { step: string }).step === "tell",
    );
    return { ...entryOf(findError(db, seen?.id ?? "")), dispatched };
  },
});

export const errorsRule = defineRule({
  type: "errors",
  schema: v.object({ id: v.optional(v.string()), owner: v.optional(v.string()), limit: LimitSchema }),
  answer({ db }, { input: { id, owner = null, limit } }): ErrorEntry[] {
    const where = "owner = coalesce(?, owner) ORDER BY state IN ('muted', 'resolved'), last DESC LIMIT ?";
    return (id === undefined ? selectErrors(db, where, owner, sqlLimit(limit)) : [findError(db, id)]).map(entryOf);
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
  events: [errorsEvent, errorEvent, stormEvent],
  rules: [reportErrorRule, errorsRule, errorStepRule],
  follow,
  react,
};
