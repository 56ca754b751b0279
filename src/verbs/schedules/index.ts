import { misuse } from "../../base/errors";
import { headed } from "../../base/table";
import { oneLine } from "../../base/text";
import { isSkipped, parseDuration, parseTime } from "../../base/time";
import { ask } from "../../client/link";
import type { addScheduleRule, removeScheduleRule, schedulesRule } from "../../features/schedules/rules";
import { checkTextSize } from "../../features/tasks/task";
import { shortId } from "../../message/id";
import type { InputOf } from "../fields";
import * as field from "../fields";
import { minute } from "../monitor/text";
import { byId, defineGroup, defineVerb } from "../verb";
import { whenText } from "./text";

/** A time that has only just passed means now. */
const LATE_MS = 60_000;

function nextOnClock(text: string): number | undefined {
  const [, hours, minutes] = /^([01]?\d|2[0-3]):([0-5]\d)$/.exec(text) ?? [];
  if (!hours) return undefined;
  const on = (day: number): number => new Date().setHours(24 * day + Number(hours), Number(minutes), 0, 0);
  return on(0) > Date.now() ? on(0) : on(1);
}

function timeOf(typed: string): string {
  const text = typed.trim();
  // A bare number could be a year, or an hour.
  const wait = /[a-z]$/.test(text) ? parseDuration(text.replace(/^(\+|in )/, "")) : undefined;
  const time = wait === undefined ? (nextOnClock(text) ?? parseTime(text)) : Date.now() + wait * 1000;
  const said = `"${oneLine(text, 40)}"`;
  if (time === undefined || !(new Date(time).getFullYear() < 10_000))
    misuse(`${said} is not a time. Give one such as 30m, 07:00 or 2027-01-04T09:00.`);
  if (isSkipped(text, time))
    misuse(`${said} is no time here: the clocks go forward over it. Give another, or name a zone.`);
  if (time < Date.now() - LATE_MS) misuse(`${said} has passed. Give a time to come, or use \`aipass dispatch\`.`);
  return new Date(time).toISOString();
}

const options = {
  body: field.body("[body...]", "the body", checkTextSize),
  at: field.once("--at <time>", "once: after 30m, at 07:00, or at a date and time"),
  /** In seconds. */
  every: field.seconds("--every <span>", "again and again: 15m, 2h, 1d"),
  cron: field.once("--cron <expr>", 'at the times of a cron line, such as "0 9 * * 1-5"'),
  zone: field.once("--zone <name>", "the time zone of --cron, such as Europe/Paris (default: this machine's)"),
  if: field.once("--if <line>", "only if this shell line exits with 0 in the recipient's sandbox", {
    operatorOnly: true,
  }),
};

export const schedulesVerbs = [
  defineGroup({
    name: "schedule",
    section: "agents",
    about: "dispatch at a later time, or again and again",
    examples: ['schedule add @web "See whether the release is out" --at 30m'],
  }),
  defineVerb({
    name: "schedule add",
    access: "agent",
    about: "dispatch in your name when the time comes",
    examples: [
      'schedule add @web "See whether the release is out" --at 30m',
      `schedule add @dev "The tests fail" --every 2h --if '! npm test'`,
    ],
    input: { to: field.text("<@name>"), subject: field.text("<subject>"), ...options },
    run(caller, { at, zone, ...input }) {
      if (zone !== undefined && input.cron === undefined)
        misuse("--zone is for --cron. A time for --at can end in an offset, such as +01:00.");
      return ask<typeof addScheduleRule>(caller, "schedule-add", {
        ...input,
        at: at === undefined ? at : timeOf(at),
        zone: input.cron === undefined ? zone : (zone ?? Intl.DateTimeFormat().resolvedOptions().timeZone),
      });
    },
    text: (added) =>
      `Scheduled ${shortId(added.id)} for @${added.to}, ${whenText(added)}. It is due at ${minute(added.next)}.`,
    method: (to: string, subject: string, more: InputOf<typeof options>) => ({ ...more, to, subject }),
  }),
  defineVerb({
    name: "schedule list",
    access: "agent",
    about: "list the schedules, the next first; an agent sees those by it or for it",
    examples: ["schedule list"],
    run: (caller) => ask<typeof schedulesRule>(caller, "schedule-list", {}),
    text: (schedules) =>
      headed(
        ["ID", "FROM", "TO", "NEXT", "WHEN", "SUBJECT"],
        schedules.map((it) => [
          ...[shortId(it.id), it.from, it.to, minute(it.next), whenText(it)],
          oneLine(
            `${oneLine(it.subject, 60)}${it.if ? ` (if ${oneLine(it.if, 60)})` : ""}${it.last ? `; last: ${it.last.outcome}` : ""}`,
            400,
          ),
        ]),
      ) || "No schedules.",
    method: true,
    page: { automatic: true },
  }),
  defineVerb({
    name: "schedule remove",
    access: "agent",
    about: "remove a schedule of yours; the operator may remove any",
    examples: ["schedule remove 7k2m9x4q"],
    input: { id: field.text("<id>") },
    run: (caller, input) => ask<typeof removeScheduleRule>(caller, "schedule-remove", input),
    text: ({ id }) => `Removed the schedule ${shortId(id)}.`,
    method: byId,
    page: { fields: ["id"] },
  }),
];
