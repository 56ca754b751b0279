import * as v from "valibot";
import { messageOf, refuse } from "../../base/errors";
import { oneLine } from "../../base/text";
import type { Draft } from "../../events/event";
import { type Context, defineRule, type Feature } from "../../events/feature";
import { checkPace } from "../../events/pace";
import { idPart, shortId, theMatch } from "../../message/id";
import { sandboxObstacle } from "../../sandbox/machine";
import { requireSetUp } from "../../team/install";
import { elsewhere } from "../../team/machines";
import { OPERATOR } from "../../team/names";
import { agentNamed, memberNamed } from "../../team/team";
import { refuseSecrets, TextSchema } from "../mail/admit";
import { crossesTrust } from "../mail/holding";
import { checkTextSize } from "../tasks/task";
import { depthOf } from "../wake/depth";
import {
  SCHEDULE_TABLES,
  type Schedule,
  type ScheduleData,
  type StoredSchedule,
  scheduleEvent,
  selectSchedules,
  type Timing,
} from "./store";
import { nextTime } from "./timing";

const MOST_OF_AN_AGENT = 20;
const TEN_YEARS_S = 3650 * 86_400;

const line = v.pipe(
  TextSchema,
  v.trim(),
  v.nonEmpty("must not be empty"),
  v.maxLength(1000, "must be 1,000 characters at most"),
);

function firstTime(timing: Timing, now: Date): string {
  const { at, every, cron, zone } = timing;
  if ([at, every, cron].filter((it) => it !== undefined).length !== 1) refuse("Give one of --at, --every and --cron.");
  if (at) return at;
  try {
    return nextTime(timing, now) ?? refuse("it never comes");
  } catch (error) {
    const why = oneLine(messageOf(error).replace(/^Cron\w*: /, ""), 200);
    return refuse(
      `"${oneLine(cron ?? "", 80)}" in the zone ${oneLine(zone ?? "", 80)} can't be used (${why}). Give five fields, such as "0 9 * * 1-5".`,
    );
  }
}

function checkCondition({ team }: Context, from: string, to: string): void {
  if (from !== OPERATOR) refuse("Only the operator may give --if. Leave it out, or write to @operator.");
  const machine = elsewhere(team, agentNamed(team, to).name);
  if (machine) refuse(`--if runs in ${to}'s sandbox, so add this schedule on ${machine}.`);
  const obstacle = sandboxObstacle(requireSetUp(team.paths).env);
  if (obstacle) refuse(`--if runs in ${to}'s sandbox, but ${obstacle}`);
}

const shown = ({ depth: _, ...schedule }: StoredSchedule): Schedule => schedule;

export const addScheduleRule = defineRule({
  type: "schedule-add",
  schema: v.strictObject({
    to: v.string(),
    subject: line,
    body: v.optional(TextSchema, ""),
    at: v.optional(v.pipe(v.string(), v.isoTimestamp())),
    every: v.optional(
      v.pipe(
        v.number(),
        v.minValue(1, "must be a second or more"),
        v.maxValue(TEN_YEARS_S, "must be ten years at most"),
      ),
    ),
    cron: v.optional(line),
    zone: v.optional(line),
    if: v.optional(line),
  }),
  decide(context, { id, from, input }): Draft[] {
    const { db, team, now } = context;
    checkPace(
      context,
      [scheduleEvent.type],
      from,
      (limit) => `${from} has changed ${limit} schedules in a minute (limits.mailPerMinute). Wait, then try again.`,
    );
    checkTextSize(Buffer.byteLength(input.body));
    refuseSecrets([input.subject, input.body, input.if ?? ""]);
    const to = memberNamed(team, input.to);
    if (input.if !== undefined) checkCondition(context, from, to);
    if (from !== OPERATOR && selectSchedules(db, "maker = ?", from).length >= MOST_OF_AN_AGENT)
      refuse(`${from} has ${MOST_OF_AN_AGENT} schedules, which is the most. Remove one: aipass schedule list`);
    if (selectSchedules(db, "id = ?", id).length) refuse(`The id ${id} is taken by another schedule. Add it again.`);
    const next = new Date(firstTime(input, now)).toISOString();
    const set = {
      ...input,
      id,
      from,
      to,
      next,
      last: null,
      message: null,
      depth: depthOf(context, { header: { from } }),
    };
    return [scheduleEvent.draft(from, { id, step: "add", set })];
  },
  answer: (_, __, [event]): Schedule => shown((event?.data as ScheduleData | undefined)?.set as StoredSchedule),
});

/** An agent's own, and those for it whose words would reach it. */
function visibleTo(context: Context, member: string): StoredSchedule[] {
  const found = selectSchedules(context.db, `?1 IN ('${OPERATOR}', maker, recipient)`, member);
  return found.filter(({ from }) => !crossesTrust(context, from, member));
}

export const schedulesRule = defineRule({
  type: "schedule-list",
  schema: v.object({}),
  answer: (context, { from }): Schedule[] => visibleTo(context, from).map(shown),
});

export const removeScheduleRule = defineRule({
  type: "schedule-remove",
  schema: v.object({ id: v.string() }),
  decide(context, { from, input }): Draft[] {
    const part = idPart(input.id);
    const found = visibleTo(context, from).filter(({ id }) => id.includes(part));
    if (!found.length) refuse(`No schedule has the id ${oneLine(part)}. \`aipass schedule list\` shows them.`);
    const { id, from: maker } = theMatch(part, found);
    if (from !== maker && from !== OPERATOR)
      refuse(`Only @${maker} or the operator can remove ${shortId(id)}. Write to them.`);
    return [scheduleEvent.draft(from, { id, step: "remove" })];
  },
  answer: (_, __, [event]): { id: string } => ({ id: (event?.data as ScheduleData | undefined)?.id ?? "" }),
});

export const schedulesFeature: Feature = {
  tables: SCHEDULE_TABLES,
  events: [scheduleEvent],
  rules: [addScheduleRule, schedulesRule, removeScheduleRule],
};
