// What each agent is on, and what its runs have cost.
import * as v from "valibot";
import { oneLine } from "../../base/text";
import { defineRule } from "../../events/feature";
import { messageById } from "../mail/store";
import { selectTasks } from "../tasks/store";
import { type RunEntry, runsRule } from "../wake/rules";
import { selectRuns } from "../wake/store";
import type { Spend } from "../wake/table";

export interface Work extends Spend {
  agent: string;
  /** The subject of the mail that started its run. */
  cause: string | null;
  task: { id: string; title: string } | null;
}

export const workRule = defineRule({
  type: "work",
  operatorOnly: true,
  schema: v.object({ since: v.string() }),
  answer({ db, team }, { input }): Work[] {
    const spend = db.all<Spend & { agent: string }>(
      "SELECT agent, total(dollars) AS dollars, total(tokens) AS tokens FROM runs WHERE ended >= ? GROUP BY agent",
      input.since,
    );
    const [runs, claimed] = [selectRuns(db, "ended IS NULL"), selectTasks(db, "state = 'claimed'")];
    return [...team.agents.keys()].map((agent) => {
      const cause = messageById(db, runs.find((run) => run.agent === agent)?.messages[0] ?? "");
      const task = claimed.findLast(({ owner }) => owner === agent);
      return {
        ...(spend.find((it) => it.agent === agent) ?? { agent, dollars: 0, tokens: 0 }),
        cause: cause ? oneLine(cause.header.subject) : null,
        task: task ? { id: task.id, title: oneLine(task.title) } : null,
      };
    });
  },
});

/** The runs that have been under way at any time since, oldest first. */
export const runsSinceRule = defineRule({
  type: "runs-since",
  operatorOnly: true,
  schema: workRule.schema,
  answer(context, asked): RunEntry[] {
    const { since } = asked.input;
    // The plus makes SQLite use the index, instead of walking from the oldest run.
    const sql = `SELECT (SELECT max(rowid) FROM runs) - min(+rowid) + 1 AS n FROM runs WHERE ended IS NULL OR ended >= ?`;
    const limit = context.db.get<{ n: number | null }>(sql, since)?.n;
    const newest = limit ? runsRule.answer(context, { ...asked, input: { limit } }, []) : [];
    return newest.filter(({ ended }) => ended === null || ended >= since).reverse();
  },
});
