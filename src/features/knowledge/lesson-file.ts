// A lesson as a Markdown file: the same in `.aipass/lessons/`, in a role and in a pack.

import { refuse } from "../../base/errors";
import { fieldText, headerFields, splitHeader, YAML_COMMENT } from "../../base/header";
import { decodeText, oneLine, safeJson } from "../../base/text";
import { checkedLesson } from "./checks";
import type { LessonContent } from "./lesson";

/** What a file says. Without `for`, its place decides who it is for. */
export type LessonFile = Omit<LessonContent, "for"> & { for?: string };

/** Fields that say where a lesson came from. They mean nothing to another team. */
const PROVENANCE = ["id", "author", "accepted_by", "date"] as const;
type Provenance = Partial<Record<(typeof PROVENANCE)[number], string>>;

export function formatLesson({ text, evidence, for: audience }: LessonFile, provenance: Provenance = {}): string {
  const fields = Object.entries({ for: audience, ...provenance }).filter(([, value]) => value !== undefined);
  const header = fields.map(([name, value]) => `${name}: ${safeJson(value)}\n`).join("");
  // Without a header, text that starts with a fence would be read as one.
  const front = header || text.startsWith("---") ? `---\n${header}---\n` : "";
  return `${front}${text}\n${evidence ? `\n## Evidence\n\n${evidence}\n` : ""}`;
}

function fieldsOf(header: string): Provenance & { for?: string } {
  const stray = (line: string, repeated?: string): never =>
    repeated
      ? refuse(`Its header has "${oneLine(repeated, 40)}" twice. Keep one.`)
      : refuse(
          `Its header has the line "${oneLine(line, 60)}". A lesson's header only says who it is for: "for: team".`,
        );
  const fields = [...headerFields(header, stray)];
  for (const [name, raw] of fields) if (!["for", ...PROVENANCE].includes(name)) stray(`${name}: ${raw}`);
  return Object.fromEntries(fields.map(([name, raw]) => [name, fieldText(raw, YAML_COMMENT)]));
}

/** Throws a refusal that doesn't name the file. */
export function parseLesson(bytes: Buffer): LessonFile & Provenance {
  const source = (decodeText(bytes) ?? refuse("It is not UTF-8 text. Save it as UTF-8."))
    .replace(/\r\n?/g, "\n")
    .trim();
  const { header, body: rest } =
    splitHeader(source) ?? refuse('Its header never ends. Put a line "---" before the lesson.');
  const { for: audience, ...provenance } = fieldsOf(header);
  const body = rest.trim();
  const heading = /\n#{1,6}[ \t]+evidence:?[ \t]*(?:\n|$)/i.exec(body);
  // A title becomes the paragraph's first words.
  const text = body.slice(0, heading?.index).replace(/^#{1,6}[ \t]+(.*?)[.:]?[ \t]*\n\s*(?=\S)/, "$1: ");
  const evidence = heading ? body.slice(heading.index + heading[0].length) : "";
  return { ...provenance, ...checkedLesson({ text, evidence }), for: audience || undefined };
}
