import type { AuditFile } from "../audit/audit";
import { fail } from "../base/errors";
import { oneLine, safeJson } from "../base/text";

/** What a commit holds. State is made from these and nothing else. */
export interface Event<Data = unknown> {
  v: 1;
  type: string;
  at: string;
  /** Whose key signs it. */
  actor: string;
  /** The request that caused it, so that seeing that request again commits nothing. */
  request?: { key: string; digest: string };
  /** The other machine that vouched for it, and its commit there, if it has one. The system signs it here. */
  origin?: { machine: string; commit?: string };
  relay?: Route;
  data: Data;
}

/** Where else an event must go. */
export interface Route {
  /** Each machine, with a message's recipients there. */
  to: Record<string, string[]>;
  /** Its place in a chain of wakes. */
  depth?: number;
  /** Its sender was bypassing permissions. */
  bypass?: true;
}

export interface Committed<Data = unknown> extends Event<Data> {
  commit: string;
}

/** An event that is decided but not yet committed. */
export interface Draft {
  type: string;
  actor: string;
  data: unknown;
  /** Never a user's text. */
  trailers?: Record<string, string>;
  files?: AuditFile[];
  origin?: Event["origin"];
}

export function commitMessage(event: Event, summary: string, trailers: Record<string, string> = {}): string {
  const lines = Object.entries({ Event: event.type, ...trailers }).map(([name, value]) => `${name}: ${value}\n`);
  return `${event.type}: ${oneLine(summary, 200)}\n\n${safeJson(event)}\n\n${lines.join("")}`;
}

export function tooNew(commit: string, what: string): never {
  return fail(`Commit ${commit} of the audit holds ${what}, which this aipass-mail doesn't know. Upgrade the package.`);
}

/** None if the message holds no event. Throws if it holds one of another version. */
export function eventIn(commit: string, message: string): Committed | undefined {
  let event: Partial<Event> | null = null;
  try {
    event = JSON.parse(message.split("\n\n")[1] ?? "");
  } catch {}
  if (typeof event?.v !== "number") return undefined;
  return event.v === 1 ? { ...(event as Event), commit } : tooNew(commit, `an event of version ${event.v}`);
}

export function eventOf(commit: string, message: string): Committed {
  return (
    eventIn(commit, message) ??
    fail(`Commit ${commit} of the audit was not made by the writer. Move the branch back to the one before it.`)
  );
}
