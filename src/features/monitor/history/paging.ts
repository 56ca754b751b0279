import * as v from "valibot";

export const PAGE = 40;

/** Counted from 0. */
export const PageSchema = v.optional(v.pipe(v.number(), v.integer(), v.minValue(0), v.maxValue(1e6)), 0);

export interface Paged<Row> {
  rows: Row[];
  more: boolean;
}

/** `found` starts at the page's first row. One row beyond the page shows that there is more. */
export function paged<Found, Row>(found: Found[], toRow: (found: Found) => Row): Paged<Row> {
  return { rows: found.slice(0, PAGE).map(toRow), more: found.length > PAGE };
}
