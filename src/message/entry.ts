import path from "node:path";
import type { TeamPaths } from "../team/paths";
import type { Header } from "./format";

export type State = "new" | "read" | "done";

/** A message's folder is its state. In the order that it moves through them. */
export const FOLDERS: Record<State, string> = { new: "new", read: "cur", done: "done" };
export const STATES = Object.keys(FOLDERS) as State[];

/** A message as listings give it. */
export interface Entry extends Header {
  state: State;
  /** The file, for `cat`. It moves when the state changes. */
  path: string;
  attachments?: { name: string; size: number; path: string }[];
  /** The other machine that it came from. Only the writer knows, so `inbox` doesn't say. */
  via?: string;
}

export interface Message extends Entry {
  body: string;
  /** True if the writer took it from the audit. With no writer, it is whatever lies in the maildir. */
  verified: boolean;
}

/** A sent message. Its `state` is that of the recipient who is furthest behind; it has no `path` while nobody has it. */
export interface SentEntry extends Header {
  /** For another machine: `queued` here, then `relayed`; it is `new` once that machine has committed it. */
  state: State | "held" | "rejected" | "queued" | "relayed" | "refused";
  states: Record<string, SentEntry["state"]>;
  path: string | null;
}

export function messagePath(paths: TeamPaths, member: string, state: State, file: string): string {
  // Not path.join, which is slow for what runs six times a delivery.
  return [paths.mail, member, FOLDERS[state], file].join(path.sep);
}

export function attachmentPath(paths: TeamPaths, member: string, id: string, name: string): string {
  return path.join(paths.mail, member, "files", id, name);
}

export function entryOf(paths: TeamPaths, member: string, state: State, file: string, header: Header): Entry {
  const { attachments, ...rest } = header;
  const entry: Entry = { ...rest, state, path: messagePath(paths, member, state, file) };
  if (attachments) {
    entry.attachments = attachments.map((it) => ({ ...it, path: attachmentPath(paths, member, header.id, it.name) }));
  }
  return entry;
}
