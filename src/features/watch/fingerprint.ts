// Log text is untrusted. The input is capped, and no pattern rescans a long stretch from many starting points, so a
// line costs time in proportion to its length.
import { hash } from "node:crypto";

const MAX_CHARS: number = 2000;
const MASK: string = "*";

// biome-ignore lint/suspicious/noControlCharactersInRegex: colour codes begin with ESC
const COLOUR: RegExp = /\x1b\[[\d;?]{0,40}[A-Za-z]/g;
const SPACES: RegExp = /\s{2,}|[^\S ]/g;
const JSON_KEY: RegExp = /["'](?<=[{,] ?.)([\w.-]+)["'] ?: ?/g;
// These fields hold the error itself. Masked like other values, every line of a structured log would be one group.
const WORDING: RegExp =
  /\b((?:msg|message|reason|code|error_code|errorCode)(?= ?[=:])|err(?:or)?(?==)) ?[=:] ?(?:"((?:[^"\\]|\\.)*)"|'([^']*)')?/g;
const REQUEST: RegExp = /"((?:GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS) )[^"]*"/g;
/** What nginx adds about the request. */
const NGINX: RegExp = /, client: \S+, server: .*/;
const HTTP_STATUS: RegExp = /\bHTTP (?=[1-5]\d\d\b)/g;
// A quote inside a word is an apostrophe.
const QUOTED: RegExp = /(?<![\w\\])(?:"(?:[^"\\]|\\.)*"|'[^']*'|`[^`']*[`']|‘[^‘’]*’|“[^“”]*”)(?!\w)/g;
const VALUE: RegExp = /=(?<=[\w\]] ?=)(?![=>])(?:(?<= =) )?([^\s,;()[\]{}]*)/g;

const DAY: string = "(?:Mon|Tues?|Wed(?:nes)?|Thu(?:rs)?|Fri|Sat(?:ur)?|Sun)(?:day)?";
const MONTH: string =
  "(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?|Sep(?:t|tember)?|Oct(?:ober)?|(?:Nov|Dec)(?:ember)?)";
/** What varies but would leave words behind if it were judged word by word. */
const PHRASE: RegExp = anyOf("g", [
  /\b[a-z]{2,12}:\/\/[^\s"'<>)\]]*/, // URL
  new RegExp(`\\b(?:(?:${DAY},? )?${MONTH}|${DAY})(?=,? \\d)`),
  / (?<=:\d\d(?:\.\d{1,9})?(?: [AP]M)? )(?:[AP]M|UTC|GMT|[A-Z]{1,2}[SD]T|[CEW]ET)\b/, // what follows a time
  /\b[\da-fA-F]{1,4}(?:::?[\da-fA-F]{1,4}){2,7}\b/, // IPv6 or MAC address
  /(?<![\w:])[\da-f:]{0,30}::[\da-f:]{0,30}(?!\w)/, // shortened IPv6 address
]);
const UNIT: RegExp =
  /(\d) (?:[kmgt]i?b(?:\/s)?|b|bytes?|[nµum]?s|(?:milli)?sec(?:ond)?s?|min(?:ute)?s?|hours?|days?|times?)(?![\w=:])/gi;
// "user" alone marks nothing: "user request", "user not found".
const USER: RegExp = anyOf("gi", [
  /\b((?:for|by|as|invalid|illegal|unknown) user(?:name)?|user(?:name)?:) [\w.$-]+/,
  /\b(user) [\w.$-]+(?= (?:not found|does|is|has|was|from|logged)\b)/,
  /\b((?:password|publickey|login|authentication)(?: failed| failures?)? for) (?!(?:\w+ )?user\b)[\w.$-]+/,
]);

// A name with dots takes its port or line number along.
const WORD: RegExp = /(?:[A-Za-z]:(?=[\\/]))?[^\s,;:=()[\]{}<>|"]+(?:(?<=\.[a-z]{1,12}):\d+)?/g;
const VARIES: RegExp = anyOf("", [
  /[\d@*\\]/,
  /^[~.]{0,2}\/|\/[^/.]*[/.]/, // a path, but not "I/O"
  /^(?:[a-f]{8,}|[A-F]{8,}|localhost)\.?$/,
  /\w[-_]$/, // the stem of a range of names, as in node-[1-4]
  /\.(?:com|net|org|edu|gov|io|dev|local|localdomain|internal|lan|[a-z-]+\.(?!id)[a-z]{2})\.?$/,
  /\.(?:log|txt|tmp|csv|xml|ya?ml|html|pdf|png|jpe?g|zip|gz)\.?$/,
]);
/** Codes, classes and flags tell failures apart, so they stay: even quoted, as a value or with digits in them. */
const NAMES_FAILURE: RegExp =
  /^(?:E[A-Z]{4,}|E2BIG|EIO|SIG[A-Z]+|E(?:RR|AI)_\w+|(?:E|TS|CS|ORA-|HTTP-)\d{3,5}|[\w.$]*(?:Error|Exception)|true|false)\.?$/;
const GAP: RegExp = /[^\p{L}\d]{2,}|\*/gu;
const REPEAT: RegExp = /( \* \w{1,20}\b)\1+\b/g;

function anyOf(flags: string, patterns: RegExp[]): RegExp {
  return new RegExp(patterns.map((pattern: RegExp): string => pattern.source).join("|"), flags);
}

function masked(value: string): string {
  return NAMES_FAILURE.test(value) ? value : MASK;
}

/** The message with what varies masked. Neighbouring masks and their punctuation become one, whatever a list's length. */
export function shapeOf(message: string): string {
  return message
    .slice(0, MAX_CHARS)
    .replace(COLOUR, "")
    .replace(SPACES, " ")
    .replace(NGINX, "")
    .replace(HTTP_STATUS, "HTTP-")
    .replace(JSON_KEY, "$1=")
    .replace(WORDING, "$1: $2$3")
    .replace(REQUEST, `$1${MASK}`)
    .replace(QUOTED, (quoted: string): string => masked(quoted.slice(1, -1)))
    .replace(PHRASE, MASK)
    .replace(UNIT, "$1")
    .replace(USER, `$1$2$3 ${MASK}`)
    .replace(VALUE, (_: string, value: string): string => `=${masked(value)}`)
    .replace(WORD, (word: string): string => (VARIES.test(word) ? masked(word) : word))
    .replace(GAP, (gap: string): string => (gap.includes(MASK) ? ` ${MASK} ` : gap))
    .replace(REPEAT, "$1")
    .trim();
}

/** Twelve hex digits that are the same for every message of one shape. */
export function fingerprint(message: string): string {
  return hash("sha256", shapeOf(message)).slice(0, 12);
}
