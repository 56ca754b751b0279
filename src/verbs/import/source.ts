// Reads AIPass's files. Its agents wrote them, so any may be a link to a key, broken, or of an older shape.
import path from "node:path";
import { messageOf } from "../../base/errors";
import { errorCode, listIfExists, lstatIfExists } from "../../base/files";
import { decodeText, oneLine } from "../../base/text";
import { isTree } from "../../base/tree";
import { readUntrusted } from "../../base/untrusted";
import { evidentSecret, maskSecrets } from "../../message/secrets";

const MAX_FILE = 256 * 1024 * 1024;

export interface Skipped {
  /** The file or folder. */
  path: string;
  /** The agent, message or note in it, if not the whole was skipped. */
  item?: string;
  reason: string;
}

export type Row = Record<string, unknown>;

export function rowOf(value: unknown): Row {
  return isTree(value) ? value : {};
}

/** Any value as text, since fields that were once strings have held numbers, lists and objects. */
export function textOf(value: unknown): string {
  if (Array.isArray(value)) return value.map(textOf).filter(Boolean).join("; ");
  if (isTree(value)) return textOf(Object.entries(value).map(([key, it]) => `${key}: ${textOf(it)}`));
  return String(value ?? "").toWellFormed();
}

/** Reads files, and keeps the list of what was left out. */
export class Source {
  readonly skipped: Skipped[] = [];
  /** So that a broken file is listed once, however many read it. */
  private readonly rows = new Map<string, Row>();

  skip(file: string, reason: string, item?: string): undefined {
    this.skipped.push({ path: file, item: item && oneLine(maskSecrets(item)), reason });
  }

  /** Skips what holds a secret. */
  holdsSecret(text: string, file: string, item?: string): boolean {
    const kind = evidentSecret(text);
    if (kind) this.skip(file, `it holds what looks like ${kind}`, item);
    return kind !== undefined;
  }

  /** False for what is missing. What can't be looked at is there, and is reported when it is read. */
  has(file: string): boolean {
    try {
      return lstatIfExists(file) !== undefined;
    } catch {
      return true;
    }
  }

  list(dir: string, ending: string): string[] {
    try {
      const names = listIfExists(dir).filter((name) => name.endsWith(ending) && !name.startsWith("."));
      return names.sort().map((name) => path.join(dir, name));
    } catch (error) {
      return this.skip(dir, `it can't be listed (${errorCode(error)})`) ?? [];
    }
  }

  text(file: string): string | undefined {
    if (!this.has(file)) return undefined;
    const bytes = readUntrusted(path.dirname(file), path.basename(file), MAX_FILE);
    if (!bytes) return this.skip(file, "it is unreadable, a link, or over 256 MiB");
    return decodeText(bytes) ?? this.skip(file, "it is not UTF-8 text");
  }

  json(file: string): Row | unknown[] | undefined {
    const text = this.text(file);
    try {
      const value: unknown = text === undefined ? undefined : JSON.parse(text);
      return value === undefined || isTree(value) || Array.isArray(value)
        ? value
        : this.skip(file, "it holds no record");
    } catch (error) {
      // The parser's own message quotes the file, which may hold a secret.
      const position = /position (\d+)/.exec(messageOf(error))?.[1];
      const where = position ? ` at line ${text?.slice(0, Number(position)).split("\n").length}` : "";
      return this.skip(file, text?.trim() ? `it is not valid JSON${where}` : "it is empty");
    }
  }

  row(file: string): Row {
    const value = this.rows.get(file) ?? this.json(file);
    const row = rowOf(Array.isArray(value) ? this.skip(file, "it holds a list, not a record") : value);
    this.rows.set(file, row);
    return row;
  }
}
