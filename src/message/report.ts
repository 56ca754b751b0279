// A report: mail that a reader with none of the sender's context can act on.
import fs from "node:fs";
import path from "node:path";
import { refuse } from "../base/errors";
import { PACKAGE_DIR } from "../team/install";

export const REPORT_KINDS = ["bug", "brief"] as const;
export type ReportKind = (typeof REPORT_KINDS)[number];

export const REPORT_HELP =
  'aipass close ID --fixed [COMMIT], --wontfix or --duplicate ID; or aipass pushback ID "QUESTION"';

export interface Sections {
  objective?: string;
  /** What done looks like. */
  done?: string;
  /** Files, or the exact command or input. */
  where?: string;
  evidence?: string;
  known?: string;
  ruledOut?: string;
  /** A proposal, not a patch. */
  proposal?: string;
}

const HEADINGS: [keyof Sections, RegExp][] = [
  ["objective", /^(objective|goal|summary|problem|description|task)$/],
  [
    "done",
    /^(done( when| looks like)?|what done looks like|definition of done|acceptance( criteria)?|expected( behaviou?r| result)?)$/,
  ],
  ["where", /^(where( to look)?|files?|location|command|repro(duce|duction)?( steps)?|(steps|how) to reproduce)$/],
  ["evidence", /^(what happened|how it behaves today|actual( behaviou?r| result)?|output|evidence)$/],
  ["known", /^(known|what( is|'s| i| we) known?( and ruled out)?|known and ruled out|context|notes)$/],
  ["ruledOut", /^(ruled out|what( is|'s)? ruled out|tried)$/],
  ["proposal", /^(proposal|proposed fix|suggest(ion|ed fix))$/],
];

/** `## Name`, `**Name**` or `Name:`, the last two with text after them or not. */
function headingOf(line: string): { level: number; name: string; rest: string } | undefined {
  const marked = /^ {0,3}(#{1,6})\s+(.*)$/.exec(line.trimEnd());
  if (marked) return { level: marked[1]?.length ?? 1, name: marked[2] ?? "", rest: "" };
  const [, bold, plain, rest = ""] = /^(?:\*\*([^*]{1,40})\*\*:?|([A-Za-z' ]{1,40}):(?=\s|$))(.*)$/.exec(line) ?? [];
  const name = bold ?? plain;
  return name ? { level: 0, name, rest } : undefined;
}

export function joined(...all: Sections[]): Sections {
  const keys = HEADINGS.map(([key]) => key);
  return Object.fromEntries(
    keys.map((key) => [key, all.flatMap((it) => it[key]?.replace(/^\s*\n/, "").trimEnd() || []).join("\n\n")]),
  );
}

/** Sorts a Markdown file into sections. No text is lost: what has no known heading stays with the text before it. */
export function parseReport(text: string): Sections & { title?: string } {
  const sections: Sections = {};
  let title: string | undefined;
  let current: keyof Sections = "objective";
  let fence: string | undefined;
  const lines = text.split(/\r\n?|\n/);
  for (const [i, line] of lines.entries()) {
    const mark = /^\s*(`{3,}|~{3,})/.exec(line)?.[1];
    if (mark) fence = fence && mark.startsWith(fence) ? undefined : (fence ?? mark);
    const underlined = !fence && line.trim() && /^(={3,}|-{3,})\s*$/.test(lines[i + 1] ?? "");
    const heading =
      fence || mark ? undefined : (headingOf(line) ?? (underlined ? { level: 2, name: line, rest: "" } : undefined));
    const name =
      heading?.name
        .replace(/^[\d.\s*]+|[\s:*#?]+$/g, "")
        .toLowerCase()
        .replaceAll("’", "'") ?? "";
    const key = HEADINGS.find(([, pattern]) => pattern.test(name))?.[0];
    if (key) current = key;
    if (key && underlined) lines[i + 1] = "";
    if (!key && heading?.level === 1 && !title && !Object.values(sections).join("").trim()) title = heading.name;
    else sections[current] = `${sections[current] ?? ""}${key ? (heading?.rest.trim() ?? "") : line}\n`;
  }
  return { ...joined(sections), title };
}

export function checkReport({ objective, where }: Sections): void {
  const missing = [
    !objective?.trim() && 'an objective (give it in words, with --objective, or under "## Objective")',
    !where?.trim() && 'somewhere to look (give --where FILE, --run COMMAND or --issue URL, or "## Where to look")',
  ].filter(Boolean);
  if (missing.length) refuse(`Nothing was sent: the report needs ${missing.join(" and ")}.`);
}

/** Sections with nothing in them are left out. */
export function renderReport(kind: ReportKind, sections: Sections): string {
  const template = fs.readFileSync(path.join(PACKAGE_DIR, "templates", `${kind}.md`), "utf8");
  return template.replace(/(## .*\n\n)\{\{(\w+)\}\}\n\n/g, (_, heading: string, key: keyof Sections) =>
    sections[key]?.trim() ? `${heading}${sections[key]}\n\n` : "",
  );
}

/** A code block that its own content can't close. */
export function fenced(text: string): string {
  const longest = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = "`".repeat(longest + 1);
  return `${fence}\n${text.trimEnd()}\n${fence}`;
}
