import { refuse } from "../base/errors";
import { oneLine } from "../base/text";
import { pastTime } from "../base/time";

// Crockford's base32, which sorts as it counts.
const DIGITS = "0123456789abcdefghjkmnpqrstvwxyz";

export const ID = /^[0-9a-hjkmnp-tv-z]{20}$/;
/** The end of an id, which is chance, is what listings show. */
export const SHORT = 8;

function encode(value: number, length: number): string {
  let text = "";
  for (let rest = value; rest >= 1; rest = Math.floor(rest / 32)) text = DIGITS.charAt(rest % 32) + text;
  return text.padStart(length, "0");
}

let lastTick = 0;

/**
 * 10 characters of time (in 32nds of a millisecond, so that one process's ids sort in order) and 10 of chance.
 * An id must be unique, not secret, and loading node:crypto would slow every command.
 */
export function newId(): string {
  lastTick = Math.max(pastTime(lastTick / 32) * 32 + 1, Date.now() * 32);
  return idAt(lastTick);
}

/** An id that sorts at this time, in 32nds of a millisecond. */
export function idAt(tick: number): string {
  return encode(tick, 10) + encode(Math.floor(Math.random() * 32 ** 10), 10);
}

export function shortId(id: string): string {
  return id.slice(-SHORT);
}

/** What someone typed for an id: a part of it, or a message's file name or path. */
export function idPart(typed: string): string {
  const part = /([0-9a-z]{20})--[^/\\]*\.md$/.exec(typed)?.[1] ?? typed.trim().toLowerCase();
  if (/^[0-9a-z]{4,20}$/.test(part)) return part;
  if (/^t\d+$/.test(part))
    refuse(`${part} is a task's id. See \`aipass task show ${part}\`, or \`aipass task --help\`.`);
  return refuse(`"${oneLine(typed, 40)}" is not an id. Give at least 4 of its characters, as \`aipass inbox\` shows.`);
}

/** The only one of `matches`, or a refusal that says why there isn't one. */
export function theMatch<T extends { id: string }>(part: string, matches: T[]): T {
  const ids = [...new Set(matches.map(({ id }) => id))];
  if (ids.length > 1) refuse(`${part} fits several messages (${ids.slice(0, 3).join(", ")}). Give more of the id.`);
  return matches[0] ?? refuse(`No message has the id ${part}. \`aipass inbox --all\` and \`aipass sent\` list yours.`);
}
