import { safeJson } from "../base/text";

export const PRIORITIES = ["low", "normal", "high", "urgent"] as const;
export type Priority = (typeof PRIORITIES)[number];

export interface Header {
  id: string;
  from: string;
  to: string[];
  subject: string;
  date: string;
  /** The id of the thread's first message. */
  thread: string;
  in_reply_to?: string;
  kind?: string;
  /** It was sent to wake its recipients. */
  dispatch?: true;
  /** Its sender waits this many seconds for the answer. */
  waits?: number;
  /** A reply that is not yet the answer. */
  keeps_open?: true;
  /** Seconds more that the one who waits is asked to wait. */
  more_time?: number;
  priority?: Priority;
  /** The operator brought it in from AIPass and signed it. `from` and `date` are only what AIPass's files claimed. */
  imported?: true;
  attachments?: { name: string; size: number }[];
}

const FENCE = "---\n";

/** `key: JSON` lines: valid YAML, in which no value can start another line. */
export function formatHeader(header: Header): string {
  const fields = Object.entries(header).filter(([, value]) => value !== undefined);
  const lines = fields.map(([key, value]) => `${key}: ${safeJson(value)}\n`).join("");
  // YAML parsers reject these two non-characters unless they are escaped.
  return FENCE + lines.replaceAll("\ufffe", "\\ufffe").replaceAll("\uffff", "\\uffff") + FENCE;
}

/** Reads a delivered message, or as much of its start as holds the header. Undefined if it isn't one. */
export function parseMessage(text: string): { header: Header; body: string } | undefined {
  const end = text.indexOf(`\n${FENCE}`);
  if (!text.startsWith(FENCE) || end < 0) return undefined;
  try {
    const lines = text.slice(FENCE.length, end).split("\n");
    const header = Object.fromEntries(
      lines.map((line) => [line.slice(0, line.indexOf(":")), JSON.parse(line.slice(line.indexOf(":") + 1))]),
    ) as Header;
    const texts = [header.id, header.from, header.subject, header.date, header.thread, ...header.to];
    return texts.every((value) => typeof value === "string")
      ? { header, body: text.slice(end + 1 + FENCE.length) }
      : undefined;
  } catch {
    return undefined;
  }
}

export function fileNameOf({ id, from, subject }: Header): string {
  const words = subject.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? ["message"];
  let slug = "";
  for (const char of words.join("-")) {
    if (Buffer.byteLength(slug + char) > 60) break;
    slug += char;
  }
  return `${id}--${from}--${slug.replace(/-$/, "")}.md`;
}

/** A name that is safe as one step of a path, on every system. */
export function attachmentName(name: string): string {
  // biome-ignore lint/suspicious/noControlCharactersInRegex: they have no place in a file name
  const chars = [...name.toWellFormed().replace(/[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069/\\:*?"<>|]/g, "_")];
  while (Buffer.byteLength(chars.join("")) > 200) chars.shift();
  return (
    chars
      .join("")
      .replace(/[. ]$/, "_")
      .replace(/^\.git$/i, "_git") || "_"
  );
}
