// Beside the commit loop: dispatches for each schedule that is due.

import { execFile } from "node:child_process";
import { oneLine } from "../../base/text";
import type { Draft } from "../../events/event";
import type { Context, Writer } from "../../events/feature";
import type { Header } from "../../message/format";
import { newId, shortId } from "../../message/id";
import { NO_START, wrapperArgs } from "../../sandbox/machine";
import { requireSetUp, sessionEnv } from "../../team/install";
import { OPERATOR, SYSTEM } from "../../team/names";
import { type Agent, members, type Team } from "../../team/team";
import { mailDraft, noticeDraft } from "../mail/events";
import { heldAmong, heldNotice } from "../mail/holding";
import { holdsOf } from "../mail/store";
import { isOpen } from "../wake/dispatches";
import { signalRun } from "../wake/kill";
import { type StoredSchedule, scheduleEvent, selectSchedules } from "./store";
import { nextTime } from "./timing";

const CONDITION_MINUTES = 10;
const CONDITIONS_AT_ONCE = 2;

/** What came of `--if`. `fault`: it gave no answer, and the operator should know. */
interface Condition {
  outcome?: string;
  fault?: boolean;
}

function runCondition(team: Team, agent: Agent, line: string): Promise<Condition> {
  const install = requireSetUp(team.paths);
  const mark = newId();
  const env = { ...process.env, ...sessionEnv(team, agent.name, install.env), AIPASS_RUN: mark };
  const args = [...wrapperArgs({ team, agent, install }, "/bin/sh"), `exec >/dev/null 2>&1 </dev/null\n${line}`];
  const options = { cwd: agent.dir, env, timeout: CONDITION_MINUTES * 60_000, killSignal: "SIGKILL" } as const;
  return new Promise((resolve) => {
    execFile(install.node, args, options, (error, _, said) => {
      signalRun(mark, undefined, "SIGKILL");
      if (!error) return resolve({});
      if (error.killed) return resolve({ outcome: `--if was ended after ${CONDITION_MINUTES} minutes`, fault: true });
      if (typeof error.code !== "number" || said.includes(NO_START))
        return resolve({ outcome: `--if can't be run: ${oneLine(said || error.message, 200)}`, fault: true });
      // As a shell says that there is no such program.
      resolve({ outcome: `--if exited with ${error.code}`, fault: error.code === 126 || error.code === 127 });
    });
  });
}

function isStillOpen({ db }: Context, { message, to }: StoredSchedule): boolean {
  return message !== null && isOpen(db, message, to) && holdsOf(db, message)[to] !== "rejected";
}

function dueDrafts(context: Context, schedule: StoredSchedule, condition: Condition): Draft[] {
  const { team, now } = context;
  const { id, from, to, subject, body, depth, last } = schedule;
  const gone = [from, to].find((name) => !members(team).includes(name));
  const skipped = gone
    ? `${gone} has left the team`
    : isStillOpen(context, schedule)
      ? "the last one is still open"
      : condition.outcome;
  const [date, message, outcome] = [now.toISOString(), newId(), skipped ?? "dispatched"];
  const next = gone ? undefined : nextTime(schedule, now, Date.parse(schedule.next));
  const sent = !skipped && { message, depth: from === OPERATOR ? depth : depth + 1 };
  const due = scheduleEvent.draft(SYSTEM, {
    id,
    step: "due",
    outcome,
    set: next ? { next, last: { date, outcome }, ...sent } : undefined,
  });
  if (skipped) {
    const isNews = gone || (condition.fault && last?.outcome !== outcome);
    const words = `${outcome}, so ${to} was not dispatched.${next ? "" : " The schedule has ended."}\n`;
    return isNews ? [due, noticeDraft(context, [OPERATOR], `The schedule ${shortId(id)} failed`, words)] : [due];
  }
  const header: Header = { id: message, from, to: [to], subject, date, thread: message, dispatch: true };
  const held = heldAmong(context, [from], [to]);
  const mail = mailDraft(header, [Buffer.from(body)], { depth, held: held.length ? held : undefined });
  return [due, mail, ...(held.length ? [heldNotice(context, header, held, true)] : [])];
}

export class Scheduler {
  /** By schedule; null while it runs. A writer that ends forgets them, and the next runs them again. */
  private readonly conditions = new Map<string, Condition | null>();

  constructor(private readonly writer: Writer) {}

  tick(): void {
    const context = this.writer.context();
    const due = selectSchedules(context.db, "next <= ?", context.now.toISOString());
    for (const [id, condition] of this.conditions)
      if (condition && !due.some((it) => it.id === id)) this.conditions.delete(id);
    for (const schedule of due) {
      const condition = this.conditionOf(context, schedule);
      if (!condition) continue;
      this.writer.commit((latest) => dueDrafts(latest, schedule, condition));
      this.conditions.delete(schedule.id);
    }
  }

  /** None until it is known. */
  private conditionOf(context: Context, schedule: StoredSchedule): Condition | null | undefined {
    const { id, to, if: line } = schedule;
    const agent = context.team.agents.get(to);
    if (this.conditions.has(id)) return this.conditions.get(id);
    if (!line || !agent || isStillOpen(context, schedule)) return {};
    if (this.conditions.size >= CONDITIONS_AT_ONCE) return undefined;
    this.conditions.set(id, null);
    void runCondition(context.team, agent, line).then((condition) => {
      this.conditions.set(id, condition);
      this.writer.lookAgain();
    });
    return undefined;
  }
}
