// The header of a role, a skill or a lesson. Hooks can't afford a YAML parser.
import { oneLine, printable } from "./text";

/** Of text with LF line ends. Undefined if a header starts and never ends. */
export function splitFrontMatter(text: string): { header: string; body: string } | undefined {
  const [fenced = "", header = ""] = /^---[ \t]*\n((?:.*\n)*?)---[ \t]*(?:\n|$)/.exec(text) ?? [];
  return fenced || !/^---[ \t]*\n/.test(text) ? { header, body: text.slice(fenced.length).trim() } : undefined;
}

/** On one line. */
export function headerField(text: string, key: string): string | undefined {
  const header = splitFrontMatter(printable(text.replace(/\r\n?/g, "\n")))?.header ?? "";
  const value = new RegExp(`^${key}:(.*(\\n+[ \\t].*)*)`, "m").exec(header)?.[1];
  if (!value) return undefined;
  const line = oneLine(value.replace(/^\s*[>|][+-]?[ \t]*\n/, ""), Number.POSITIVE_INFINITY);
  if (/^".*"$/.test(line)) return line.slice(1, -1).replace(/\\(["\\])/g, "$1");
  return /^'.*'$/.test(line) ? line.slice(1, -1).replaceAll("''", "'") : line;
}
