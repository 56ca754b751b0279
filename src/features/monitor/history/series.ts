// Spend and errors over time. The asker gives the edges of the bars, so that days are its own.

import * as v from "valibot";
import type { Cost } from "../../../base/cost";
import { totalCost } from "../../../base/cost";
import type { Committed } from "../../../events/event";
import { type Db, defineRule } from "../../../events/feature";
import { COST_COLUMNS } from "../../wake/store";
import { errorEvent, errorsEvent, type Sighting } from "../../watch/store";

/** Every time zone's midnight falls on a quarter of an hour. */
const SLOT_MS = 15 * 60_000;

export const SERIES_TABLES = `
  CREATE TABLE error_counts (slot INTEGER, error TEXT, count INTEGER, PRIMARY KEY (slot, error)) WITHOUT ROWID;
  CREATE TABLE error_reports (report TEXT PRIMARY KEY, error TEXT);`;

export function follow(db: Db, { type, data }: Committed): void {
  if (type === errorsEvent.type) {
    const sql = "INSERT INTO error_counts VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET count = count + excluded.count";
    for (const { id, count, last } of (data as { seen: Sighting[] }).seen)
      db.run(sql, Math.floor(Date.parse(last) / SLOT_MS), id, count);
  } else if (type === errorEvent.type) {
    const { id, report } = data as { id: string; report?: string };
    if (report) db.run("INSERT OR REPLACE INTO error_reports VALUES (?, ?)", report, id);
  }
}

/** In milliseconds, rising. A bar runs from one edge to the next. */
const EdgesSchema = v.pipe(
  v.array(v.pipe(v.number(), v.minValue(0), v.maxValue(1e14))),
  v.minLength(2),
  v.maxLength(100),
);

function bars<Bar>(edges: number[], between: (from: number, to: number) => Bar): Bar[] {
  return edges.slice(1).map((to, i) => between(edges[i] ?? 0, to));
}

export interface Spent extends Cost {
  agent: string;
  runs: number;
}

/** A run counts when it ends. */
export const spendRule = defineRule({
  type: "history-spend",
  operatorOnly: true,
  schema: v.object({ edges: EdgesSchema }),
  answer: ({ db }, { input }): Spent[][] =>
    bars(input.edges, (from, to) =>
      db
        .all<Spent>(
          `SELECT agent, ${COST_COLUMNS}, count(*) AS runs FROM runs
          WHERE ended >= ? AND ended < ? GROUP BY agent`,
          ...[from, to].map((time) => new Date(time).toISOString()),
        )
        .map(({ agent, runs, ...cost }) => ({ agent, runs, ...totalCost([cost]) })),
    ),
});

export interface ErrorBar {
  owners: Record<string, number>;
  /** Of the errors asked for. */
  errors: Record<string, number>;
}

export const errorCountsRule = defineRule({
  type: "history-errors",
  operatorOnly: true,
  schema: v.object({ edges: EdgesSchema, ids: v.pipe(v.array(v.string()), v.maxLength(100)) }),
  answer: ({ db }, { input }): ErrorBar[] =>
    bars(input.edges, (from, to) => {
      const sums = (key: string, ids: string | null): Record<string, number> => {
        const rows = db.all<{ key: string; n: number }>(
          `SELECT ${key} AS key, total(c.count) AS n FROM error_counts c CROSS JOIN errors e ON e.id = c.error
            WHERE slot >= ?1 AND slot < ?2 AND (?3 IS NULL OR c.error IN (SELECT value FROM json_each(?3))) GROUP BY 1`,
          ...[from / SLOT_MS, to / SLOT_MS, ids],
        );
        return Object.fromEntries(rows.map(({ key, n }) => [key, n]));
      };
      return { owners: sums("e.owner", null), errors: sums("c.error", JSON.stringify(input.ids)) };
    }),
});
