// What one entry of the table of formats is.

import type { Frame } from "./frames";
import type { Lines } from "./lines";

export interface Found {
  /** One line that says what went wrong, without colour codes or prefixes. */
  message: string;
  /** The root cause's message, if the error wraps others. */
  cause?: string;
  /** Each file once: innermost first, root cause first. */
  frames: Frame[];
  /** An HTTP status that is given beside the message. */
  status?: string;
  /** The test that failed. */
  test?: string;
  /** A compiler said it, so no word of it varies. */
  exact?: true;
  /** Its text, where that is not all the lines that were read. */
  shown?: string[];
}

/** Lines that belong together. They may hold no error. */
export interface Reading {
  /** The index of the line after them. */
  end: number;
  errors: Found[];
}

export interface Format {
  name: string;
  /** Bytes of its first line and of its `folder` line, unless `HINTS` finds those anyway. */
  hint?: RegExp;
  /** Its first line. */
  start: RegExp;
  /** The line that names the folder in which its relative paths start. */
  folder?: RegExp;
  /** Gives nothing if line 0 is not this format's after all. */
  read(lines: Lines, start: RegExpExecArray): Reading | undefined;
}

/** A log message and its exception, without saying either twice. */
export function joined(intro: string, detail: string): string {
  if (intro.includes(detail)) return intro;
  return !intro || detail.endsWith(`: ${intro}`) ? detail : `${intro.trimEnd().replace(/[:.]$/, "")}: ${detail}`;
}

export function firstText(lines: string[]): string {
  return lines.find((line) => line.trim())?.trim() ?? "";
}

/** The end of the lines from 1 on that are blank or indented by `depth`, less the blank ones that come last. */
export function indentedEnd(lines: Lines, depth: number): number {
  let end = lines.past(1, (body) => !body.slice(0, depth).trim());
  while (end > 1 && !lines.body(end - 1).trim()) end--;
  return end;
}
