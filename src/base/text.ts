import { replaceInvisible } from "./invisible";

// What a terminal would obey, or what reorders or breaks a line unseen.
// biome-ignore lint/suspicious/noControlCharactersInRegex: finding them is the point
const UNSAFE = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]/g;

/** As JSON spells it. */
function escaped(char: string): string {
  return char.replace(/[\s\S]/g, (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/** Spells out the characters that show as nothing. It leaves control characters, and so colours, alone. */
export function visible(text: string): string {
  return replaceInvisible(text, (char: string): string =>
    char.length > 1 ? `\\u{${char.codePointAt(0)?.toString(16)}}` : escaped(char),
  );
}

/** Keeps line breaks and tabs; spells out every other control character, and the invisible ones. */
export function printable(text: string): string {
  return visible(text.replaceAll("\r\n", "\n")).replace(UNSAFE, escaped);
}

/** Printable, on one line, and at most `max` characters. */
export function oneLine(text: string, max = 100): string {
  const line = printable(text.replace(/[^\S\ufeff]+/g, " ")).trim();
  return line.length > max ? `${line.slice(0, max - 1).replace(/[\ud800-\udbff]$/, "")}…` : line;
}

/** Marks every line as someone's words, so that none can pass for the text around it. */
export function quoted(text: string): string {
  return printable(text).replace(/\n$/, "").replace(/^/gm, "> ");
}

/** JSON as it is stored: with no control character. Digests cover these bytes, so they never change. */
export function safeJson(value: unknown, indent?: number): string {
  return JSON.stringify(value, null, indent).replace(UNSAFE, escaped);
}

/** JSON to print: the same value, with the invisible characters escaped too. */
export function visibleJson(value: unknown): string {
  return replaceInvisible(safeJson(value), escaped);
}

export function shellWord(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

export function money(dollars: number): string {
  return dollars > 0 && dollars < 0.005 ? "<$0.01" : `$${dollars.toFixed(2)}`;
}

export function count(n: number, noun: string): string {
  // toLocaleString takes 20 ms to load its tables.
  return `${String(n).replace(/\B(?=(\d{3})+$)/g, ",")} ${noun}${n === 1 ? "" : "s"}`;
}

/**
 * Text as editors save it: UTF-8, or UTF-16 with a byte order mark. Undefined if it is neither, or holds a NUL.
 * With `exact`, any UTF-8 is kept byte for byte. With `lenient`, what is not UTF-8 becomes U+FFFD.
 */
export function decodeText(bytes: Buffer, { exact = false, lenient = false } = {}): string | undefined {
  const encoding = { fffe: "utf-16le", feff: "utf-16be" }[bytes.toString("hex", 0, 2)];
  try {
    const text = new TextDecoder(encoding, { fatal: !lenient, ignoreBOM: exact && !encoding }).decode(bytes);
    return exact || !text.includes("\0") ? text : undefined;
  } catch {
    return undefined;
  }
}

function editDistance(a: string, b: string): number {
  let row = Array.from({ length: b.length + 1 }, (_, i) => i);
  for (let i = 0; i < a.length; i++) {
    const next = [i + 1];
    for (let j = 0; j < b.length; j++) {
      next.push(Math.min((next[j] ?? 0) + 1, (row[j + 1] ?? 0) + 1, (row[j] ?? 0) + (a[i] === b[j] ? 0 : 1)));
    }
    row = next;
  }
  return row[b.length] ?? 0;
}

/** The choice that `word` is most likely a slip for. */
export function closest(word: string, choices: string[]): string | undefined {
  const typed = word.slice(0, 80).toLowerCase();
  return choices
    .map((choice) => ({ choice, distance: editDistance(typed, choice.toLowerCase()) }))
    .filter(({ distance }) => distance <= Math.max(2, typed.length / 3))
    .sort((a, b) => a.distance - b.distance)[0]?.choice;
}

export const LOG_MARK = "⟦";

/** Log text inside a line of ours. The watcher skips lines with the mark, in case they are logged in turn. */
export function loggedText(text: string, max: number): string {
  return `${LOG_MARK}${oneLine(text, max)}⟧`;
}

/** One JSON string with no tag in it, so that it can close neither its quotes nor the runtime's frame. */
export function inQuotes(text: string, max: number): string {
  return JSON.stringify(oneLine(text, max)).replaceAll("<", "\\u003c");
}

/** Joins the lines that are there. */
export function lines(...parts: (string | false | undefined | string[])[]): string {
  return parts.flatMap((part) => part || []).join("\n");
}

/** The end of a text, from the start of a line unless the last line alone is too long. */
export function endOf(text: string, length: number): string {
  return text.length > length
    ? text
        .slice(-length)
        .replace(/^.*\n(?=.)/, "")
        .toWellFormed()
    : text;
}
