// An AIPass agent's passport and memory, as settings and Markdown.
import path from "node:path";
import { oneLine } from "../../base/text";
import { isTree } from "../../base/tree";
import type { AgentSettings } from "../../team/config";
import type { Branch } from "./registry";
import { type Row, rowOf, type Source, textOf } from "./source";

export interface Profile {
  settings: Pick<AgentSettings, "role" | "manager" | "runtime">;
  /** None if AIPass says nothing of its role. */
  identity?: string;
}

function listOf(value: unknown): unknown[] {
  if (!isTree(value)) return [value ?? []].flat();
  const entries = Object.entries(value).filter(([key]) => !key.endsWith("_meta"));
  return entries.map(([key, it]) => (isTree(it) ? { key, ...it } : { key, value: it }));
}

function bullets(lines: string[]): string {
  return lines.map((line) => `- ${line.trim().replace(/\r?\n/g, "\n  ")}`).join("\n");
}

export function readProfile(source: Source, { name, dir, entry, registry }: Branch): Profile {
  const live = path.join(dir, ".trinity", "passport.json");
  const file = source.has(live) ? live : path.join(dir, ".aipass", "passport.seed.json");
  const passport = source.row(file);
  const identity = { ...passport, ...rowOf(passport.identity) };
  const safe = (value: unknown, from: string, item?: string): string => {
    const text = textOf(value).trim();
    return source.holdsSecret(text, from, item) ? "" : text;
  };
  const items = (field: string): string => {
    const values = isTree(identity[field]) ? textOf(identity[field]) : identity[field];
    return bullets(listOf(values).flatMap((it) => safe(it, file, field) || []));
  };
  const role = safe(identity.role, file, "role");
  const purpose = safe(identity.purpose, file, "purpose") || safe(entry.description, registry, `${name}'s description`);
  const prompt = path.join(dir, ".aipass", "aipass_local_prompt.md");
  const summary = [role, purpose].filter(Boolean).join(": ");
  const sections = Object.entries({
    Role: summary,
    "What you do": items("what_i_do"),
    "What you don't do": items("what_i_dont_do"),
    Traits: items("traits"),
    Principles: items("principles"),
    "Your prompt in AIPass": safe(source.text(prompt), prompt).replaceAll("\r\n", "\n"),
  }).flatMap(([title, text]) => (text ? `## ${title}\n\n${text}\n` : []));

  const { provider } = source.row(path.join(dir, ".ai_mail.local", "session.json"));
  const isActive = /^(active)?$/i.test(textOf(entry.status));
  return {
    settings: {
      role: oneLine(summary, 200) || undefined,
      manager: entry.owner === true || textOf(identity.citizen_class).toLowerCase() === "manager" || undefined,
      runtime: isActive ? (provider === "codex" ? "codex" : undefined) : "none",
    },
    identity: sections.length ? [`# ${name}\n`, ...sections].join("\n") : undefined,
  };
}

const NO_NOTES = /^(document_metadata|guidelines|active_tasks)$|_meta$/;
const TEXT_FIELDS = ["task", "value", "learning", "summary", "note"];

function noteText(note: unknown): string {
  if (!isTree(note)) return textOf(note);
  const { number: _, date, key, status, priority, tags, ...rest } = note;
  // A field of some other version is kept under its name.
  const texts = Object.entries(rest).map(
    ([field, it]) => textOf(it) && (TEXT_FIELDS.includes(field) ? it : { [field]: it }),
  );
  const marks = [status, priority, tags].flat().map(textOf).filter(Boolean).join(", ");
  return [textOf(date), key && `${textOf(key)}:`, textOf(texts), marks && `(${marks})`].filter(Boolean).join(" ");
}

export interface Notes {
  name: string;
  text: string;
  count: number;
}

/** A file for each kind of note, the most useful first. */
export function readMemory(source: Source, { dir }: Branch): Notes[] {
  const local = path.join(dir, ".trinity", "local.json");
  const observed = path.join(dir, ".trinity", "observations.json");
  const history = source.row(local);
  const observations = source.row(observed);
  const kinds: [kind: string, file: string, row: Row, field: string][] = [
    ["learnings", local, history, "key_learnings"],
    ["todos", local, history, "todos"],
    ["observations", observed, observations, "observations"],
    ["sessions", local, history, "sessions"],
  ];
  for (const [file, row] of Object.entries({ [local]: history, [observed]: observations })) {
    const taken = kinds.flatMap(([, from, , field]) => (from === file ? field : []));
    for (const field of Object.keys(row).filter((it) => !taken.includes(it) && !NO_NOTES.test(it) && textOf(row[it])))
      source.skip(file, "it is no known kind of note", field);
  }
  return kinds.flatMap(([kind, file, row, field]) => {
    const notes = listOf(row[field])
      .map(noteText)
      .filter((note, i) => note.trim() && !source.holdsSecret(note, file, `${field}, entry ${i + 1}`));
    const text = `# Your ${kind}, from AIPass\n\n${bullets(notes)}\n`;
    return notes.length ? { name: `aipass-${kind}.md`, text, count: notes.length } : [];
  });
}
