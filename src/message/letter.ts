// Reads a hand-written outbox file. It trusts none of it.

import { refuse } from "../base/errors";
import { FIELD, fieldText, headerFields, splitHeader, YAML_COMMENT } from "../base/header";
import { closest, decodeText, oneLine } from "../base/text";
import { normalName } from "../team/names";
import { checkHeaderSize, MAX_BODY, MAX_HEADER } from "./limits";

/** Room for a body at the limit in UTF-16. */
export const MAX_LETTER = 2 * (MAX_HEADER + MAX_BODY) + 2;

const FIELDS = [
  "to",
  "subject",
  "from",
  "in_reply_to",
  "priority",
  "kind",
  "key",
  "dispatch",
  "fresh",
  "keep_open",
  "allow_secret",
  "date",
];
const SHAPE = 'Start the file with the lines "---", "to: NAME", "subject: TEXT" and "---".';

/** Without fences it is read as email is: header lines, a blank line, the body. */
function splitPlain(text: string): { header: string; body: string } {
  if (!FIELD.test(text.slice(0, 100))) refuse(`It has no header. ${SHAPE}`);
  const end = /\n(?:---)?[ \t\r]*\n|$/.exec(text) as RegExpExecArray;
  const header = text.slice(0, end.index);
  if (/\n[\s#-]/.test(header)) refuse("Put a blank line between the header and the body.");
  return { header, body: text.slice(end.index + end[0].length) };
}

function refuseStray(line: string, repeated?: string): never {
  if (repeated) refuse(`Its header has "${oneLine(repeated, 40)}" twice. Keep one.`);
  return refuse(`The header line "${oneLine(line, 60)}" is not "name: value". ${SHAPE}`);
}

function namesOf(raw: string): string[] {
  const words = raw.replace(YAML_COMMENT, "").split(/[\s,;[\]"']+/);
  return words.filter((word) => word && word !== "-");
}

function checkKnown(name: string): void {
  if (FIELDS.includes(name)) return;
  if (name.startsWith("attach")) refuse("A hand-written file can't attach files. Use `aipass email --attach FILE`.");
  const guess = name === "cc" ? "to" : closest(name, FIELDS);
  const help = guess ? `Did you mean "${guess}"?` : `The fields are ${FIELDS.join(", ")}; the rest goes in the body.`;
  refuse(`Its header has the unknown field "${oneLine(name, 40)}". ${help}`);
}

/** The input and body of the mail request that a hand-written file stands for. */
export function parseLetter(bytes: Buffer, owner: string): { input: Record<string, unknown>; body: Buffer } {
  const text = decodeText(bytes) ?? refuse("It is binary, or text that is not UTF-8. Save it as UTF-8 text.");
  if (!text.trim()) refuse(`It is empty. ${SHAPE}`);
  const ending = /\r\n?|\n/.exec(text.trimStart())?.[0] ?? "\n";
  const source = text.replaceAll(ending, "\n").trimStart();
  const { header, body } =
    (/^---[ \t]*\n/.test(source) ? splitHeader(source) : splitPlain(source)) ??
    refuse('Its header never ends. Put a line "---" between the header and the body.');
  checkHeaderSize(Buffer.byteLength(header));
  const fields = headerFields(header, refuseStray, ["to"]);
  for (const name of fields.keys()) checkKnown(name);

  const value = (name: string): string | undefined => fieldText(fields.get(name)) || undefined;
  const word = (name: string): string | undefined => namesOf(fields.get(name) ?? "").join(" ") || undefined;
  const flag = (name: string): boolean | undefined => {
    const said = word(name)?.toLowerCase();
    if (said && !/^(true|yes|false|no)$/.test(said))
      refuse(`"${name}" must be true or false, not "${oneLine(said, 40)}".`);
    return said ? said === "true" || said === "yes" : undefined;
  };
  const from = word("from");
  if (from && normalName(from).replace(/@[\w.-]+$/, "") !== owner) {
    refuse(`It says "from: ${oneLine(from, 70)}", but lies in ${owner}'s outbox. Leave "from" out.`);
  }
  const input = {
    to: namesOf(fields.get("to") ?? ""),
    subject: value("subject"),
    inReplyTo: word("in_reply_to"),
    priority: word("priority")?.toLowerCase(),
    kind: word("kind")?.toLowerCase(),
    key: value("key"),
    dispatch: flag("dispatch"),
    allowSecret: flag("allow_secret"),
    fresh: flag("fresh"),
    keepOpen: flag("keep_open"),
  };
  return { input, body: Buffer.from(body) };
}
