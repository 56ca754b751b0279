// Reads a hand-written outbox file. It trusts none of it: YAML sees only one quoted value at a time,
// from a size-capped header, so there are no aliases, no tags and no guessing at types.
import matter from "gray-matter";
import { refuse } from "../base/errors";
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
const FIELD = /^([A-Za-z][\w-]*)[ \t]*:(.*)$/s;
const SHAPE = 'Start the file with the lines "---", "to: NAME", "subject: TEXT" and "---".';

function noEngine(): never {
  throw new Error("front-matter is never code");
}
// Passing options also turns gray-matter's cache off.
const YAML_ONLY = { language: "yaml", engines: { js: noEngine, javascript: noEngine } };

function split(text: string): { header: string; body: string } {
  const start = text.trimStart();
  const opening = /^---[ \t]*\n/.exec(start)?.[0];
  // Without fences it is read as email is: header lines, a blank line, the body.
  if (!opening && !FIELD.test(start.slice(0, 100))) refuse(`It has no header. ${SHAPE}`);
  const rest = start.slice(opening?.length ?? 0);
  const closing = (opening ? /(?:^|\n)---[ \t\r]*(?:\n|$)/ : /\n(?:---)?[ \t\r]*\n|$/).exec(rest);
  if (!closing) refuse('Its header never ends. Put a line "---" between the header and the body.');
  const header = rest.slice(0, closing.index);
  checkHeaderSize(Buffer.byteLength(header));
  if (!opening && /\n[\s#-]/.test(header)) refuse("Put a blank line between the header and the body.");
  return { header, body: rest.slice(closing.index + closing[0].length) };
}

/** Each field's raw text, with the lines that continue it. */
function rawFields(header: string): Map<string, string> {
  const fields = new Map<string, string>();
  const lines = header.split(/\r?\n|\r$/).filter((line) => line.trim());
  const indent = /^[ \t]*/.exec(lines[0] ?? "")?.[0] ?? "";
  let last: string | undefined;
  for (const line of lines.map((it) => (it.startsWith(indent) ? it.slice(indent.length) : it))) {
    if (line.startsWith("#")) continue;
    const [, name, value = ""] = FIELD.exec(line) ?? [];
    if (name) {
      last = name.toLowerCase().replaceAll("-", "_");
      if (fields.has(last)) refuse(`Its header has "${oneLine(name, 40)}" twice. Keep one.`);
      fields.set(last, value.trim());
    } else if (last && (last === "to" ? /^(\s|- )/ : /^\s/).test(line))
      fields.set(last, `${fields.get(last)}\n${line}`);
    else refuse(`The header line "${oneLine(line, 60)}" is not "name: value". ${SHAPE}`);
  }
  return fields;
}

/** Quoted and block values are YAML. Anything else, such as `Re: fix #12` or `1e3`, is the text as typed. */
function textOf(raw: string): string {
  if (/^((".*"|'.*')(\s+#\s.*)?|[|>][+-]?\n.*)$/s.test(raw)) {
    try {
      const { value } = matter(`---\nvalue: ${raw}\n---\n`, YAML_ONLY).data;
      if (typeof value === "string") return /^[|>]/.test(raw) ? value.trimEnd() : value;
    } catch {}
  }
  return raw
    .split("\n")
    .map((line) => line.trim())
    .join(" ")
    .trim();
}

function namesOf(raw: string): string[] {
  const words = raw.replace(/(^|\s)#.*/g, "").split(/[\s,;[\]"']+/);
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
  const { header, body } = split(text.replaceAll(ending, "\n"));
  const fields = rawFields(header);
  for (const name of fields.keys()) checkKnown(name);

  const value = (name: string): string | undefined => textOf(fields.get(name) ?? "") || undefined;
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
