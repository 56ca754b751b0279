import { dim } from "./terminal";

// Listings, for a terminal or a model.
/** Pads every column but the last. `paint` may colour a finished row. */
export function table(rows: string[][], paint: (line: string, row: number) => string = (line) => line): string {
  const widths =
    rows[0]?.map((_, column) => rows.reduce((max, row) => Math.max(max, row[column]?.length ?? 0), 0)) ?? [];
  const line = (row: string[]): string =>
    row
      .flatMap((cell, column) => (widths[column] ? cell.padEnd(widths[column]) : []))
      .join("  ")
      .trimEnd();
  return rows.map((row, i) => paint(line(row), i)).join("\n");
}

/** Empty if there are no rows. */
export function headed(head: string[], rows: string[][]): string {
  return rows.length ? table([head, ...rows], (line, row) => (row ? line : dim(line))) : "";
}

export function duration(seconds: number): string {
  return seconds < 120 ? `${Math.round(seconds)}s` : `${Math.round(seconds / 60)}m`;
}

/** How long ago, in a few characters. */
export function age(date: string): string {
  const minutes = Math.floor((Date.now() - Date.parse(date)) / 60_000);
  if (minutes < 1) return "now";
  if (minutes < 60) return `${minutes}m`;
  return minutes < 48 * 60 ? `${Math.floor(minutes / 60)}h` : `${Math.floor(minutes / 1440)}d`;
}

/** Ends a listing that was cut. `left` is given where it is known. */
export function moreLine(left?: number): string {
  return `${left ? `${left} more` : "More"} not shown; --limit 0 shows all.`;
}
