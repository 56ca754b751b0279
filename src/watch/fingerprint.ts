// Log text is untrusted. The input is capped, and each pattern either is bounded or can start only once in a word,
// so no line costs more than its length.
import { createHash } from "node:crypto";

const MAX_CHARS: number = 2000;
const MASK: string = "*";

// biome-ignore lint/suspicious/noControlCharactersInRegex: colour codes begin with ESC
const COLOUR: RegExp = /\x1b\[[\d;?]{0,40}[A-Za-z]/g;
const URLS: RegExp = /\b[a-z]{2,12}:\/\/[^\s"'<>)\]]*/gi;
// A quote inside a word is an apostrophe.
const QUOTED: RegExp = /(?<![\w\\])(?:"(?:[^"\\]|\\.)*"|'[^']*'|`[^`']*[`']|‘[^‘’]*’|“[^“”]*”)(?!\w)/g;
const JSON_KEY: RegExp = /(?<=[{,] ?)"([\w.-]+)" ?: ?/g;
const DAY: string = "(?:Mon|Tues?|Wed(?:nes)?|Thu(?:rs)?|Fri|Sat(?:ur)?|Sun)(?:day)?";
const MONTH: string =
  "(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?|Sep(?:t|tember)?|Oct(?:ober)?|(?:Nov|Dec)(?:ember)?)";
const DATE_WORD: RegExp = new RegExp(
  `\\b(?:(?:${DAY},? )?${MONTH}|${DAY})(?=,? \\d)|(?<=:\\d\\d )(?:[AP]M|UTC|GMT|[A-Z]{1,2}[SD]T|[CEW]ET)\\b`,
  "g",
);
const UNIT: RegExp =
  /(?<=\d) (?:[kmgt]i?b|b|bytes?|[nµum]?s|(?:milli)?sec(?:ond)?s?|min(?:ute)?s?|hours?|days?|times?)(?![\w=])/gi;
const USER: RegExp = /\b((?:for|invalid|illegal|unknown|by) user(?:name)?|user(?:name)?:) [\w.$-]+/gi;
const WORD: RegExp = /(?:[A-Za-z]:(?=[\\/]))?[^\s,;:=()[\]{}<>|"]+/g;
const VALUE: RegExp = /(?<=\w)=(?![=>])[^\s,;()[\]{}]*/g;
const HEX_GROUPS: RegExp = /(?<!\w)[\da-f]{1,4}(?:::?[\da-f]{1,4}){2,}(?!\w)/gi;
const CODE: RegExp = /^(?:[A-Z]{1,3}\d{3,5}|ORA-\d{5}|E[A-Z\d]*_[A-Z\d_]+|[\w.$]*(?:Error|Exception))\.?$/;
const VARIES: RegExp = /[\d\\@*]|^[~.]{0,2}\/|\/.*[/.]|^[a-f]{8,}$|\.(?:com|net|org|edu|gov|io|local|[a-z]{2})\.?$/;
const RUN: RegExp = /[(<[]?\*(?:[ ,;:|()<>[\]-]{0,4}\*)*[)>\]]?/g;

/** The message with what varies masked. */
export function shapeOf(message: string): string {
  return message
    .slice(0, MAX_CHARS)
    .replace(COLOUR, "")
    .replace(/\s+/g, " ")
    .replace(JSON_KEY, "$1=")
    .replace(QUOTED, MASK)
    .replace(URLS, MASK)
    .replace(DATE_WORD, MASK)
    .replace(UNIT, "")
    .replace(HEX_GROUPS, MASK)
    .replace(USER, `$1 ${MASK}`)
    .replace(VALUE, `=${MASK}`)
    .replace(WORD, (word: string): string => (VARIES.test(word) && !CODE.test(word) ? MASK : word))
    .replace(RUN, MASK)
    .trim();
}

/** Twelve hex digits that are the same for every message of one shape. */
export function fingerprint(message: string): string {
  return createHash("sha256").update(shapeOf(message)).digest("hex").slice(0, 12);
}
