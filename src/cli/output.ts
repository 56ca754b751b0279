import fs from "node:fs";
import { errorCode } from "../team/files";
import { printable, visible } from "../team/text";

/**
 * Straight to the descriptor: `process.stdout` loads streams, which costs every command milliseconds.
 * Nothing invisible gets past here. False if the reader has gone.
 */
export function write(fd: 1 | 2, text: string): boolean {
  let bytes = Buffer.from(visible(text));
  while (bytes.length) {
    try {
      bytes = bytes.subarray(fs.writeSync(fd, bytes));
    } catch (error) {
      if (errorCode(error) === "EPIPE") return false;
      if (errorCode(error) !== "EAGAIN") throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 2);
    }
  }
  return true;
}

export function warn(text: string): void {
  write(2, `${printable(text)}\n`);
}

/** `node:tty` loads the network modules, so a pipe or a file is told apart without it. */
export function isTerminal(fd: 0 | 1 | 2): boolean {
  return fs.fstatSync(fd).isCharacterDevice() && require("node:tty").isatty(fd);
}

/** Whether it obeys escape sequences. */
export function canDraw(fd: 1 | 2): boolean {
  return process.env.TERM !== "dumb" && isTerminal(fd);
}

let coloured: boolean | undefined;

function style(code: number): (text: string) => string {
  return (text) => {
    coloured ??= !process.env.NO_COLOR && canDraw(1);
    return coloured && text ? `\x1b[${code}m${text}\x1b[0m` : text;
  };
}

export const bold = style(1);
export const dim = style(2);
export const yellow = style(33);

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

export function headed(head: string[], rows: string[][]): string {
  return table([head, ...rows], (line, row) => (row ? line : dim(line)));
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
