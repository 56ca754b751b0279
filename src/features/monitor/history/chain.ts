// Why a run happened, and what came of it.

import * as v from "valibot";
import type { Cost } from "../../../base/cost";
import { refuse } from "../../../base/errors";
import { oneLine } from "../../../base/text";
import { type Db, defineRule } from "../../../events/feature";
import type { Header } from "../../../message/format";
import { heldEvent, mailEvent } from "../../mail/events";
import { messageById } from "../../mail/store";
import { costOfRun, type Run, type RunEnd, selectRuns } from "../../wake/store";
import { type ErrorEntry, selectErrors } from "../../watch/store";

/** Of runs going back, and of messages at each step. */
const MOST = 20;

export interface ChainRun extends Pick<Run, "id" | "agent" | "started">, Cost {
  outcome: RunEnd["outcome"] | "running";
}

export type Link =
  | { error: Pick<ErrorEntry, "id" | "message" | "count" | "source" | "first"> }
  | { mail: Header; woke?: ChainRun[] }
  | { run: ChainRun };

export interface Chain {
  /** Oldest first: what led to the run, the run, and the mail that it sent. */
  links: Link[];
  /** Whether links were left out, at either end. */
  cut: boolean;
}

/** A member has one run at a time, and each run notes the threads that it wrote in. */
export function runThatSent(db: Db, { from, thread, date }: Header): Run | undefined {
  const where = `id IN (SELECT run FROM threads WHERE agent = ?1 AND thread = ?2)
    AND started <= ?3 AND coalesce(ended, ?3) >= ?3 ORDER BY started LIMIT 1`;
  return selectRuns(db, where, from, thread, date)[0];
}

export function runsWokenBy(db: Db, message: string): Run[] {
  return selectRuns(db, "id IN (SELECT run FROM wakes WHERE message = ?)", message);
}

export function brief({ id, agent, runtime, started, end }: Run): ChainRun {
  return {
    id,
    agent,
    started,
    outcome: end?.outcome ?? "running",
    ...costOfRun({ runtime, end }),
  };
}

function headers(db: Db, ids: string[]): Header[] {
  return ids.slice(0, MOST).flatMap((id) => messageById(db, id)?.header ?? []);
}

function withError(db: Db, mail: Header): Link[] {
  const errors = selectErrors(db, "id IN (SELECT error FROM error_reports WHERE report = ?)", mail.id);
  return [
    ...errors.map(({ id, message, count, source, first }) => ({ error: { id, message, count, source, first } })),
    { mail },
  ];
}

export const chainRule = defineRule({
  type: "history-chain",
  operatorOnly: true,
  schema: v.object({ id: v.string() }),
  answer({ db, now }, { input }): Chain {
    const run =
      selectRuns(db, "id = ?", input.id)[0] ??
      refuse(`No run has the id ${oneLine(input.id)}. \`aipass runs\` lists them.`);
    const links: Link[] = [];
    let step: Run | undefined = run;
    for (let hops = 0; step && hops < MOST; hops++) {
      const { started }: Run = step;
      const causes = headers(db, step.messages);
      links.unshift(...causes.flatMap((mail) => withError(db, mail)), { run: brief(step) });
      // Where several messages woke a run, the chain goes on from the first that an earlier run sent.
      step = causes.map((mail) => runThatSent(db, mail)).find((earlier) => earlier && earlier.started < started);
    }
    const sent = db
      .all<{ message: string }>(
        "SELECT message FROM events WHERE type IN (?, ?) AND actor = ? AND at BETWEEN ? AND ? ORDER BY +seq LIMIT ?",
        ...[mailEvent.type, heldEvent.type, run.agent, run.started, run.ended ?? now.toISOString(), MOST + 1],
      )
      .map(({ message }) => message);
    links.push(...headers(db, sent).map((mail) => ({ mail, woke: runsWokenBy(db, mail.id).map(brief) })));
    return { links, cut: step !== undefined || sent.length > MOST || run.messages.length > MOST };
  },
});
