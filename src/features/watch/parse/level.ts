// What a line of plain text says of its own severity. The first level word decides.

const BAD = "error|erro|err|fatal|fata|ftl|critical|crit|severe|panic|dpanic|emerg|emergency|alert";
const ANY = `${BAD}|warning|warn|wrn|info|inf|notice|debug|debu|dbg|trace|verbose`;
const IS_BAD = new RegExp(`^(?:${BAD})$`, "i");

const SHOUTED = new RegExp(`(?<![\\w/'"=?&-])(?:${ANY.toUpperCase()}|LOG(?=:))(?![\\w/=]|[.-]\\w)`);
const MARKED = new RegExp(
  [
    `[[<](?:\\w{1,20}:)? ?(${ANY}) *[\\]>]`,
    `\\b(?:level|lvl|severity)="?(${ANY})\\b`,
    `^(?:npm )?(${ANY})(?=[:\\t[]|  | [|-] )`,
    "^(?:npm )?(info|debug|warn|warning) ",
    "^npm (error) ",
    "(?<=\\s)(?<!\\b(?:no|0|without|on) )(error|fatal|warning|info|debug|warn)(?:\\[\\w+\\]| [a-z]+\\d+)?:(?!\\S)",
    "\\bhttp2?: (panic) serving",
  ].join("|"),
  "i",
);
const NOTHING_WRONG = /^(?:: ?| count[:=] ?)(?:0|null|nil|<nil>|none|false|undefined)[,.]?$/i;

export interface Level {
  bad: boolean;
  /** The line starts with the level as a logger prints it, so indentation before it is only padding. */
  leads: boolean;
  /** What follows the level word. */
  rest: string;
}

export function isBad(word: string): boolean {
  return IS_BAD.test(word);
}

export function levelOf(body: string): Level | undefined {
  const head = body.slice(0, 200).trimStart();
  const shouted = SHOUTED.exec(head);
  const marked = shouted?.index === 0 ? null : MARKED.exec(head);
  const match = marked && (!shouted || marked.index <= shouted.index) ? marked : shouted;
  if (!match) return undefined;
  const word = match.findLast(Boolean) ?? "";
  const rest = body.trimStart().slice(match.index + match[0].length);
  const bad = isBad(word) && !NOTHING_WRONG.test(match[0].endsWith(":") ? `:${rest}` : rest);
  return { bad, leads: match.index === 0 && (match === shouted || head.startsWith("[")), rest };
}
